"""What a pod asks of a node. Replicas ask the same, so it is worked out once for all of them."""

from functools import lru_cache

from pydantic import AliasPath, Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from exporter.values import Affinity, Needs, Requirement, Toleration
from exporter.watch.decode.common import NodeSelector, Wire, amounts, shared

_REQUIRED_AFFINITY = AliasPath("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
_REQUESTS = AliasPath("resources", "requests")


class _RawContainer(TypedDict, total=False):
    restartPolicy: object
    resources: object


class _RawAffinity(TypedDict, total=False):
    nodeAffinity: object


class RawNeeds(TypedDict, total=False):
    """The parts of a spec that `_Needs` reads, not yet checked. As JSON, they are the cache's key."""

    containers: list[_RawContainer]
    initContainers: list[_RawContainer]
    overhead: object
    resources: object
    nodeSelector: object
    affinity: _RawAffinity
    tolerations: object


def needs_of(raw: RawNeeds) -> Needs:
    return _decoded(to_json(raw))


@lru_cache(maxsize=256)
def _decoded(text: bytes) -> Needs:
    return shared(_Needs.model_validate_json(text).value())


class _Container(Wire):
    restart_policy: str = ""
    requests: dict[str, str] | None = Field(None, validation_alias=_REQUESTS)


class _Toleration(Wire):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class _Needs(Wire):
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    overhead: dict[str, str] | None = None
    requests: dict[str, str] | None = Field(None, validation_alias=_REQUESTS)
    node_selector: dict[str, str] | None = None
    affinity: NodeSelector | None = Field(None, validation_alias=_REQUIRED_AFFINITY)
    tolerations: tuple[_Toleration, ...] = ()

    def value(self) -> Needs:
        affinities: list[Affinity] = []
        if self.node_selector:
            affinities.append((tuple(Requirement(k, "In", (v,)) for k, v in self.node_selector.items()),))
        if self.affinity:
            affinities.append(self.affinity.value())
        tolerations = tuple(Toleration(t.key, t.operator, t.value, t.effect) for t in self.tolerations)
        requests = tuple(sorted(self._effective_requests().items()))
        return Needs(tuple(affinities), shared(tolerations), shared(requests))

    def _effective_requests(self) -> dict[str, int]:
        """What the scheduler reserves: the most that the pod needs at any moment of its life."""
        running: dict[str, int] = {}
        peak: dict[str, int] = {}
        for container in self.init_containers:
            for name, amount in amounts(container.requests).items():
                with_sidecars = running.get(name, 0) + amount
                peak[name] = max(peak.get(name, 0), with_sidecars)
                if container.restart_policy == "Always":
                    running[name] = with_sidecars
        for container in self.containers:
            for name, amount in amounts(container.requests).items():
                running[name] = running.get(name, 0) + amount
                peak[name] = max(peak.get(name, 0), running[name])
        peak |= amounts(self.requests)
        for name, amount in amounts(self.overhead).items():
            peak[name] = peak.get(name, 0) + amount
        return {name: amount for name, amount in peak.items() if amount}
