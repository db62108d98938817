"""NodeAffinity: a node must match the pod's nodeSelector and its required node affinity."""

import re
from collections.abc import Iterator
from itertools import chain, islice, product
from typing import NamedTuple

from exporter.model import causes
from exporter.model.changes import UpdateNodes
from exporter.model.labels import RENAMED_LABELS, Intent, intent, names_its_nodes
from exporter.model.node_pools import NODE_POOL, NodePool
from exporter.model.nodes import Node, NodeSet
from exporter.model.parse_needs import needs_in
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement, Term, requirements_in
from exporter.model.spelling import is_typo, meant_by
from exporter.model.text import some_of
from exporter.rules.framework import edits
from exporter.rules.framework.addons import why_unlabelled
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import MOST_NAMED, CureContext
from exporter.rules.framework.diagnosis import Step
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.kubectl import kubectl
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pool_evidence import SelectorEvidence
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.shared_cures import dropping, repairing
from exporter.rules.framework.wording import Stage, worded_as

_MOST_ALTERNATIVES, _MOST_REQUIREMENTS = 16, 32
_MOST_TYPOS, _MOST_COMPARED_VALUES = 6, 4
"""Comparing spellings is the costliest work that a pod's spec can cause."""
_LABEL = re.compile(r"\w[\w./-]*=(?:[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?)?", re.ASCII)
_MACHINE_TYPE = re.compile(r".*(?:instance|machine|sku)-(?:type|family|size|name|category)")
_WHAT_AN_IMAGE_IS_BUILT_FOR = ("kubernetes.io/arch", "kubernetes.io/os")


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    index, affinities = infos.index, pod.needs.affinities
    if not affinities:
        return None
    if selected := nodes & index.matching(affinities):
        return Status(selected)

    alternatives = islice(product(*(filter(None, terms) for terms in affinities)), _MOST_ALTERNATIVES)
    ways = [list(chain(*terms))[:_MOST_REQUIREMENTS] for terms in alternatives]
    unmet = (each for each in dict.fromkeys(chain(*ways)) if not index.meeting(each))
    typos = {each: meant for each in islice(unmet, _MOST_TYPOS) if (meant := _meant(each, index))}
    attempts = [_attempt(requirements, typos, index, nodes) for requirements in ways]
    best = min(attempts, key=lambda a: (len(a.missed), not any(a.missed.values())), default=None)
    if best is None or not best.missed:
        return Status(0, (Blocker(causes.NO_MATCHING_NODE, UnmetRequirement(None)),))

    closest, fallback = _closest(best, pod, index)
    blockers = (
        Blocker(
            causes.NO_MATCHING_NODE,
            UnmetRequirement(missed, closest or best.nodes, best.met, bool(index.meeting(missed)), meant),
            missed.key,
        )
        for missed, meant in best.missed.items()
    )
    return Status(closest, tuple(sorted(blockers, key=_met_elsewhere)), fallback)


