"""What a pod prefers of a node. That never keeps it from one, but decides who gets the last room."""

from functools import lru_cache

from pydantic import AliasPath, Field

from exporter.model.api import ApiModel, NodeSelectorTerm, ReadAs
from exporter.model.needs import NO_PREFERENCES, Preferences, WeightedRule
from exporter.model.parse_needs import PREFERRED, WrittenRule


@lru_cache(maxsize=64)
def preferences_in(spec: bytes) -> Preferences:
    has_any = PREFERRED.encode() in spec or b"ScheduleAnyway" in spec
    return _Preferences.model_validate_json(spec).value() if has_any else NO_PREFERENCES


class _NodeTerm(ApiModel):
    weight: int = 0
    preference: NodeSelectorTerm = NodeSelectorTerm()


class _PodTerm(ApiModel):
    weight: int = 0
    pod_affinity_term: WrittenRule = WrittenRule()


class _Preferences(ApiModel):
    nodes: tuple[_NodeTerm, ...] = Field(
        (), validation_alias=AliasPath("affinity", "nodeAffinity", PREFERRED)
    )
    beside: tuple[_PodTerm, ...] = Field((), validation_alias=AliasPath("affinity", "podAffinity", PREFERRED))
    apart: tuple[_PodTerm, ...] = Field(
        (), validation_alias=AliasPath("affinity", "podAntiAffinity", PREFERRED)
    )
    topology_spread_constraints: tuple[WrittenRule, ...] = ()

    def value(self) -> Preferences:
        beside = (WeightedRule(t.weight, t.pod_affinity_term.value("affinity")) for t in self.beside)
        apart = (WeightedRule(-t.weight, t.pod_affinity_term.value("anti_affinity")) for t in self.apart)
        spreads = (r for r in self.topology_spread_constraints if r.when_unsatisfiable == "ScheduleAnyway")
        return Preferences(
            nodes=tuple((term.weight, term.preference.value()) for term in self.nodes),
            pods=(*beside, *apart),
            spread=tuple(rule.value("spread") for rule in spreads),
        )


AS_PREFERENCES = ReadAs(_Preferences)
