"""What the real cluster says of one workload: whether it is stuck, and whether it runs."""

from typing import NamedTuple

from accuracy.harm.observer import condition, is_deleted, name_of, owner_uid, uid

BATCH = {"Job", "CronJob"}


class Workload(NamedTuple):
    """Its pods have the label `app` with its name, as those of a Job's copy do too."""

    kind: str
    namespace: str
    name: str

    def is_(self, item):
        return (item["kind"], item["metadata"].get("namespace"), name_of(item)) == self

    def has(self, item):
        """A pod, or a Job, a ReplicaSet or another controller."""
        metadata = item["metadata"] if item["kind"] == "Pod" else template_of(item)["metadata"]
        return (item["metadata"]["namespace"], metadata.get("labels", {}).get("app")) == self[1:]

    def own(self, observer, kind):
        return list(filter(self.has, observer.objects(kind)))

    def top(self, observer):
        return next(filter(self.is_, observer.objects(self.kind)), None)

    def waiting(self, observer):
        pods = self.own(observer, "Pod")
        return [pod for pod in pods if pod["status"]["phase"] == "Pending" and not is_deleted(pod)]

    def runs(self, observer):
        """Nothing of it waits, it has all its pods, and its rollout has gone as far as it is allowed to."""
        pods = [pod for pod in self.own(observer, "Pod") if not has_ended(pod)]
        if not all(map(is_serving, pods)):
            return False
        if self.kind in BATCH:
            jobs = [job for job in self.own(observer, "Job") if not is_deleted(job)]
            return all(_is_at_work(job, pods) for job in jobs) and (bool(jobs) or self.kind == "CronJob")
        # A paused Deployment keeps its last ReplicaFailure for ever, so its ReplicaSets are asked.
        if any(condition(each, "ReplicaFailure") == "True" for each in self.own(observer, "ReplicaSet")):
            return False
        top = self.top(observer)
        return bool(top) and is_observed(top) and _ROLLED_OUT[self.kind](top, pods)

    def has_finished(self, observer):
        return all(condition(job, "Complete") == "True" for job in self.own(observer, "Job"))


def template_of(controller):
    spec = controller["spec"]
    return (spec["jobTemplate"]["spec"] if "jobTemplate" in spec else spec)["template"]


def wanted(top):
    return top["status"]["desiredNumberScheduled"] if top["kind"] == "DaemonSet" else top["spec"]["replicas"]


def is_serving(pod):
    return condition(pod, "Ready") == "True" and not is_deleted(pod)


def has_ended(pod):
    return pod["status"]["phase"] in {"Succeeded", "Failed"}


def is_observed(item):
    return item["status"].get("observedGeneration") == item["metadata"]["generation"]


def partition_of(stateful_set):
    return stateful_set["spec"]["updateStrategy"].get("rollingUpdate", {}).get("partition", 0)


def _is_at_work(job, pods):
    spec, succeeded = job["spec"], job["status"].get("succeeded", 0)
    left = spec["completions"] - succeeded if "completions" in spec else spec["parallelism"] * (not succeeded)
    running = sum(owner_uid(pod) == uid(job) for pod in pods)
    return condition(job, "Failed") != "True" and running >= min(spec["parallelism"], left)


def _deployment(top, pods):
    if top["spec"].get("paused"):
        return len(pods) >= wanted(top)
    return len(pods) == wanted(top) == top["status"].get("updatedReplicas")


def _stateful_set(top, pods):
    on_delete = top["spec"]["updateStrategy"]["type"] == "OnDelete"
    rolling = [p for p in pods if not on_delete and int(name_of(p).rpartition("-")[2]) >= partition_of(top)]
    revisions = {pod["metadata"]["labels"]["controller-revision-hash"] for pod in rolling}
    return len(pods) == wanted(top) and revisions <= {top["status"]["updateRevision"]}


def _daemon_set(top, pods):
    on_delete = top["spec"]["updateStrategy"]["type"] == "OnDelete"
    updated = on_delete or top["status"].get("updatedNumberScheduled") == wanted(top)
    return len(pods) >= wanted(top) == top["status"]["numberReady"] > 0 and updated


_ROLLED_OUT = {"Deployment": _deployment, "StatefulSet": _stateful_set, "DaemonSet": _daemon_set}
