"""A control plane whose pods start and stop, and whose claims get volumes."""

from contextlib import ExitStack

from accuracy.harm.observer import Observer, condition, is_deleted
from accuracy.harm.storage import Driver
from accuracy.harm.workload import has_ended, is_observed
from lab.kubelet import Kubelet

QUIET, JOB_QUIET = 0.3, 1.3
"""The Job controller gathers its pods' changes for a second."""


class LiveCluster(ExitStack):
    """Plays the kubelets and a CSI driver for as long as it is open."""

    def __init__(self, plane, **kubelet_options):
        super().__init__()
        self.plane, self._kubelet_options = plane, kubelet_options

    def __enter__(self):
        self.observer = self.enter_context(Observer(self.plane.client))
        self._driver = self.enter_context(Driver(self.plane.client, self.observer))
        kubelet = Kubelet(
            self.plane.client,
            everywhere=True,
            skip=lambda pod: not self._driver.attach(pod),
            **self._kubelet_options,
        )
        self._kubelet = self.enter_context(kubelet)
        return self

    def settle(self, quiet=QUIET):
        """Whether the controllers, the scheduler and the kubelets have come to rest."""
        return self.observer.wait(self._is_at_rest, quiet=quiet)

    def _is_at_rest(self):
        kinds = ("Deployment", "StatefulSet", "DaemonSet", "PodDisruptionBudget")
        controllers = (each for kind in kinds for each in self.observer.objects(kind))
        return all(map(is_observed, controllers)) and not any(
            map(self._is_moving, self.observer.objects("Pod"))
        )

    def _is_moving(self, pod):
        if is_deleted(pod) or pod["status"]["phase"] != "Pending":
            return is_deleted(pod) and not has_ended(pod)  # A Job's finalizer may hold one that has ended.
        if "nodeName" in pod["spec"]:
            return not self._driver.has_refused(pod)
        return condition(pod, "PodScheduled") != "False" or "nominatedNodeName" in pod["status"]