class UnmetRequirement(SelectorEvidence, frozen=True):
    requirement: Requirement | None
    """`None` for a node affinity that has no requirement, and so matches no node."""
    nodes: NodeSet = 0
    beside: Term = ()
    """The pod's other requirements, which `nodes` do meet."""
    met_elsewhere: bool = False
    meant: Requirement | None = None
    """The corrected requirement, if this one looks like a typo."""

    @property
    def is_typo(self) -> bool:
        return self.meant is not None

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        wanted, nodes, beside = self.requirement, self.nodes, self.beside
        if wanted is None:
            text = "No node meets its required node affinity."
            return Description(text, "Give the affinity a term that some node meets.")
        if intent(wanted) is Intent.HOST and not self.met_elsewhere:
            return (
                _misnamed_host(wanted, self.meant, pending) if self.meant else _missing_host(wanted, pending)
            )

        written, source = pending.requirement(wanted), _source(wanted, pending)
        instead, others = _instead(self.meant or wanted, nodes, pending), pending.term(beside)
        drop = f"Change or drop the requirement of {written}"
        if any(intent(each) is Intent.HOST for each in beside):
            text = f"{pending.its_nodes(nodes, 'lacks', 'lack')} {written}. It has {instead}. {source}"
            step = f"Label {pending.names(nodes)} with {written}, or remove that requirement."
        elif self.meant:
            meant = pending.requirement(self.meant)
            text = f"No node has {written}. {pending.nearest(nodes, 'has', 'have')} {instead}. {source}"
            step = f"Correct {written} to {meant}, if those are the nodes that it means."
        elif self.met_elsewhere and (rival := pending.term(e for e in beside if e.key == wanted.key)):
            text = f"It asks for both {rival} and {written}, which no node meets."
            step = "Drop one of the two."
        elif self.met_elsewhere and beside:
            text = (
                f"No node with {others} has {written}, though other nodes do. "
                f"Those with {others} have {instead}. {source}"
            )
            step = f"{drop}, or add nodes with both that and {others}."
        else:
            nearest = f"Those with {others}" if beside else "The nodes"
            is_pool = intent(wanted, pending.index.conventions.pool_label) is Intent.POOL
            text = f"No node has {written}. {nearest} have {instead}. {source}"
            step = (
                f"{drop}, or {'bring up that pool' if is_pool else 'label the nodes that it is meant for'}."
            )
        behind = (
            _renamed(wanted, pending)
            or _no_such_pool(wanted, pending)
            or why_unlabelled(wanted.key, nodes, pending)
        )
        return Description(text, step).with_cause(behind)

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        wanted, meant = self.requirement, self.meant
        if wanted is None:
            return
        written, kind = ctx.pending.requirement(wanted), intent(wanted, ctx.index.conventions.pool_label)
        typo = meant is not None and (kind is Intent.HOST or _is_surely_a_typo(wanted, meant))
        if not meant and kind is not Intent.HOST and wanted.operator == "In":
            # Such as spot-v1 where the pod selects spot-v2: no typo, but the only value that the nodes have.
            others = ctx.index.values_on(wanted.key, self.nodes)
            meant = wanted._replace(values=tuple(others)) if len(others) == 1 else None
        built_for = wanted.key.endswith(_WHAT_AN_IMAGE_IS_BUILT_FOR) and not typo
        if meant and not built_for:
            yield _pointing(wanted, meant, Harm.CORRECTION if typo else Harm.ADAPTATION, ctx)
        if not typo and kind is not Intent.HOST:
            singled_out = ctx.pending.pinned or any(intent(each) is not Intent.BROAD for each in self.beside)
            if kind is Intent.TRAIT and (singled_out or ctx.has_work_to_keep):
                yield from _labelling(wanted, self.nodes, ctx)
            harm = Harm.CAPACITY if ctx.platform_is_responsible or built_for else Harm.DISRUPTION
            also = f" and {ctx.pending.term(self.beside)}" if self.beside else ""
            if not ctx.pending.pinned:
                yield ctx.by_hand(harm, f"Provide nodes with {written}{also}", cost="More nodes to pay for.")
        yield from repairing(why_unlabelled(wanted.key, self.nodes, ctx.pending), ctx)
        yield dropping([wanted], ctx)


class _Attempt(NamedTuple):
    """How close the nodes come to one choice among the pod's alternative terms."""

    nodes: NodeSet
    met: tuple[Requirement, ...]
    missed: dict[Requirement, Requirement | None]
    """Each unmet requirement, with its correction if it looks like a typo."""


def _attempt(
    requirements: list[Requirement], typos: dict[Requirement, Requirement], index: NodeIndex, nodes: NodeSet
) -> _Attempt:
    """Applies the requirements, strongest `Intent` first, and skips any that would leave no node."""
    ordered = sorted(dict.fromkeys(requirements), key=lambda each: intent(each, index.conventions.pool_label))
    meeting = {each: index.meeting(typos.get(each, each)) for each in ordered}
    for each in ordered:
        if intent(each) is Intent.HOST:
            nodes = nodes & meeting[each] or nodes
    nodes = _missing_at_most_one(nodes, [each for each in meeting.values() if each]) or nodes

    met, missed = [], {}
    for each in ordered:
        holds = nodes & meeting[each]
        nodes = holds or nodes
        if holds and each not in typos:
            met.append(each)
        else:
            missed[each] = typos[each] if holds else None
    return _Attempt(nodes, tuple(met), missed)


def _missing_at_most_one(nodes: NodeSet, wanted: list[NodeSet]) -> NodeSet:
    missing_none = at_most_one = nodes
    for meeting in wanted:
        at_most_one = at_most_one & meeting | missing_none
        missing_none &= meeting
    return at_most_one


