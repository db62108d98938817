"""Changes to a pod's spec that several rules suggest. A patch is the difference that they make."""

from collections.abc import Callable, Iterator, Mapping

from exporter.model.needs import PodRule
from exporter.model.parse_needs import PREFERRED, REQUIRED, rule_of
from exporter.model.pod_spec import Spec, containers
from exporter.model.selectors import Requirement

QuantityChange = Callable[[str, dict[str, str]], None]
"""Gets each container's name with its requests, and again with its limits."""

_SECTIONS = {"affinity": "podAffinity", "anti_affinity": "podAntiAffinity"}


def set_fields(fields: Mapping[str, object], spec: Spec) -> None:
    """A value of `None` removes the field."""
    for name, value in fields.items():
        if value is None:
            spec.pop(name, None)
        else:
            spec[name] = value


def change_requirement(old: Requirement, new: Requirement | None, spec: Spec) -> None:
    """Replaces or drops a requirement, in the nodeSelector and in the required node affinity."""
    selector = spec.get("nodeSelector") or {}
    if old.operator == "In" and (selector.get(old.key),) == old.values:
        del selector[old.key]
        selector.update({new.key: new.values[0]} if new else {})
    affinity = within(spec, "affinity", "nodeAffinity")
    for term in within(affinity, REQUIRED).get("nodeSelectorTerms") or ():
        expressions = term.get("matchFields" if old.is_field else "matchExpressions") or []
        for each in list(expressions):
            if (each.get("key"), each.get("operator"), tuple(each.get("values") or ())) != old[:3]:
                continue
            if new:
                each.update({"key": new.key, "values": list(new.values)} if new.values else {"key": new.key})
                continue
            expressions.remove(each)
            if not any(term.values()):  # An empty term would match no node, where every node is meant.
                affinity.pop(REQUIRED, None)


def change_rule(rule: PodRule, fields: Mapping[str, object], spec: Spec) -> None:
    for written in written_as(rule, spec):
        set_fields(fields, written)


def make_preferred(rule: PodRule, spec: Spec) -> None:
    for written in written_as(rule, spec):
        if rule.kind != "spread":
            section = spec["affinity"][_SECTIONS[rule.kind]]
            section[PREFERRED] = [
                *(section.get(PREFERRED) or ()),
                {"weight": 100, "podAffinityTerm": written},
            ]
            section[REQUIRED].remove(written)
            set_fields({REQUIRED: section[REQUIRED] or None}, section)
        elif sum(each["topologyKey"] == rule.topology_key for each in spec["topologySpreadConstraints"]) > 1:
            # The API allows one constraint for each pair of topologyKey and whenUnsatisfiable.
            spec["topologySpreadConstraints"].remove(written)
        else:
            set_fields({"whenUnsatisfiable": "ScheduleAnyway", "minDomains": None}, written)


def written_as(rule: PodRule, spec: Spec) -> list[Spec]:
    """The terms or constraints of `spec` that `rule` was parsed from."""

    def as_authored(each: PodRule) -> tuple[object, ...]:
        filled_in = {*each.same_keys, *each.other_keys}
        selector = {requirement for requirement in each.selector or () if requirement.key not in filled_in}
        return each.topology_key, selector, each.namespaces, each.namespace_selector

    if rule.kind == "spread":
        constraints = spec.get("topologySpreadConstraints") or ()
        terms = [each for each in constraints if each.get("whenUnsatisfiable") == "DoNotSchedule"]
    else:
        terms = within(spec, "affinity", _SECTIONS[rule.kind]).get(REQUIRED) or []
    return [term for term in terms if as_authored(rule_of(term, rule.kind)) == as_authored(rule)]


def change_quantities(change: QuantityChange, spec: Spec) -> None:
    for name, owner in with_resources(spec):
        for kind in ("requests", "limits"):
            change(name, within(owner, "resources", kind))


def with_resources(spec: Spec) -> Iterator[tuple[str, Spec]]:
    """All that can have `resources`, by name: the pod itself, whose name is empty, and its containers."""
    yield "", spec
    yield from ((each.get("name", ""), each) for each in containers(spec))


def within(spec: Spec, *path: str) -> Spec:
    for name in path:
        spec = spec.get(name) or {}
    return spec
