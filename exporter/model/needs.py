"""What a pod needs of a node."""

from typing import Literal, NamedTuple

from exporter.model.selectors import Affinity, Term


class Toleration(NamedTuple):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class PodRule(NamedTuple):
    """A required rule about where other pods are."""

    kind: Literal["affinity", "anti_affinity", "spread"]
    topology_key: str
    selector: Term | None = None
    """An empty one selects every pod, and a missing one none."""
    namespaces: tuple[str, ...] = ()
    namespace_selector: Term | None = None
    """With neither, it is about its pod's own namespace."""
    same_keys: tuple[str, ...] = ()
    other_keys: tuple[str, ...] = ()
    """matchLabelKeys and mismatchLabelKeys."""
    max_skew: int = 1
    min_domains: int = 0
    honours_affinity: bool = True
    honours_taints: bool = False


class HostPort(NamedTuple):
    number: int
    protocol: str = "TCP"
    address: str = ""
    """Empty for all of the node's."""

    def __str__(self) -> str:
        return f"{self.number}/{self.protocol}"

    def clashes_with(self, other: "HostPort") -> bool:
        return self[:2] == other[:2] and (
            self.address == other.address or not (self.address and other.address)
        )


class TinyMemory(NamedTuple):
    """Less memory than any process needs, which only a wrong unit explains."""

    container: str
    is_limit: bool
    amount: int


class Needs(NamedTuple):
    """What a pod asks of a node. Replicas share one, and so share their diagnosis."""

    affinities: tuple[Affinity, ...] = ()
    """The node selector and the required node affinity. All must hold."""
    tolerations: tuple[Toleration, ...] = ()
    requests: tuple[tuple[str, int], ...] = ()
    """With the overhead."""
    overhead: tuple[tuple[str, int], ...] = ()
    runtime_class: str = ""
    host_ports: tuple[HostPort, ...] = ()
    rules: tuple[PodRule, ...] = ()
    tiny_memory: tuple[TinyMemory, ...] = ()
