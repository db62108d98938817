"""One workload on its way through Kueue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from exporter.model.kueue import QUEUE_LABEL, KueueWorkload, PodSet
from exporter.model.pod_spec import is_same_template
from exporter.predict.applied import Applied
from exporter.predict.queues.submissions import Label, has_the_gate, pods_of


@dataclass
class Entry:
    workload: Applied
    label: Label
    pod_set: PodSet
    live: Mapping[str, KueueWorkload]
    hopes: Sequence[str]
    """Why the queue may not hold it after all."""

    @property
    def name(self) -> str:
        return "/".join(self.workload.key)

    @property
    def local_queue(self) -> str:
        return f"{self.workload.key[0]}/{self.label.queue}"

    @property
    def is_moved(self) -> bool:
        controllers = *self.workload.controllers[:1], self.workload.controller
        return len({dict(each.labels).get(QUEUE_LABEL) for each in controllers}) > 1

    @property
    def is_revised(self) -> bool:
        """Kueue copies a Deployment's label into its template."""
        before, after = self.workload.controllers, self.workload.controller
        return self.is_moved or (bool(before) and not is_same_template(before[0].template, after.template))

    @property
    def copies(self) -> int:
        """How many of its pod sets have yet to get their quota."""
        let_in = (each for each in self.workload.members if not (has_the_gate(each) or each.pod.terminating))
        kept = 0 if self.is_revised else len(list(let_in))
        return max(0, pods_of(self.workload) - kept) if self.label.is_per_pod else 1

    def may_differ(self, *notes: str) -> None:
        self.workload.doubts += notes
        self.workload.hopes += notes
