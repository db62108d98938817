"""Turns a message's clauses into blockers, the likeliest first."""

from collections.abc import Collection, Sequence

from exporter.diagnosis.messages.evidence import Reported
from exporter.diagnosis.messages.grammar import Clause, Verdict
from exporter.diagnosis.messages.wordings import BETWEEN_PODS
from exporter.model import causes
from exporter.model.causes import Finding
from exporter.model.nodes import NodeSet
from exporter.model.taints import CONTROL_PLANE_TAINTS, node_state
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker, resource_list
from exporter.rules.framework.wording import Stage

_RELATIVE_TO_OTHER_PODS = {Stage.SPREAD, *BETWEEN_PODS}


def reported(clauses: Sequence[Clause], nodes: NodeSet = 0, *, uncertain: bool = False) -> list[Blocker]:
    """The furthest filter first, except that a shortage outranks spread and inter-pod rules."""
    shortages = [clause for clause in clauses if clause.cause is causes.INSUFFICIENT]
    short_of = tuple(sorted({clause.detail for clause in shortages} - {""}))

    def weight(clause: Clause) -> tuple[bool, Stage, bool, bool, int]:
        return (
            not (shortages and clause.stage in _RELATIVE_TO_OTHER_PODS),
            Stage.INTER_POD if clause.stage in BETWEEN_PODS else clause.stage,
            clause.cause.reason == "node-state",
            clause.detail not in CONTROL_PLANE_TAINTS,
            clause.nodes,
        )

    blockers: dict[Finding, Blocker] = {}
    for clause in sorted(clauses, key=weight, reverse=True):
        resources = short_of if clause.cause is causes.INSUFFICIENT else ()
        evidence = Reported(nodes, resources, clause.stage is Stage.EXISTING_PODS_ANTI_AFFINITY, uncertain)
        blocker = Blocker(clause.cause, evidence, resource_list(resources) or clause.detail)
        blockers.setdefault(blocker.finding, blocker)
    return list(blockers.values())


def from_message(verdict: Verdict, lifecycle_taints: Collection[str] = ()) -> Diagnosis:
    """The best reading of a message when the nodes were not read."""
    clauses = [_with_node_state(clause, lifecycle_taints) for clause in verdict.clauses]
    # Hardly a pod wants the control plane, so its taint says less than a cordon on the other nodes.
    clauses = [c._replace(stage=Stage.CORDON) if c.detail in CONTROL_PLANE_TAINTS else c for c in clauses]
    # If a pinned pod's own node has a reason, the clause about all the other nodes is left out.
    likeliest, *others = reported([c for c in clauses if c.stage is not Stage.PINNED] or clauses)
    return Diagnosis(
        (likeliest,),
        background=tuple(other.finding for other in others),
        pinned=any(clause.stage is Stage.PINNED for clause in clauses),
        from_message_alone=True,
    )


def other_possible_reasons(diagnosis: Diagnosis, verdict: Verdict) -> list[str]:
    """A message does not say which nodes the pod was meant for, so any clause may be about those."""
    if not diagnosis.from_message_alone or any(clause.stage is Stage.POD for clause in verdict.clauses):
        return []
    # Not the selector's clause, which counts the nodes that the pod was not meant for.
    possible = {cause.reason for cause, _ in diagnosis.contributing if cause is not causes.NO_MATCHING_NODE}
    if any(clause.cause is causes.UNTOLERATED and not clause.detail for clause in verdict.clauses):
        possible.add("node-state")  # Without its key, a taint may be a dead node's.
    if verdict.cut_off:
        possible |= {"resource", "affinity", "taint", "pvc", "node-state"}
    return [reason for reason in causes.REASONS if reason in possible - {diagnosis.finding.cause.reason}]


def _with_node_state(clause: Clause, lifecycle_taints: Collection[str]) -> Clause:
    if clause.cause is causes.UNTOLERATED and (state := node_state(clause.detail, lifecycle_taints)):
        return clause._replace(cause=state.cause, detail=state.detail)
    return clause
