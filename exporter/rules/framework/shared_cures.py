"""The cures that several rules suggest."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from exporter.model.labels import HOSTNAME
from exporter.model.needs import PodRule
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement, requirements_in
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import CureContext

_NAMES = {"affinity": "pod affinity", "anti_affinity": "anti-affinity", "spread": "spread constraint"}
COST_OF_PREFERRING = {
    "affinity": "It may then run away from the pods that it follows.",
    "anti_affinity": "It may then share a {} with the pods that it avoids, and fail with them.",
    "spread": "Its pods may then crowd into one {}.",
}


def dropping(requirements: list[Requirement], ctx: CureContext) -> Cure:
    written = ctx.pending.term(requirements)
    excludes = any(each.operator in {"NotIn", "DoesNotExist"} for each in requirements)
    wider = "the nodes that this kept it from" if excludes else f"nodes without {written}"
    return ctx.cure(
        "drop requirement",
        Harm.WEAKENING,
        f"Drop its requirement of {written}",
        *(edit(edits.change_requirement, each, None) for each in requirements),
        cost=f"It may then run on {wider}.",
    )


def toward(nodes: NodeSet, ctx: CureContext) -> Iterator[Cure]:
    """Drops the pod's node requirements that none of `nodes` meets."""
    own = dict.fromkeys(requirements_in(ctx.pod.needs.affinities))
    if nodes and (missed := [each for each in own if not nodes & ctx.index.meeting(each)]):
        yield dropping(missed, ctx)


def preferring(rules: Sequence[PodRule], ctx: CureContext) -> Cure:
    kind, key = rules[0].kind, rules[0].topology_key
    return ctx.cure(
        f"prefer {kind}",
        Harm.WEAKENING,
        f"Make its {_NAMES[kind]} by {key} a preference",
        *(edit(edits.make_preferred, rule) for rule in rules),
        cost=COST_OF_PREFERRING[kind].format(domain_name(key)),
    )


def domain_name(key: str) -> str:
    return "node" if key == HOSTNAME else key.rpartition("/")[2]


def by_node(
    pods: Iterable[PodInfo], place: Callable[[PodInfo], object] = lambda pod: pod.node
) -> list[list[PodInfo]]:
    """Groups the pods by node, or by another `place` such as a topology domain."""
    groups: dict[object, list[PodInfo]] = {}
    for pod in pods:
        groups.setdefault(place(pod), []).append(pod)
    return list(groups.values())
