"""What a pod needs of a node."""

from typing import Literal, NamedTuple

from exporter.model.labels import HOSTNAME
from exporter.model.selectors import Affinity, Term


class Toleration(NamedTuple):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class PodRule(NamedTuple):
    """A pod affinity or anti-affinity term, or a topology spread constraint."""

    kind: Literal["affinity", "anti_affinity", "spread"]
    topology_key: str
    selector: Term | None = None
    """An empty selector selects every pod, and a missing one selects none."""
    namespaces: tuple[str, ...] = ()
    namespace_selector: Term | None = None
    """Without this or `namespaces`, the rule selects in its own pod's namespace."""
    same_keys: tuple[str, ...] = ()
    other_keys: tuple[str, ...] = ()
    """matchLabelKeys and mismatchLabelKeys."""
    max_skew: int = 1
    min_domains: int = 0
    honours_affinity: bool = True
    honours_taints: bool = False


class WeightedRule(NamedTuple):
    weight: int
    """Below zero for an anti-affinity."""
    rule: PodRule


class Preferences(NamedTuple):
    """The preferred affinities, and the ScheduleAnyway spread constraints."""

    nodes: tuple[tuple[int, Term], ...] = ()
    """Each with its weight."""
    pods: tuple[WeightedRule, ...] = ()
    spread: tuple[PodRule, ...] = ()


NO_PREFERENCES = Preferences()


class HostPort(NamedTuple):
    number: int
    protocol: str = "TCP"
    address: str = ""
    """Empty for all of the node's addresses."""

    def __str__(self) -> str:
        return f"{self.number}/{self.protocol}"

    def clashes_with(self, other: "HostPort") -> bool:
        overlap = self.address == other.address or not (self.address and other.address)
        return overlap and self[:2] == other[:2]


class TinyMemory(NamedTuple):
    """Less memory than any process needs, which only a wrong unit explains."""

    container: str
    is_limit: bool
    amount: int


class ContainerRequests(NamedTuple):
    kind: Literal["container", "sidecar", "init container", "pod"]
    """`pod` stands for the pod-level resources."""
    name: str
    requests: tuple[tuple[str, int], ...]


class Needs(NamedTuple):
    """What a pod needs of a node. Replicas have equal needs, and so share a diagnosis."""

    affinities: tuple[Affinity, ...] = ()
    """The node selector and the required node affinity. All must hold."""
    tolerations: tuple[Toleration, ...] = ()
    requests: tuple[tuple[str, int], ...] = ()
    """The pod's effective requests, with the overhead."""
    overhead: tuple[tuple[str, int], ...] = ()
    runtime_class: str = ""
    host_ports: tuple[HostPort, ...] = ()
    rules: tuple[PodRule, ...] = ()
    """The required terms, and the DoNotSchedule constraints."""
    tiny_memory: tuple[TinyMemory, ...] = ()
    by_container: tuple[ContainerRequests, ...] = ()
    """What `requests` is made of. Empty if one ordinary container has them all."""

    @property
    def has_rules_beyond_the_node(self) -> bool:
        """Whether one of its `rules` is about a wider topology domain, such as a zone."""
        return any(rule.topology_key != HOSTNAME for rule in self.rules)
