"""TaintToleration: the pod must tolerate a node's taints. Lifecycle taints are in `node_unschedulable`."""

import json
from collections.abc import Iterator

from exporter.model import causes
from exporter.model.labels import selects_specific_nodes
from exporter.model.nodes import NodeSet
from exporter.model.pod_spec import Spec
from exporter.model.pods import PodInfo
from exporter.model.selectors import requirements_in
from exporter.model.spelling import is_typo
from exporter.model.taints import CONTROL_PLANE_TAINTS, SYSTEM_TAINTS, tolerates
from exporter.model.text import some_of
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.diagnosis import Step
from exporter.rules.framework.evidence import Blocker, Description, NodeEvidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.other_nodes import why_not_on
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pod_edits import tolerate
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.wording import NAME, Stage, worded_as

_MOST_COMPARED = 50


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status:
    tainted = infos.index.tainted(pod.needs.tolerations)
    if tolerated := nodes & ~tainted.reserved:
        return Status(tolerated)

    large_enough = infos.index.holding_all(pod.needs.requests)

    def distance(keys: tuple[str, ...]) -> tuple[bool, bool, bool, int, int, tuple[str, ...]]:
        """Lowest for the group of tainted nodes that the pod is most likely meant for."""
        group = nodes & tainted.by_keys[keys]
        fitting = group & large_enough
        in_service = (fitting or group) & ~tainted.out_of_service
        is_system = not SYSTEM_TAINTS.isdisjoint(keys)
        return is_system, not fitting, not in_service, len(keys), -group.bit_count(), keys

    keys = min((keys for keys, group in tainted.by_keys.items() if nodes & group), key=distance)
    closest = nodes & tainted.by_keys[keys]
    detail = min(keys, key=SYSTEM_TAINTS.__contains__)
    if SYSTEM_TAINTS.isdisjoint(keys) or pod.pinned or selects_specific_nodes(pod.needs.affinities):
        evidence = Untolerated(keys, closest, unwanted=False)
        return Status(closest, (Blocker(causes.UNTOLERATED, evidence, detail),))
    # The workers are missing, and nothing is known of what they would be like.
    evidence = Untolerated(keys, closest, unwanted=True)
    blocker = Blocker(causes.UNTOLERATED, evidence, detail, more_nodes_help="maybe", responsible="platform")
    return Status(0, (blocker,))


