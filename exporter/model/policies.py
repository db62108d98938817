"""What decides whether a pod is admitted or may be evicted, and what reacts to a change of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.model.overdue import UNSET, OverdueAfter
from exporter.model.quantities import Amounts
from exporter.model.selectors import LabelPairs, Term, matches

ANNOTATIONS_OF_ADMISSION = r"^(?:scheduler\.alpha\.kubernetes\.io/|openshift\.io/node-selector)"
"""The annotations of a namespace by which admission changes its new pods."""


class Namespace(NamedTuple):
    name: str
    labels: LabelPairs = ()
    annotations: tuple[str, ...] = ()
    """The keys of those that bear on admission."""
    """Only the keys."""


class Quota(NamedTuple):
    name: str
    hard: Amounts
    used: Amounts
    scopes: Term = ()
    managed_by: tuple[str, ...] = ()
    """Its owner, and the tools that apply it."""


class LimitRange(NamedTuple):
    """One item of a LimitRange."""

    name: str
    position: int
    type: str
    default_requests: Mapping[str, str]
    default_limits: Mapping[str, str]
    least: Amounts
    most: Amounts
    ratios: Amounts
    """The most that a limit may be, as a multiple of the request."""
    managed_by: tuple[str, ...] = ()


class AlertSettings(NamedTuple):
    """What a namespace says about the alerts for its pods."""

    labels: LabelPairs = ()
    """Those of its labels that alerts are to carry."""
    overdue_after: OverdueAfter = UNSET


class PriorityClass(NamedTuple):
    name: str
    value: int
    preempts: bool
    is_default: bool = False


class RuntimeClass(NamedTuple):
    overhead: Mapping[str, str]
    node_selector: Mapping[str, str]
    tolerations: tuple[Mapping[str, object], ...]


class Webhook(NamedTuple):
    """A webhook, or an admission policy with a binding, that applies to new pods."""

    name: str
    """With its kind in front, ready for a sentence."""
    mutates: bool
    namespaces: Term
    pods: Term
    changed: float
    configuration: str = ""


class DisruptionBudget(NamedTuple):
    namespace: str
    name: str
    selector: Term | None
    disruptions_allowed: int


class HorizontalPodAutoscaler(NamedTuple):
    name: str
    target: tuple[str, str]
    """A kind and a name."""
    by_utilization: frozenset[str]
    """The resources whose target is a share of the request."""


@dataclass(frozen=True, eq=False)
class Policies:
    """What admission goes by, apart from quotas."""

    namespace: Namespace = field(default_factory=lambda: Namespace(""))
    limit_ranges: Sequence[LimitRange] = ()
    priority_classes: Mapping[str, PriorityClass] = field(default_factory=dict)
    runtime_classes: Mapping[str, RuntimeClass] = field(default_factory=dict)
    service_accounts: frozenset[str] = frozenset()
    webhooks: Sequence[Webhook] = ()
    unread: Mapping[str, str] = field(default_factory=dict)
    """Why each unread kind could not be read, by its plural. That matters only once the kind is needed."""

    def webhooks_for(self, labels: LabelPairs) -> list[Webhook]:
        """Those that apply to a pod with these labels, or may if the namespace was not read."""
        return [
            each
            for each in self.webhooks
            if ("namespaces" in self.unread or matches(each.namespaces, self.namespace.labels))
            and matches(each.pods, labels)
        ]
