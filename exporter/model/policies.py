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
    deleting: bool = False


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


class Request(NamedTuple):
    group: str
    resource: str
    operation: str


NEW_POD, EVICTION = Request("", "pods", "CREATE"), Request("", "pods/eviction", "CREATE")


class AdmissionRule(NamedTuple):
    groups: tuple[str, ...]
    resources: tuple[str, ...]
    operations: tuple[str, ...]

    def covers(self, request: Request) -> bool:
        resource, _, subresource = request.resource.partition("/")
        names = {request.resource, f"{resource}/*", "*/*", f"*/{subresource}" if subresource else "*"}
        wanted = {request.group, "*"}, names, {request.operation, "*"}
        return all(one.intersection(other) for one, other in zip(wanted, self, strict=True))


class Webhook(NamedTuple):
    """A webhook, or an admission policy with a binding."""

    name: str
    """With its kind in front, ready for a sentence."""
    mutates: bool
    namespaces: Term
    objects: Term
    changed: float
    configuration: str
    rules: tuple[AdmissionRule, ...]


class DisruptionBudget(NamedTuple):
    namespace: str
    name: str
    selector: Term | None
    disruptions_allowed: int
    healthy: int | None = None
    """`None` until the disruption controller has written a status."""
    desired_healthy: int = 0
    min_available: str = ""
    max_unavailable: str = ""
    always_evicts_unhealthy: bool = False


class HorizontalPodAutoscaler(NamedTuple):
    name: str
    target: tuple[str, str]
    """A kind and a name."""
    by_utilization: frozenset[str]
    """The resources whose target is a share of the request."""
    min_replicas: int = 1
    max_replicas: int | None = None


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
    is_changed: bool = False
    """The manifests that are checked change the Namespace or a LimitRange, which a dry run does not see."""

    def webhooks_for(self, labels: LabelPairs, request: Request = NEW_POD) -> list[Webhook]:
        """Those that apply to an object with these labels, or may if the namespace was not read."""
        return [
            each
            for each in self.webhooks
            if ("namespaces" in self.unread or matches(each.namespaces, self.namespace.labels))
            and matches(each.objects, labels)
            and any(rule.covers(request) for rule in each.rules)
        ]
