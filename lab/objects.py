"""Kubernetes objects, with the least content that a situation needs."""

from datetime import UTC, datetime, timedelta

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
POOL = "karpenter.sh/nodepool"
GPU = "nvidia.com/gpu"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
UNREACHABLE = "node.kubernetes.io/unreachable"
NOT_READY = "node.kubernetes.io/not-ready"


def timestamp(seconds_ago=0):
    return (datetime.now(UTC) - timedelta(seconds=seconds_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def taint(text):
    """From kubectl's `key[=value][:effect]`."""
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect or "NoSchedule"}


def tolerate(*keys):
    return [{"key": key, "operator": "Exists"} for key in keys]


def node(name, *, pool=None, zone=None, labels=None, taints=(), cordoned=False, offers=None, **sizes):
    capacity = {"cpu": "4", "memory": "16Gi", "pods": "110", **sizes, **(offers or {})}
    labels = {HOSTNAME: name, POOL: pool, ZONE: zone, **(labels or {})}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {k: v for k, v in labels.items() if v is not None}},
        "spec": {"taints": [taint(text) for text in taints], "unschedulable": cordoned},
        "status": {
            "capacity": capacity,
            "allocatable": capacity,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def nodes(pool, count, **options):
    return [node(f"{pool}-{index}", pool=pool, **options) for index in range(count)]


def container(name="app", *, port=None, devices=None, **requests):
    resources = {"requests": {**requests, **(devices or {})}, "limits": devices or {}}
    ports = [{"containerPort": port, "hostPort": port}] if port else []
    return {"name": name, "image": "example.invalid/app", "resources": resources, "ports": ports}


def pod_spec(*, pool=None, cpu=None, memory=None, port=None, devices=None, claim=None, **fields):
    requests = {name: amount for name, amount in (("cpu", cpu), ("memory", memory)) if amount}
    spec = {"containers": [container(port=port, devices=devices, **requests)]}
    if pool:
        spec["nodeSelector"] = {POOL: pool}
    if claim:
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    return spec | fields


def pod(name, *, app=None, **spec):
    metadata = {"name": name, "labels": {"app": app or name}}
    return {"kind": "Pod", "metadata": metadata, "spec": pod_spec(**spec)}


def workload(kind, name, own_fields, spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**spec)}
    selector = {} if kind == "Job" else {"selector": {"matchLabels": {"app": name}}}
    return {
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"template": template, **selector, **own_fields},
    }


def deployment(name, replicas, **spec):
    return workload("Deployment", name, {"replicas": replicas}, spec)


def daemon_set(name, **spec):
    return workload("DaemonSet", name, {}, spec)


def stateful_set(name, replicas, *, policy="OrderedReady", claims=(), **spec):
    fields = {"replicas": replicas, "serviceName": name, "podManagementPolicy": policy}
    return workload("StatefulSet", name, fields | {"volumeClaimTemplates": list(claims)}, spec)


def job(name, parallelism=1, completions=None, **spec):
    fields = {"parallelism": parallelism, "completions": completions}
    return workload("Job", name, fields, spec | {"restartPolicy": "Never"})


def cron_job(name, **spec):
    """Due on no day, so that it runs only when it is told to."""
    template = {"spec": job(name, **spec)["spec"]}
    return {
        "kind": "CronJob",
        "metadata": {"name": name},
        "spec": {"schedule": "0 0 31 2 *", "jobTemplate": template},
    }


def attach_limit(node, count):
    driver = {"name": "csi.example.invalid", "nodeID": node, "allocatable": {"count": count}}
    return {"kind": "CSINode", "metadata": {"name": node}, "spec": {"drivers": [driver]}}


def quota(hard):
    return {"kind": "ResourceQuota", "metadata": {"name": "budget"}, "spec": {"hard": hard}}


def expression(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def node_affinity(*terms):
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def matching(*expressions):
    return node_affinity({"matchExpressions": expressions})


def pinned_to(name):
    return node_affinity({"matchFields": [expression("metadata.name", "In", name)]})


def inter_pod(kind, app, key=HOSTNAME):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def apart_from(app, key=HOSTNAME):
    return inter_pod("podAntiAffinity", app, key)


def spread(app, key=ZONE):
    rule = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}
    return [rule | {"labelSelector": {"matchLabels": {"app": app}}}]


def mounting(*claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def storage_class(name, mode="Immediate", provisioner="csi.example.invalid"):
    metadata = {"name": name}
    return {
        "kind": "StorageClass",
        "metadata": metadata,
        "provisioner": provisioner,
        "volumeBindingMode": mode,
    }


def claim(name, storage_class=None, **fields):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec |= {"storageClassName": storage_class, **fields}
    return {"kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}


def volume(name, *expressions, labels=None, mode="ReadWriteOnce"):
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": [mode],
        "csi": {"driver": "csi.example.invalid", "volumeHandle": name},
    }
    if expressions:
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": expressions}]}}
    return {"kind": "PersistentVolume", "metadata": {"name": name, "labels": labels}, "spec": spec}


def volume_with_claim(name, *expressions, labels=None, mode="ReadWriteOnce"):
    return [
        volume(name, *expressions, labels=labels, mode=mode),
        claim(name, "", volumeName=name, accessModes=[mode]),
    ]


def event(about, reason, message, *, source, seconds_ago=0):
    """An event as a controller's recorder writes it, about an object read from the API."""
    subject = {key: about["metadata"][key] for key in ("name", "namespace", "uid")}
    return {
        "kind": "Event",
        "metadata": {"generateName": f"{subject['name']}."},
        "involvedObject": {"kind": about["kind"], "apiVersion": about["apiVersion"], **subject},
        "reason": reason,
        "message": message,
        "source": {"component": source},
        "firstTimestamp": timestamp(seconds_ago),
        "lastTimestamp": timestamp(seconds_ago),
    }
