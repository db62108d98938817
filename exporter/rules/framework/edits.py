"""Changes to a pod's spec. The patch is the difference that they make to a template."""

from collections.abc import Callable, Iterator, Mapping

from exporter.diagnosis.checks.devices import is_extended
from exporter.model.needs import HostPort, PodRule
from exporter.model.parse_needs import REQUIRED, rule_of
from exporter.model.pod_spec import Spec, containers
from exporter.model.selectors import Requirement

QuantityChange = Callable[[str, dict[str, str]], None]
"""Gets each container's name with its requests, and again with its limits."""

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_SECTIONS = {"affinity": "podAffinity", "anti_affinity": "podAntiAffinity"}


def set_fields(fields: Mapping[str, object], spec: Spec) -> None:
    """`None` removes one."""
    for name, value in fields.items():
        if value is None:
            spec.pop(name, None)
        else:
            spec[name] = value


def tolerate(tolerations: list[Spec], spec: Spec) -> None:
    present = spec.get("tolerations") or []
    spec["tolerations"] = [*present, *(each for each in tolerations if each not in present)]


def change_requirement(old: Requirement, new: Requirement | None, spec: Spec) -> None:
    selector = spec.get("nodeSelector") or {}
    if old.operator == "In" and (selector.get(old.key),) == old.values:
        del selector[old.key]
        selector.update({new.key: new.values[0]} if new else {})
    affinity = _within(spec, "affinity", "nodeAffinity")
    for term in _within(affinity, REQUIRED).get("nodeSelectorTerms") or ():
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
    for written in _written(rule, spec):
        set_fields(fields, written)


def select_by(rule: PodRule, key: str, value: str, spec: Spec) -> None:
    for selector in (_within(written, "labelSelector") for written in _written(rule, spec)):
        if key in _within(selector, "matchLabels"):
            selector["matchLabels"][key] = value
        for expression in selector.get("matchExpressions") or ():
            if (expression.get("key"), expression.get("operator")) == (key, "In"):
                expression["values"] = [value]


def select_renamed(key: str, old: str, new: str, spec: object) -> None:
    """In every label selector, wherever it stands."""
    if isinstance(spec, dict):
        if _within(spec, "matchLabels").get(key) == old:
            spec["matchLabels"][key] = new
        if spec.get("key") == key and spec.get("values"):
            spec["values"] = [new if each == old else each for each in spec["values"]]
    for inner in spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else ():
        select_renamed(key, old, new, inner)


def change_toleration(key: str, old: str, new: str, spec: Spec) -> None:
    for toleration in spec.get("tolerations") or ():
        if (toleration.get("key"), toleration.get("value")) == (key, old):
            toleration["value"] = new


def follow(labels: Mapping[str, str], topology_key: str, spec: Spec) -> None:
    term = {"labelSelector": {"matchLabels": dict(labels)}, "topologyKey": topology_key}
    spec.setdefault("affinity", {}).setdefault("podAffinity", {}).setdefault(REQUIRED, []).append(term)


def make_preferred(rule: PodRule, spec: Spec) -> None:
    for written in _written(rule, spec):
        if rule.kind != "spread":
            section = spec["affinity"][_SECTIONS[rule.kind]]
            section[_PREFERRED] = [
                *(section.get(_PREFERRED) or ()),
                {"weight": 100, "podAffinityTerm": written},
            ]
            section[REQUIRED].remove(written)
            set_fields({REQUIRED: section[REQUIRED] or None}, section)
        elif sum(each["topologyKey"] == rule.topology_key for each in spec["topologySpreadConstraints"]) > 1:
            spec["topologySpreadConstraints"].remove(written)  # A key may have only one of each kind.
        else:
            set_fields({"whenUnsatisfiable": "ScheduleAnyway", "minDomains": None}, written)


def _written(rule: PodRule, spec: Spec) -> list[Spec]:
    def as_authored(each: PodRule) -> tuple[object, ...]:
        filled_in = {*each.same_keys, *each.other_keys}
        selector = {requirement for requirement in each.selector or () if requirement.key not in filled_in}
        return each.topology_key, selector, each.namespaces, each.namespace_selector

    if rule.kind == "spread":
        constraints = spec.get("topologySpreadConstraints") or ()
        terms = [each for each in constraints if each.get("whenUnsatisfiable") == "DoNotSchedule"]
    else:
        terms = _within(spec, "affinity", _SECTIONS[rule.kind]).get(REQUIRED) or []
    return [term for term in terms if as_authored(rule_of(term, rule.kind)) == as_authored(rule)]


def set_requests(resource: str, by_container: Mapping[str, str], with_limits: bool, spec: Spec) -> None:
    """The name "" stands for the pod's own. Devices and huge pages must have a limit equal to the request."""
    exact = with_limits or is_extended(resource) or resource.startswith("hugepages-")
    for name, owner in _with_resources(spec):
        for kind in ("requests", "limits")[: 1 + exact] if name in by_container else ():
            owner.setdefault("resources", {}).setdefault(kind, {})[resource] = by_container[name]


def set_resources(by_container: Mapping[str, Mapping[tuple[str, str], str]], spec: Spec) -> None:
    """Each amount is under `requests` or `limits`, and a resource's name."""
    for container in containers(spec):
        for (kind, name), amount in by_container.get(container.get("name", ""), {}).items():
            container.setdefault("resources", {}).setdefault(kind, {})[name] = amount


def change_quantities(change: QuantityChange, spec: Spec) -> None:
    for name, owner in _with_resources(spec):
        for kind in ("requests", "limits"):
            change(name, _within(owner, "resources", kind))


def _with_resources(spec: Spec) -> Iterator[tuple[str, Spec]]:
    yield "", spec
    yield from ((each.get("name", ""), each) for each in containers(spec))


def move_port(old: HostPort, new: int | None, spec: Spec) -> None:
    """On the host's network, a container's port is the host's, whether or not the template says so."""
    fields = ("hostPort", "containerPort") if spec.get("hostNetwork") else ("hostPort",)
    for port in (port for container in containers(spec) for port in container.get("ports") or ()):
        if port.get("protocol", "TCP") == old.protocol:
            set_fields({name: new for name in fields if port.get(name) == old.number}, port)


def rename_claim(old: str, new: str, spec: Spec) -> None:
    for volume in spec.get("volumes") or ():
        if _within(volume, "persistentVolumeClaim").get("claimName") == old:
            volume["persistentVolumeClaim"]["claimName"] = new


def _within(spec: Spec, *path: str) -> Spec:
    for name in path:
        spec = spec.get(name) or {}
    return spec
