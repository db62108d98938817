import pytest

from lab import objects as o
from lab.kubelet import Kubelet
from lab.processes import wait_for
from tests.situations.predicting import as_yaml, run


class User:
    """Asks the commands, and then does the thing with kubectl."""

    def __init__(self, plane, kube, folder):
        self._plane, self._kube, self._file = plane, kube, folder / "app.yaml"

    def check(self, *objects, flags=(), kubeconfig=None):
        self._file.write_text(as_yaml(*objects))
        where = "-n", self._kube.namespace, "--kubeconfig", kubeconfig or self._plane.kubeconfig
        return run("check", "-f", self._file, "-o", "json", *where, *flags)

    def what_if(self, *flags, kubeconfig=None):
        return run("what-if", "-o", "json", "--kubeconfig", kubeconfig or self._plane.kubeconfig, *flags)

    def kubectl(self, *arguments):
        return self._plane.kubectl("-n", self._kube.namespace, *arguments)

    def apply(self, *objects, flags=()):
        self._file.write_text(as_yaml(*objects))
        return self.kubectl("apply", "-f", self._file, *flags)

    def bring_up(self, *objects, flags=()):
        """Applies them, and waits until every rollout has ended."""
        # Of several budgets for one pod, the disruption controller updates only one when that gets ready.
        budgets = [each for each in objects if each["kind"] == "PodDisruptionBudget"]
        for some in filter(None, ([each for each in objects if each not in budgets], budgets)):
            self._bring_up(some, flags)

    def _bring_up(self, objects, flags):
        applied = self.apply(*objects, flags=flags)
        assert applied.returncode == 0, applied.stderr
        for each in objects:
            wait_for(
                lambda each=each: self._is_up(each["kind"], each["metadata"]["name"]),
                what=each["metadata"]["name"],
            )

    def refused(self, app):
        """Waits for the scheduler's message on one of its pods."""

        def message():
            pods = self._kube.list("Pod", labelSelector=f"app={app}", fieldSelector="spec.nodeName=")
            return next(filter(None, (self._kube.verdict(pod["metadata"]["name"]) for pod in pods)), None)

        return wait_for(message, what=f"a refused pod of {app}")

    def _is_up(self, kind, name):
        if kind not in {
            "Deployment",
            "StatefulSet",
            "DaemonSet",
            "Job",
            "Pod",
            "PodDisruptionBudget",
            "ResourceQuota",
        }:
            return True
        found = self._kube.get(kind, name)
        status, spec = found.get("status", {}), found["spec"]
        if kind in {"Pod", "Job", "ResourceQuota"}:
            return (
                spec.get("suspend")
                or status.get("phase") == "Running"
                or status.get("ready")
                or status.get("used")
            )
        if status.get("observedGeneration") != found["metadata"]["generation"]:
            return False
        if kind == "PodDisruptionBudget":
            return status["currentHealthy"] == len(
                self._kube.list("Pod", labelSelector=f"app={spec['selector']['matchLabels']['app']}")
            )
        names = (
            ("updatedNumberScheduled", "numberReady")
            if kind == "DaemonSet"
            else ("updatedReplicas", "readyReplicas")
        )
        wanted = status["desiredNumberScheduled"] if kind == "DaemonSet" else spec["replicas"]
        pods = self._kube.list("Pod", labelSelector=f"app={name}")
        return len(pods) == wanted and all(status.get(each, 0) == wanted for each in names)


@pytest.fixture
def user(plane, kube, tmp_path):
    with Kubelet(kube):
        yield User(plane, kube, tmp_path)


@pytest.fixture
def two_nodes(kube):
    """Of 4 CPU each."""
    kube.create(*o.nodes("web", 2))
