"""Does what a CSI driver does: makes zonal volumes, and attaches each to one node at a time."""

import threading
from contextlib import suppress

from accuracy.harm.observer import name_of, uid
from accuracy.harm.workload import has_ended
from lab import objects as o
from lab.client import ApiError
from lab.scenario import waiting_container

DRIVER = "csi.example.invalid"
_PROVISIONER = "volume.kubernetes.io/storage-provisioner"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"


class Driver:
    def __init__(self, kube, observer):
        self._kube, self._observer = kube, observer
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._run)
        self._provisioned, self._attached, self._refused = set(), {}, set()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def attach(self, pod):
        """Whether the pod's node has its ReadWriteOnce volumes now."""
        node, namespace = pod["spec"]["nodeName"], pod["metadata"]["namespace"]
        for claim in self._observer.objects("PersistentVolumeClaim", namespace):
            if name_of(claim) in _claims_of(pod) and claim["spec"]["accessModes"] == ["ReadWriteOnce"]:
                attached_to = self._attached.setdefault(uid(claim), node)
                if attached_to != node and (users := self._users(claim, attached_to)):
                    self._refuse(pod, claim, users)
                    return False
                self._attached[uid(claim)] = node
        return True

    def has_refused(self, pod):
        return uid(pod) in self._refused

    def _users(self, claim, node):
        pods = self._observer.objects("Pod", claim["metadata"]["namespace"])
        there = (pod for pod in pods if pod["spec"].get("nodeName") == node and not has_ended(pod))
        return [name_of(pod) for pod in there if name_of(claim) in _claims_of(pod)]

    def _refuse(self, pod, claim, users):
        if not self.has_refused(pod):
            kube, waiting = (
                self._kube.at(pod["metadata"]["namespace"]),
                waiting_container("ContainerCreating"),
            )
            pod = kube.set_status("Pod", name_of(pod), containerStatuses=[waiting])
            message = f'Multi-Attach error for volume "{claim["spec"].get("volumeName")}" '
            message += f"Volume is already used by pod(s) {', '.join(users)}"
            kube.create(o.event(pod, "FailedAttachVolume", message, source="attachdetach-controller"))
            self._refused.add(uid(pod))

    def _run(self):
        while not self._stop.wait(0.05):
            for claim in self._observer.objects("PersistentVolumeClaim"):
                asked = claim["metadata"].get("annotations", {})
                is_ours = asked.get(_PROVISIONER) == DRIVER and _SELECTED_NODE in asked
                if is_ours and uid(claim) not in self._provisioned:
                    self._provisioned.add(uid(claim))
                    with suppress(ApiError):  # The cluster is being cleared.
                        self._provision(claim, self._kube.get("Node", asked[_SELECTED_NODE]))

    def _provision(self, claim, node):
        volume = o.volume(f"pvc-{uid(claim)}", o.expression(o.ZONE, "In", node["metadata"]["labels"][o.ZONE]))
        volume["spec"]["storageClassName"] = claim["spec"]["storageClassName"]
        volume["spec"]["capacity"] = claim["spec"]["resources"]["requests"]
        volume["spec"]["claimRef"] = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
        self._kube.create(volume)


def _claims_of(pod):
    volumes = pod["spec"].get("volumes", ())
    return {each["persistentVolumeClaim"]["claimName"] for each in volumes if "persistentVolumeClaim" in each}
