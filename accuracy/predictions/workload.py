"""A workload of any labels, known by what owns its pods."""

from typing import Any

from accuracy.harm import workload
from accuracy.harm.observer import Observer, condition, name_of, owner_uid, uid

Manifest = dict[str, Any]
KINDS = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "Pod")


class Workload(workload.Workload):
    @classmethod
    def of(cls, item: Manifest) -> "Workload":
        return cls(item["kind"], item["metadata"]["namespace"], name_of(item))

    @property
    def key(self) -> tuple[str, str, str]:
        """As the commands' JSON names it."""
        return self.namespace, "barepod" if self.kind == "Pod" else self.kind.lower(), self.name

    def own(self, observer: Observer, kind: str) -> list[Manifest]:
        top = self.top(observer)
        if top is None or kind == self.kind:
            return [top] if top else []
        between = (*observer.objects("ReplicaSet", self.namespace), *observer.objects("Job", self.namespace))
        owners = {uid(top), *(uid(each) for each in between if owner_uid(each) == uid(top))}
        return [each for each in observer.objects(kind, self.namespace) if owner_uid(each) in owners]

    def runs(self, observer: Observer) -> bool:
        top = self.top(observer)
        if top is None or self.kind == "Pod":
            return top is not None and workload.is_serving(top)
        if self.kind == "DaemonSet" and not workload.wanted(top):
            return workload.is_observed(top)
        if self.kind in {"Deployment", "StatefulSet"} and not workload.wanted(top):
            return not self.own(observer, "Pod")
        return super().runs(observer)

    def is_lost(self, observer: Observer) -> bool:
        if self.kind == "Pod":
            return self.top(observer) is None
        return any(condition(job, "Failed") == "True" for job in self.own(observer, "Job"))


def workloads_in(observer: Observer) -> list[Workload]:
    return sorted(
        Workload.of(each) for kind in KINDS for each in observer.objects(kind) if not owner_uid(each)
    )


def pod_template(item: Manifest) -> Manifest:
    return item if item["kind"] == "Pod" else workload.template_of(item)