def _key_meant_by(key: str, index: NodeIndex) -> str:
    """Keys that share a long prefix all look alike, so the names after the slash must be alike too."""
    meant = meant_by(key, index.label_keys()) or ""
    name, other = key.rpartition("/")[2], meant.rpartition("/")[2]
    return meant if is_typo(name, other) or meant_by(name, (other,)) else ""


def _meant(requirement: Requirement, index: NodeIndex) -> Requirement | None:
    """Corrects a typo in the key or the value of a requirement that no node meets."""
    if intent(requirement) is Intent.HOST:
        return _same_host(requirement, index)
    if values := index.label_values(requirement.key):
        meant = (meant_by(written, values) for written in requirement.values[:_MOST_COMPARED_VALUES])
        corrected = requirement._replace(values=tuple(filter(None, meant)))
    else:
        corrected = requirement._replace(key=_key_meant_by(requirement.key, index))
    return corrected if requirement.operator in {"In", "Exists"} and index.meeting(corrected) else None


def _same_host(wanted: Requirement, index: NodeIndex) -> Requirement | None:
    """A node's hostname label need not be its name: either may have a domain, or capital letters."""
    if wanted.is_field or len(wanted.values) != 1:
        return None
    written, labels = f"{wanted.values[0].lower()}.", index.label_values(wanted.key)
    alike = index.values_on(wanted.key, index.named(wanted.values[0])) or {
        each
        for each in labels
        if written.startswith(dotted := f"{each.lower()}.") or dotted.startswith(written)
    }
    return wanted._replace(values=tuple(alike)) if len(alike) == 1 else None


def _closest(attempt: _Attempt, pod: PodInfo, index: NodeIndex) -> tuple[NodeSet, bool]:
    """The nodes for the later filters, and `Status.fallback`."""
    pool_label = index.conventions.pool_label
    absent = {intent(each, pool_label) for each, meant in attempt.missed.items() if not meant}
    if Intent.HOST in absent:
        return 0, False
    singled_out = any(attempt.missed.values()) or any(intent(e) is not Intent.BROAD for e in attempt.met)
    if singled_out or names_its_nodes(pod.volume_affinities):
        return attempt.nodes, False
    return attempt.nodes & ~index.tainted(pod.needs.tolerations).system, Intent.POOL in absent


def _met_elsewhere(blocker: Blocker) -> bool:
    return isinstance(blocker.evidence, UnmetRequirement) and blocker.evidence.met_elsewhere


def _missing_host(wanted: Requirement, pending: PendingPod) -> Description:
    names = some_of(wanted.values)
    by = "" if wanted.is_field else f" by {wanted.key}"
    text = f"{pending.pin()} {names}{by}, and there is no such node."
    if pending.in_daemon_set and wanted.is_field:
        return Description(
            text, "Delete the pod, if its DaemonSet does not: it was made for that node alone."
        )
    return Description(text, f"Name a node that exists, drop the pin, or bring {names} back.")


def _misnamed_host(wanted: Requirement, meant: Requirement, pending: PendingPod) -> Description:
    written, has = pending.requirement(wanted), pending.requirement(meant)
    return Description(
        f"No node has {written}. The node {pending.names(pending.index.meeting(meant))} has {has}.",
        f"Correct {written} to {has}.",
    )


def _instead(wanted: Requirement, nodes: NodeSet, pending: PendingPod) -> str:
    key = wanted.key
    if wanted.is_field:
        return "other names"
    values = pending.index.values_on(key, nodes)
    return f"{key}={pending.values(key, values)}" if values else f"no label {key}"


def _renamed(wanted: Requirement, pending: PendingPod) -> Description | None:
    index, new = pending.index, RENAMED_LABELS.get(wanted.key, "")
    having = index.meeting(Requirement(new, "Exists"))
    if not having or index.label_values(wanted.key):
        return None
    return Description(f"That key has given way to {new}, which is on {pending.names(having)}.", "")


def _no_such_pool(wanted: Requirement, pending: PendingPod) -> Description | None:
    pools = pending.cluster.all(NodePool)
    if wanted[:2] != (NODE_POOL, "In") or not pools or pools.keys() & wanted.values:
        return None
    return Description(f"Nor is there a NodePool of that name: Karpenter has {some_of(pools)}.", "")


