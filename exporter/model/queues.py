"""What Kueue's and Volcano's objects have in common."""

from typing import NamedTuple

from exporter.model.overdue import UNSET, OverdueAfter
from exporter.model.quantities import AmountPairs
from exporter.model.references import Reference, Workload
from exporter.model.selectors import LabelPairs


class QueuedJob(NamedTuple):
    """What a queue admits as a whole: Kueue's Workload, or Volcano's PodGroup."""

    reference: Reference
    workload: Workload
    """As its pods would show it."""
    created: float
    queue: str
    """As the job names it."""
    pods: int = 0
    """How many pods it is to have once admitted. Zero if its pods are made first, and so count themselves."""
    requests: AmountPairs = ()
    """Of all its pods together."""
    owner: Reference | None = None
    owner_uids: tuple[str, ...] = ()
    """Of all its owners. A pod belongs to it if the pod, or the pod's owner, is one of them."""
    admitted: float = 0
    """When the queue let it in, if it has."""
    priority_class: str = ""
    priority: int = 0
    labels: LabelPairs = ()
    """Its pods'."""
    overdue_after: OverdueAfter = UNSET
    pod_group: str = ""
    """For a Workload, the PodGroup that its pod templates name."""
