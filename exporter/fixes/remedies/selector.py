"""Requirements that no node meets, or that lead away from the pod's volumes."""

import re
from collections.abc import Iterator

from exporter.diagnosis.evidence import TopologyLabelMissing, UnmetRequirement, VolumesOutOfReach
from exporter.fixes.remedies.context import Context, edit
from exporter.fixes.remedies.nodes import MOST_NAMED
from exporter.fixes.remedies.rules import preferring
from exporter.model.changes import UpdateNodes
from exporter.model.labels import Intent, intent
from exporter.model.nodes import Node, NodeSet
from exporter.model.selectors import Requirement, requirements_in
from exporter.model.spelling import is_typo, meant_by
from exporter.model.text import some_of
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.kubectl import kubectl

_LABEL = re.compile(r"\w[\w./-]*=(?:[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?)?", re.ASCII)
_MACHINE_TYPE = re.compile(r".*(?:instance|machine|sku)-(?:type|family|size|name|category)")
_WHAT_AN_IMAGE_IS_BUILT_FOR = ("kubernetes.io/arch", "kubernetes.io/os")


def unmet_requirement(evidence: UnmetRequirement, at: Context) -> Iterator[Cure]:
    wanted, nodes, beside, _, meant = evidence
    if wanted is None:
        return
    written, kind = at.scene.requirement(wanted), intent(wanted, at.index.conventions.pool_label)
    typo = meant is not None and _is_surely(wanted, meant)
    if not meant and kind is not Intent.HOST and wanted.operator == "In":
        # Such as spot-v1 where it asks for spot-v2: another thing, but the only one of its kind.
        others = at.index.values_on(wanted.key, nodes)
        meant = wanted._replace(values=tuple(others)) if len(others) == 1 else None
    built_for = wanted.key.endswith(_WHAT_AN_IMAGE_IS_BUILT_FOR) and not typo
    if meant and not built_for:
        yield _pointing(wanted, meant, Harm.CORRECTION if typo else Harm.ADAPTATION, at)
    if not typo and kind is not Intent.HOST:
        singled_out = at.scene.pinned or any(intent(each) is not Intent.BROAD for each in beside)
        may_label = kind is Intent.TRAIT and (singled_out or at.subject.has_work_to_keep)
        yield from _labelling(wanted, nodes, at) if may_label else ()
        harm = Harm.CAPACITY if at.is_platforms or built_for else Harm.DISRUPTION
        also = f" and {at.scene.term(beside)}" if beside else ""
        if not at.scene.pinned:
            yield at.by_hand(harm, f"Provide nodes with {written}{also}", cost="More nodes to pay for.")
    yield dropping([wanted], at)


def _is_surely(wanted: Requirement, meant: Requirement) -> bool:
    """A key that is nearly another's is a slip. A value may well be that of a pool that has no nodes now."""
    if _MACHINE_TYPE.fullmatch(wanted.key) and wanted.key == meant.key:
        return False  # One letter tells m6i from m6g.
    return wanted.key != meant.key or any(is_typo(a, b) for a in wanted.values for b in meant.values)


def _pointing(wanted: Requirement, other: Requirement, harm: Harm, at: Context) -> Cure:
    verb = "Correct" if harm is Harm.CORRECTION else "Change"
    secret = any(value and at.index.is_taint(other.key, value) for value in other.values)
    return at.cure(
        "point",
        harm,
        f"{verb} {at.scene.requirement(wanted)} to {at.scene.requirement(other)}",
        edit(edits.change_requirement, wanted, other)._replace(showable=not secret),
        detail=f"`kubectl get nodes -L {other.key}` shows the value." if secret else "",
        cost="" if harm is Harm.CORRECTION else "Those nodes are not the ones that it asked for.",
    )


def _labelling(wanted: Requirement, nodes: NodeSet, at: Context) -> Iterator[Cure]:
    """Never in place of another value, which other pods may select."""
    for _, other in at.kin():
        nodes |= other.nodes if other.requirement == wanted else 0
    names = tuple(node.name for node in at.real(nodes) if wanted.key not in node.labels)
    value = wanted.values[0] if wanted.values else ""
    label = f"{wanted.key}={value}"
    usable = wanted.operator in {"In", "Exists"} and _LABEL.fullmatch(label)

    def labelled(node: Node) -> Node:
        return node._replace(labels={**node.labels, wanted.key: value})

    if usable and 0 < len(names) <= MOST_NAMED and not (value and at.index.is_taint(wanted.key, value)):
        yield at.cure(
            "label",
            Harm.ADAPTATION,
            f"Label {some_of(names, 4)} with {label}",
            UpdateNodes(names, labelled),
            command=kubectl("", "label", "nodes", *names, label),
            detail="Their replacements will need the label too.",
            cost=f"Every pod that selects {label} may then go there: do it only if it is true of them.",
        )


def dropping(requirements: list[Requirement], at: Context) -> Cure:
    written = at.scene.term(requirements)
    excludes = any(each.operator in {"NotIn", "DoesNotExist"} for each in requirements)
    wider = "the nodes that this kept it from" if excludes else f"nodes without {written}"
    return at.cure(
        "drop requirement",
        Harm.WEAKENING,
        f"Drop its requirement of {written}",
        *(edit(edits.change_requirement, each, None) for each in requirements),
        cost=f"It may then run on {wider}.",
    )


def toward(nodes: NodeSet, at: Context) -> Iterator[Cure]:
    """Drops the requirements that keep it from those nodes."""
    own = dict.fromkeys(requirements_in(at.member.pod.needs.affinities))
    if nodes and (missed := [each for each in own if not nodes & at.index.meeting(each)]):
        yield dropping(missed, at)


def volumes_out_of_reach(evidence: VolumesOutOfReach, at: Context) -> Iterator[Cure]:
    reaching = at.index.matching(affinity for mount in evidence.mounts for affinity in mount.affinities)
    yield from toward(reaching, at)


def topology_label_missing(evidence: TopologyLabelMissing, at: Context) -> Iterator[Cure]:
    rule, key = evidence.rule, evidence.rule.topology_key
    similar = meant_by(key, at.index.label_keys())
    if similar and similar != key and at.index.values_on(similar, evidence.nodes):
        correction = edit(edits.change_rule, rule, {"topologyKey": similar})
        yield at.cure(
            "topology key", Harm.CORRECTION, f"Correct the topologyKey {key} to {similar}", correction
        )
    else:
        names = at.scene.names(evidence.nodes)
        yield at.by_hand(Harm.DISRUPTION, f"Label {names} with {key}, each with its own true value")
    yield preferring([rule], at)
