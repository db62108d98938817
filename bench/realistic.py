"""Objects of the weight that production gives them: pods of about 7 KB, nodes of about 10 KB."""

import hashlib
import uuid
from concurrent.futures import ThreadPoolExecutor

from lab import objects as o
from lab.control_plane import control_plane

POOLS = 20
NAMESPACES = 15


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def in_parallel(work, items):
    with ThreadPoolExecutor(6) as pool:
        for _ in pool.map(work, items):
            pass


def node(number):
    """Pool 0 is tainted and pool 1 is cordoned."""
    pool = number % POOLS
    labels = {f"example.com/feature-{index}": str(pool % (index + 1)) for index in range(16)}
    labels |= {"kubernetes.io/os": "linux", "example.com/instance-id": digest(number)[:17]}
    made = o.node(
        f"node-{number}",
        pool=f"pool-{pool}",
        zone=f"zone-{number % 3}",
        labels=labels,
        taints=["dedicated=batch"] if pool == 0 else [],
        cordoned=pool == 1,
        cpu="16",
        memory=f"{64_000_000 + 4 * (number % 97)}Ki",
    )
    made["status"] |= heartbeat()
    made["status"]["images"] = [
        {
            "names": [f"registry.example/app-{i}@sha256:{digest(i)}", f"registry.example/app-{i}:1.{i}"],
            "sizeBytes": 10**8,
        }
        for i in range(42)
    ]
    return made


def heartbeat():
    times = {"lastHeartbeatTime": o.timestamp(), "lastTransitionTime": "2026-01-01T00:00:00Z"}
    states = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}
    return {
        "conditions": [{"type": t, "status": s, "reason": f"Kubelet{t}", **times} for t, s in states.items()]
    }


def pod(name, workload, **spec):
    made = o.pod(name, app=workload, **spec)
    template_hash = digest(workload)[:10]
    owner = {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "name": f"{workload}-{template_hash}",
        "controller": True,
    }
    made["metadata"] |= {
        "ownerReferences": [owner | {"uid": str(uuid.UUID(digest(workload)[:32]))}],
        "annotations": {f"example.com/checksum-{index}": digest(workload, index) for index in range(4)},
    }
    made["metadata"]["labels"] |= {"pod-template-hash": template_hash, "team": "payments", "version": "1.2.3"}
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    made["spec"]["containers"][0] |= {
        "env": [{"name": f"SETTING_{index}", "value": digest(workload, index)[:32]} for index in range(14)],
        "livenessProbe": probe,
        "readinessProbe": probe,
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app"}],
    }
    made["spec"]["containers"].append(o.container("proxy", cpu="10m", memory="32Mi"))
    made["spec"]["volumes"] = [{"name": "config", "configMap": {"name": workload}}]
    return made


def condition(message):
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return refused | {"message": message, "lastTransitionTime": o.timestamp()}


def create_refused(kube, made, message, events=1):
    """A pod with the condition and events that the scheduler would give it, far sooner than it could."""
    created = kube.create(made)
    kube.set_status("Pod", created["metadata"]["name"], conditions=[condition(message)])
    for _ in range(events):
        kube.create(failed_scheduling(created, message))
    return created


def failed_scheduling(created, message):
    event = o.event(created, "FailedScheduling", message, source="default-scheduler")
    return event | {"metadata": {"name": uuid.uuid4().hex}}


def plane():
    """A control plane that keeps what is loaded: no controllers act on it, and its events last."""
    return control_plane(controllers=False, api_flags=["--event-ttl=24h"])
