"""Whether a ClusterQueue could give a Workload its flavors, if it and its cohort were empty."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from exporter.diagnosis.queues.kueue.cohorts import FlavorResource
from exporter.model.kueue import PodSet, ResourceFlavor, ResourceGroup
from exporter.model.needs import Needs
from exporter.model.quantities import total_of
from exporter.model.selectors import Requirement, matches
from exporter.model.taints import tolerates, whole_number


class Uncovered(NamedTuple):
    resource: str
    needed: int


class TooLarge(NamedTuple):
    flavor: str
    resource: str
    needed: int
    capacity: int


class Unsuitable(NamedTuple):
    flavor: str
    taint: str = ""
    """The key of one that the pods do not tolerate."""
    unmet: Requirement | None = None
    """Without this or `taint`, only Kueue's message says why."""


Misfit = Uncovered | TooLarge | Unsuitable


class Request(NamedTuple):
    """The least with which a pod set can start."""

    needs: Needs
    amounts: Mapping[str, int]
    refused: frozenset[str] = frozenset()
    """The flavors that Kueue has ruled out. It knows topologies too, and older releases are stricter."""


def request_of(pod_set: PodSet, groups: Sequence[ResourceGroup], pods: int) -> Request:
    if pod_set.counted is None:
        amounts = {name: amount * pods for name, amount in pod_set.needs.requests}
    else:
        amounts = {name: amount * pods // (pod_set.pods or 1) for name, amount in pod_set.counted}
    if any("pods" in group.resources for group in groups):
        amounts["pods"] = 1000 * pods
    return Request(pod_set.needs, {name: amount for name, amount in amounts.items() if amount > 0})


def unsuitable(name: str, flavor: ResourceFlavor | None, needs: Needs) -> Unsuitable | None:
    """Kueue matches only the labels that the flavor has, and leaves the others to the scheduler."""
    if flavor is None:
        return None
    for taint in flavor.taints:
        if not any(tolerates(each, taint) for each in (*needs.tolerations, *flavor.tolerations)):
            return Unsuitable(name, taint=taint.key)
    labels = dict(flavor.node_labels)
    for terms in needs.affinities:
        unmet = [next((each for each in term if _excludes(each, labels)), None) for term in terms]
        if unmet and all(unmet):
            return Unsuitable(name, unmet=unmet[0])
    return None


def _excludes(requirement: Requirement, labels: Mapping[str, str]) -> bool:
    key, operator, values, is_field = requirement
    if is_field or key not in labels:
        return False
    if operator not in {"Gt", "Lt"}:
        return not matches((requirement,), ((key, labels[key]),))
    value, bound = whole_number(labels[key]), whole_number(values[0]) if len(values) == 1 else None
    return value is None or bound is None or (value <= bound if operator == "Gt" else value >= bound)


def uncovered(requests: Sequence[Request], groups: Sequence[ResourceGroup]) -> list[Uncovered]:
    covered = {name for group in groups for name in group.resources}
    total = total_of(each.amounts.items() for each in requests)
    return [Uncovered(name, amount) for name, amount in sorted(total.items()) if name not in covered]


def misfits(
    requests: Sequence[Request],
    group: ResourceGroup,
    capacity: Mapping[FlavorResource, int],
    flavors: Mapping[str, ResourceFlavor],
) -> list[Misfit]:
    """What rules out each of the group's flavors for one pod set. Empty if there may be a way for them all.

    A pod set that has only one flavor left takes its share of that, which may leave none for another.
    """
    asking = [each for each in requests if not each.amounts.keys().isdisjoint(group.resources)]
    taken = Counter[FlavorResource]()

    def against(request: Request, name: str) -> Iterator[Misfit]:
        if (found := unsuitable(name, flavors.get(name), request.needs)) or name in request.refused:
            yield found or Unsuitable(name)
            return
        for resource in filter(request.amounts.__contains__, group.resources):
            needed, most = taken[name, resource] + request.amounts[resource], capacity.get((name, resource))
            if most is not None and needed > most:
                yield TooLarge(name, resource, needed, most)

    while group.flavors:
        for request in asking:
            reasons = {each.flavor: list(against(request, each.flavor)) for each in group.flavors}
            left = [name for name, found in reasons.items() if not found]
            if not left:
                return _with_the_others(reasons, [each for each in asking if each is not request])
            if len(left) == 1:
                taken.update({(left[0], name): amount for name, amount in request.amounts.items()})
                asking.remove(request)
                break
        else:
            break
    return []


def _with_the_others(reasons: Mapping[str, list[Misfit]], others: Sequence[Request]) -> list[Misfit]:
    """A group's only flavor must hold every pod set, so less than their sum would be no cure."""
    found = [each for listed in reasons.values() for each in listed]
    return [
        each._replace(needed=each.needed + sum(other.amounts.get(each.resource, 0) for other in others))
        if isinstance(each, TooLarge) and len(reasons) == 1
        else each
        for each in found
    ]