def _source(wanted: Requirement, pending: PendingPod) -> str:
    """Where the requirement may come from: admission adds to a nodeSelector, and leaves no mark."""
    if template := pending.details.template:
        is_own = wanted.is_field or wanted in requirements_in(needs_in(template.spec).affinities)
        return "" if is_own else f"Its template does not ask for that: {_added_by(wanted, pending)}."
    if wanted.operator != "In" or len(wanted.values) != 1:
        return ""
    if runtime_class := pending.needs.runtime_class:
        return f"If its template does not ask for that, the RuntimeClass {runtime_class} adds it."
    if pending.in_daemon_set:
        return (
            "A DaemonSet picks only nodes that match its own template, so admission has added this: see the "
            "namespace's annotation scheduler.alpha.kubernetes.io/node-selector."
        )
    return ""


def _added_by(wanted: Requirement, pending: PendingPod) -> str:
    policies, name = pending.details.policies, pending.needs.runtime_class
    if name in policies.runtime_classes and wanted.key in policies.runtime_classes[name].node_selector:
        return f"the RuntimeClass {name} adds it"
    if annotations := [key for key in policies.namespace.annotations if key.endswith("node-selector")]:
        return f"see its namespace's annotation {some_of(annotations)}"
    if name and "runtimeclasses" in policies.unread:
        return f"the RuntimeClass {name} may add it"
    return f"{pending.mutating_webhooks() or 'admission'} adds it"


def _is_surely_a_typo(wanted: Requirement, meant: Requirement) -> bool:
    """A near miss in a key is a typo. One in a value may well name a pool that has no nodes now."""
    if _MACHINE_TYPE.fullmatch(wanted.key) and wanted.key == meant.key:
        return False  # One letter tells m6i from m6g.
    return wanted.key != meant.key or any(is_typo(a, b) for a in wanted.values for b in meant.values)


def _pointing(wanted: Requirement, other: Requirement, harm: Harm, ctx: CureContext) -> Cure:
    verb = "Correct" if harm is Harm.CORRECTION else "Change"
    secret = any(value and ctx.index.is_taint(other.key, value) for value in other.values)
    return ctx.cure(
        "point",
        harm,
        f"{verb} {ctx.pending.requirement(wanted)} to {ctx.pending.requirement(other)}",
        edit(edits.change_requirement, wanted, other)._replace(showable=not secret),
        detail=f"`kubectl get nodes -L {other.key}` shows the value." if secret else "",
        cost="" if harm is Harm.CORRECTION else "Those nodes are not the ones that it asked for.",
    )


def _labelling(wanted: Requirement, nodes: NodeSet, ctx: CureContext) -> Iterator[Cure]:
    """Labels only nodes that lack the key, because other pods may select the value that a node has."""
    for other in ctx.all_like(UnmetRequirement(wanted)):
        nodes |= other.nodes if other.requirement == wanted else 0
    names = tuple(node.name for node in ctx.existing(nodes) if wanted.key not in node.labels)
    value = wanted.values[0] if wanted.values else ""
    label = f"{wanted.key}={value}"
    usable = wanted.operator in {"In", "Exists"} and _LABEL.fullmatch(label)

    def labelled(node: Node) -> Node:
        return node._replace(labels={**node.labels, wanted.key: value})

    if usable and 0 < len(names) <= MOST_NAMED and not (value and ctx.index.is_taint(wanted.key, value)):
        yield ctx.cure(
            "label",
            Harm.ADAPTATION,
            f"Label {some_of(names, 4)} with {label}",
            UpdateNodes(names, labelled),
            command=kubectl("", "label", "nodes", *names, label),
            detail="Their replacements will need the label too.",
            cost=f"Every pod that selects {label} may then go there: do it only if it is true of them.",
        )


RULE = Rule(
    Phase.NODES,
    filter_nodes,
    causes.NO_MATCHING_NODE,
    Step.SELECTOR,
    passed="match the selector",
    wordings=[
        *worded_as(
            Stage.PINNED,
            causes.NO_MATCHING_NODE,
            r"didnt satisfy plugin",
            r"node is filtered out by the prefilter result",
            r"didnt match the requested (?:hostname|node name)",
            r"nodeinfo not found for node name",
        ),
        *worded_as(
            Stage.SELECTOR,
            causes.NO_MATCHING_NODE,
            r"didnt match (?:node selector|pods node affinity)",
            r"pod affinity terms conflict",  # Despite the words, these are terms of node affinity.
        ),
        *worded_as(
            Stage.PROFILE_AFFINITY,
            causes.NO_MATCHING_NODE,
            r"didnt match scheduler-enforced node affinity",
            r"didnt have the requested labels",
        ),
    ],
)
