"""Works out `Needs` from a pod's spec, for a pod that was read and for one that a fix has edited."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from pydantic import AliasPath, Field

from exporter.model.api import ApiModel, LabelSelector, NodeSelector, ReadAs, equalities
from exporter.model.needs import ContainerRequests, HostPort, Needs, PodRule, TinyMemory, Toleration
from exporter.model.quantities import amounts, parse_quantity
from exporter.model.selectors import Affinity

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_LEAST_MEMORY = 1000 << 20


def parse_needs(spec: bytes) -> Needs:
    return _Needs.model_validate_json(spec).value()


needs_in = lru_cache(maxsize=64)(parse_needs)


def rule_of(written: object, kind: Literal["affinity", "anti_affinity", "spread"]) -> PodRule:
    return WrittenRule.model_validate(written).value(kind)


class _Port(ApiModel):
    host_port: int = 0
    protocol: str = "TCP"
    address: str = Field("", validation_alias="hostIP")

    def value(self) -> HostPort:
        return HostPort(self.host_port, self.protocol, "" if self.address == "0.0.0.0" else self.address)


class _Resources(ApiModel):
    name: str = ""
    requests: dict[str, str] | None = Field(None, validation_alias=AliasPath("resources", "requests"))
    limits: dict[str, str] | None = Field(None, validation_alias=AliasPath("resources", "limits"))

    def tiny_memory(self) -> Iterator[TinyMemory]:
        for is_limit, quantities in ((True, self.limits), (False, self.requests)):
            amount = parse_quantity((quantities or {}).get("memory", "0"))
            if 0 < amount < _LEAST_MEMORY:
                yield TinyMemory(self.name, is_limit, amount)


class _Container(_Resources):
    restart_policy: str = ""
    ports: tuple[_Port, ...] | None = None


class WrittenRule(ApiModel):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] | None = None
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()
    when_unsatisfiable: str = ""
    max_skew: int = 1
    min_domains: int = 0
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"

    def value(self, kind: Literal["affinity", "anti_affinity", "spread"]) -> PodRule:
        return PodRule(
            kind,
            self.topology_key,
            selector=self.label_selector.value() if self.label_selector else None,
            namespaces=self.namespaces or (),
            namespace_selector=self.namespace_selector.value() if self.namespace_selector else None,
            same_keys=self.match_label_keys,
            other_keys=self.mismatch_label_keys,
            max_skew=self.max_skew,
            min_domains=self.min_domains,
            honours_affinity=self.node_affinity_policy == "Honor",
            honours_taints=self.node_taints_policy == "Honor",
        )


class _Toleration(ApiModel):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class _Needs(_Resources):
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    overhead: dict[str, str] | None = None
    runtime_class_name: str = ""
    node_selector: dict[str, str] | None = None
    affinity: NodeSelector | None = Field(
        None, validation_alias=AliasPath("affinity", "nodeAffinity", REQUIRED)
    )
    beside: tuple[WrittenRule, ...] = Field(
        (), validation_alias=AliasPath("affinity", "podAffinity", REQUIRED)
    )
    apart: tuple[WrittenRule, ...] = Field(
        (), validation_alias=AliasPath("affinity", "podAntiAffinity", REQUIRED)
    )
    topology_spread_constraints: tuple[WrittenRule, ...] = ()
    tolerations: tuple[_Toleration, ...] = ()

    def value(self) -> Needs:
        affinities: list[Affinity] = []
        if self.node_selector:
            affinities.append((equalities(self.node_selector),))
        if self.affinity:
            affinities.append(self.affinity.value())
        tolerations = tuple(Toleration(t.key, t.operator, t.value, t.effect) for t in self.tolerations)
        everything = (*self.containers, *self.init_containers, self)
        return Needs(
            affinities=tuple(affinities),
            tolerations=tolerations,
            requests=tuple(sorted(self._effective_requests().items())),
            overhead=tuple(sorted(amounts(self.overhead).items())),
            runtime_class=self.runtime_class_name,
            host_ports=self._host_ports(),
            rules=self._rules(),
            tiny_memory=tuple(tiny for each in everything for tiny in each.tiny_memory()),
            by_container=self._by_container(),
        )

    def _by_container(self) -> tuple[ContainerRequests, ...]:
        def requests(owner: _Resources) -> tuple[tuple[str, int], ...]:
            return tuple((name, amount) for name, amount in amounts(owner.requests).items() if amount)

        found = [ContainerRequests("container", each.name, requests(each)) for each in self.containers]
        for each in self.init_containers:
            is_sidecar = each.restart_policy == "Always"
            found += [
                ContainerRequests("sidecar" if is_sidecar else "init container", each.name, requests(each))
            ]
        found = [each for each in (*found, ContainerRequests("pod", "", requests(self))) if each.requests]
        return () if [each.kind for each in found] == ["container"] else tuple(found)

    def _host_ports(self) -> tuple[HostPort, ...]:
        lasting = (*self.containers, *(c for c in self.init_containers if c.restart_policy == "Always"))
        ports = (port for container in lasting for port in container.ports or () if port.host_port)
        return tuple(port.value() for port in ports)

    def _rules(self) -> tuple[PodRule, ...]:
        spreads = (r for r in self.topology_spread_constraints if r.when_unsatisfiable == "DoNotSchedule")
        return (
            *(rule.value("affinity") for rule in self.beside),
            *(rule.value("anti_affinity") for rule in self.apart),
            *(rule.value("spread") for rule in spreads),
        )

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


AS_NEEDS, AS_TOLERATION = ReadAs(_Needs), ReadAs(_Toleration)