class Untolerated(NodeEvidence, frozen=True):
    keys: tuple[str, ...]
    nodes: NodeSet
    unwanted: bool
    """These are system nodes, such as the control plane's, and the pod does not select them."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        keys, nodes = self.keys, self.nodes
        taints = f"the {'taint' if len(keys) == 1 else 'taints'} {some_of(keys, most=20)}"
        if self.unwanted:
            return self._only_system_nodes(taints, pending)
        subject = pending.its_nodes(nodes, "has", "have")
        if not pending.pinned and nodes != pending.diagnosis.funnel.candidates:
            subject = pending.nearest(nodes, "has", "have")
        tolerations = ", ".join(f"{{key: {json.dumps(key)}, operator: Exists}}" for key in keys[:20])
        untainted = pending.index.all & ~pending.index.tainted(pending.needs.tolerations).reserved
        elsewhere = why_not_on(untainted, ("has no such taint", "have no such taint"), pending)
        behind = " ".join(dict.fromkeys([*_near_misses(keys, nodes, pending), elsewhere]))
        return Description(
            f"{subject} {taints}, which it does not tolerate. {behind}",
            f"It needs tolerations: [{tolerations}], if it belongs there.",
        )

    def _only_system_nodes(self, taints: str, pending: PendingPod) -> Description:
        names, step = pending.names(self.nodes), "Find out why there are no workers for it, and add some."
        text = f"Only system nodes ({names}) are there for it, with {taints}, which it does not tolerate."
        if near := " ".join(dict.fromkeys(_near_misses(self.keys, self.nodes, pending))):
            return Description(f"{text} {near}", step)
        if pending.index.all.bit_count() == 1:
            text += " The cluster has no other node."
        return Description(text, step)

    def _past_the_guard(self, pending: PendingPod) -> str:
        """Only a person may decide this, so it is words."""
        guard = f"{some_of(self.keys)}, which guards the system's own pods"
        if any(_near_misses(self.keys, self.nodes, pending)):
            return f"Or, if it is meant for {pending.names(self.nodes)}, correct its toleration to {guard}."
        if pending.index.all.bit_count() == 1:
            return f"Or, if the cluster is meant to have one node, remove the taint {guard}."
        return ""

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        keys, nodes = self.keys, self.nodes
        selected_keys = {requirement.key for requirement in requirements_in(ctx.pod.needs.affinities)}
        invited = ctx.pending.pinned or CONTROL_PLANE_TAINTS & selected_keys
        must_keep_off = self.unwanted or (CONTROL_PLANE_TAINTS.intersection(keys) and not invited)
        guarded = map(ctx.has_guarding_taint, ctx.existing(nodes))
        if must_keep_off or (not ctx.pending.pinned and any(guarded)):
            detail = self._past_the_guard(ctx.pending) if self.unwanted else ""
            yield ctx.by_hand(
                Harm.CAPACITY, "Add worker nodes that suit it", detail=detail, cost="More nodes to pay for."
            )
        if must_keep_off:
            return
        taints = (taint for node in ctx.index.members(nodes) for taint in node.taints)
        present = sorted({(taint.key, taint.effect) for taint in taints if taint.key in keys})
        tolerations = [{"key": key, "operator": "Exists", "effect": effect} for key, effect in present]
        selected = ctx.existing(nodes | ctx.index.matching(ctx.pod.needs.affinities))
        holders = {taint[:2]: node.name for node in selected for taint in node.taints if taint.key in keys}
        several = ", for all of its purposes" if len(holders) > len(keys) else ""
        if several:
            yield from _corrected_tolerations(holders, ctx)
        yield ctx.cure(
            "tolerate",
            Harm.SETTING,
            f"Tolerate the {'taint' if len(keys) == 1 else 'taints'} {some_of(keys)}",
            edit(tolerate, tolerations),
            cost=f"It may then run on every node that {some_of(keys)} reserves{several}: "
            "check that it belongs there.",
        )


def _near_misses(keys: tuple[str, ...], nodes: NodeSet, pending: PendingPod) -> Iterator[str]:
    """The tolerations that seem meant for these taints, and what keeps each from matching."""
    tolerations = pending.needs.tolerations[:_MOST_COMPARED]
    for taint in pending.index.first(nodes).taints:
        if taint.key not in keys or any(tolerates(each, taint) for each in pending.needs.tolerations):
            continue
        for own in tolerations:
            if own.key == taint.key and own.effect not in {"", taint.effect}:
                yield f"Its toleration of {own.key} has the effect {own.effect}, not {taint.effect}."
            elif own.key == taint.key and not own.value:
                yield f"Its toleration of {own.key} has neither the taint's value nor operator: Exists."
            elif own.key == taint.key:
                yield f"Its toleration of {own.key} has another value."
            elif {own.key, taint.key} <= CONTROL_PLANE_TAINTS or (own.key and is_typo(own.key, taint.key)):
                yield f"It tolerates {own.key}, which is another key."


def _corrected_tolerations(holders: dict[tuple[str, str], str], ctx: CureContext) -> Iterator[Cure]:
    """`holders` names a node for each taint's key and value. A cure shows the node, never the value."""
    for own in ctx.pod.needs.tolerations:
        for (key, value), node in holders.items():
            if own.key == key and own.value and is_typo(own.value, value):
                yield ctx.cure(
                    "toleration's value",
                    Harm.CORRECTION,
                    f"Correct the value in its toleration of {key} to that of {node}",
                    edit(_change_toleration, key, own.value, value)._replace(showable=False),
                    detail=f"`kubectl describe node {node}` shows it.",
                )


def _change_toleration(key: str, old: str, new: str, spec: Spec) -> None:
    for toleration in spec.get("tolerations") or ():
        if (toleration.get("key"), toleration.get("value")) == (key, old):
            toleration["value"] = new


RULE = Rule(
    Phase.NODES,
    filter_nodes,
    causes.UNTOLERATED,
    Step.TOLERATED,
    passed="tolerated",
    wordings=worded_as(
        Stage.TAINT, causes.UNTOLERATED, rf"had (?:untolerated )?taint(?: ?\{{ ?({NAME}) ?[:}}])?"
    ),
)
