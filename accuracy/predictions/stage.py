"""The control plane that rounds are played on, and when it has really come to rest."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from accuracy.harm.live_cluster import JOB_QUIET, QUIET, LiveCluster
from accuracy.harm.observer import condition, name_of, uid
from accuracy.harm.workload import BATCH, is_observed
from accuracy.predictions.workload import Manifest, Workload, workloads_in
from lab import objects as o
from lab.client import ApiError
from lab.control_plane import control_plane
from lab.processes import wait_for

_CONTROLLER_FLAGS = (
    "--kube-api-qps=200",
    "--kube-api-burst=200",
    "--horizontal-pod-autoscaler-sync-period=1s",
)
_MOST_RETRIES = 40
_retries = count()


class Stage(LiveCluster):
    def rest(self, quiet: float = QUIET) -> None:
        """Until nothing moves. Something may still wait out a back-off."""
        if not self.observer.wait(self._is_at_rest, quiet=quiet, patience=20):
            moving = [name_of(pod) for pod in self.observer.objects("Pod") if self._is_moving(pod)]
            raise TimeoutError(f"the cluster did not come to rest; pods that move: {moving}")

    def finish(self) -> None:
        """Until every workload runs, or trying everything again changes nothing."""
        for _ in range(_MOST_RETRIES):
            self.rest()
            if not (waiting := self.not_running()):
                return
            before = self._placement()
            self._retry_controllers(waiting)
            self._retry_scheduler()
            self.rest(JOB_QUIET if any(each.kind in BATCH for each in waiting) else 2 * QUIET)
            if self._placement() == before and not self._job_backs_off(waiting):
                return
        raise TimeoutError("the cluster keeps changing")

    def not_running(self) -> list[Workload]:
        return [each for each in workloads_in(self.observer) if not each.runs(self.observer)]

    def refusals(self, workload: Workload) -> list[str]:
        kinds = ("ReplicaSet", "StatefulSet", "DaemonSet", "Job")
        makers = {uid(each) for kind in kinds for each in workload.own(self.observer, kind)}
        events = self.plane.client.at(workload.namespace).list("Event", fieldSelector="reason=FailedCreate")
        return [each["message"] for each in events if each["involvedObject"].get("uid") in makers]

    def _placement(self) -> set[tuple[object, ...]]:
        pods, claims = self.observer.objects("Pod"), self.observer.objects("PersistentVolumeClaim")
        return {(uid(each), each["spec"].get("nodeName"), each["status"]["phase"]) for each in pods + claims}

    def _retry_controllers(self, waiting: list[Workload]) -> None:
        """After a refusal they back off for up to 1,000 s, but any change to their object ends that."""
        change = {"metadata": {"annotations": {"example.com/retry": str(next(_retries))}}}
        for workload in waiting:
            for kind in ("ReplicaSet", "StatefulSet", "DaemonSet", "Job"):
                for each in workload.own(self.observer, kind):
                    with suppress(ApiError):  # It has just gone.
                        self.plane.client.at(workload.namespace).patch(kind, name_of(each), change)

    def _retry_scheduler(self) -> None:
        """It may leave a pod untried for five minutes, but tries all when it starts."""
        if not (waiting := [pod for pod in self.observer.objects("Pod") if "nodeName" not in pod["spec"]]):
            return
        if any(
            "persistentVolumeClaim" in each for pod in waiting for each in pod["spec"].get("volumes", ())
        ):  # It may have a node, and wait for its volume.
            self.rest(JOB_QUIET)
        kube = self.plane.client
        self.plane.scheduler.stop()
        kube.create(o.pod("probe", pool="none"))
        self.plane.scheduler.start()
        self.plane.scheduler.wait_until(lambda: kube.verdict("probe"))
        kube.delete("Pod", "probe")

    def _job_backs_off(self, waiting: list[Workload]) -> bool:
        """A Job that lacks pods, and was never refused one, is yet to make them."""
        return any(
            each.kind in BATCH
            and each.top(self.observer)
            and not (each.waiting(self.observer) or each.is_lost(self.observer) or self.refusals(each))
            for each in waiting
        )

    def _is_at_rest(self) -> bool:
        objects = self.observer.objects
        kinds = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
        return (
            all(is_observed(each) for kind in kinds for each in objects(kind))
            and all(map(_is_counted, objects("PodDisruptionBudget")))
            and all(map(self._has_scaled, objects("HorizontalPodAutoscaler")))
            and not any(map(self._is_moving, objects("Pod")))
        )

    def _has_scaled(self, autoscaler: Manifest) -> bool:
        spec, target = autoscaler["spec"], autoscaler["spec"]["scaleTargetRef"]
        top = Workload(target["kind"], autoscaler["metadata"]["namespace"], target["name"]).top(self.observer)
        replicas = top["spec"]["replicas"] if top else 0
        return replicas == 0 or spec["minReplicas"] <= replicas <= spec["maxReplicas"]

    def wait_for_admission(self, namespaces: set[str]) -> None:
        """A quota holds once its usage is counted, and a namespace takes pods once it has an account."""

        def is_ready() -> bool:
            quotas = self.plane.client.list("ResourceQuota", everywhere=True)
            return all(
                each["status"].get("hard") == each["spec"]["hard"]
                and each["status"].get("used", {}).keys() == each["spec"]["hard"].keys()
                for each in quotas
            ) and all(self.plane.client.at(each).exists("ServiceAccount", "default") for each in namespaces)

        wait_for(is_ready, what="quotas and service accounts")
        self.rest()


def _is_counted(budget: Manifest) -> bool:
    """One that the controller fails on gets a condition, but no observed generation."""
    return is_observed(budget) or condition(budget, "DisruptionAllowed") is not None


@contextmanager
def stage() -> Iterator[Stage]:
    with control_plane(controllers=False, service_accounts=True) as plane:
        plane.start_scheduler()
        plane.start_controller_manager(flags=_CONTROLLER_FLAGS)
        # Starting takes longer than stopping, as it does on a real node.
        with Stage(plane, start_after=0.1, stop_after=0.05, backdate=600) as running:
            yield running
