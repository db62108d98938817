"""The LimitRanger admission plugin."""

from collections.abc import Iterator, Sequence

from exporter.model.pod_spec import Spec, bounded_amounts, containers, resources
from exporter.model.policies import LimitRange
from exporter.model.quantities import Amounts, exact_quantity


def set_defaults(spec: Spec, limit_ranges: Sequence[LimitRange]) -> None:
    for each in (each for each in limit_ranges if each.type == "Container"):
        for written in (container["resources"] for container in containers(spec)):
            written["limits"] = {**each.default_limits, **written["limits"]}
            written["requests"] = {**each.default_requests, **written["requests"]}


def requests_above_limits(spec: Spec) -> Iterator[str]:
    """A default limit can make a pod invalid whose template is not."""
    for container in containers(spec):
        requests = resources(container, "requests")
        for name, limit in resources(container, "limits").items():
            if requests.get(name, 0) > limit:
                yield f"the {name} request of its container {container.get('name')} is above its limit"


def violations(spec: Spec, limit_ranges: Sequence[LimitRange]) -> Iterator[tuple[str, str]]:
    """Why the pod is refused, each time with the name of the LimitRange."""
    bounded = bounded_amounts(spec) if limit_ranges else {}
    for each in limit_ranges:
        for requests, limits in bounded.get(each.type, ()):
            yield from ((why, each.name) for why in _out_of_range(each, requests, limits))


def claim_violations(size: int, limit_ranges: Sequence[LimitRange]) -> Iterator[tuple[str, str]]:
    requested = {"storage": size}
    for each in (each for each in limit_ranges if each.type == "PersistentVolumeClaim"):
        yield from ((why, each.name) for why in _out_of_range(each, requested, requested))


def _out_of_range(bounds: LimitRange, requests: Amounts, limits: Amounts) -> Iterator[str]:
    whose = f"{bounds.name} has, for each {bounds.type},"
    for name, least in bounds.least.items():
        if min(requests.get(name, -1), limits.get(name, least)) < least:
            yield f"{whose} a minimum {name} of {exact_quantity(name, least)}"
    for name, most in bounds.most.items():
        if name not in limits or max(limits[name], requests.get(name, 0)) > most:
            yield f"{whose} a maximum {name} limit of {exact_quantity(name, most)}"
    for name, ratio in bounds.ratios.items():
        if not (requests.get(name) and limits.get(name)) or limits[name] * 1000 > ratio * requests[name]:
            yield f"{whose} a {name} limit of at most {ratio / 1000:g} times the request"
