"""Chooses the blocker among a message's clauses."""

from collections.abc import Collection, Sequence

from exporter.diagnose import causes
from exporter.diagnose.diagnosis import Diagnosis, Finding
from exporter.diagnose.message import Clause, Verdict
from exporter.diagnose.taints import node_state
from exporter.diagnose.wordings import Stage

CONTROL_PLANE_TAINTS = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
_RELATIVE_TO_OTHER_PODS = {Stage.SPREAD, Stage.INTER_POD}


def rank(clauses: Sequence[Clause]) -> list[Finding]:
    """The furthest filter first, except that a shortage outranks spread and inter-pod rules."""
    shortages = [clause for clause in clauses if clause.cause is causes.INSUFFICIENT]
    short_of = resource_list({clause.detail for clause in shortages})

    def weight(clause: Clause) -> tuple[bool, Stage, bool, bool, int]:
        return (
            not (shortages and clause.stage in _RELATIVE_TO_OTHER_PODS),
            clause.stage,
            clause.cause.reason == "node-state",
            clause.detail not in CONTROL_PLANE_TAINTS,
            clause.nodes,
        )

    findings = (
        Finding(clause.cause, short_of if clause.cause is causes.INSUFFICIENT else clause.detail)
        for clause in sorted(clauses, key=weight, reverse=True)
    )
    return list(dict.fromkeys(findings))


def resource_list(names: Collection[str]) -> str:
    """Sorted and comma-joined, and short enough for a label whatever the cluster's text."""
    return ",".join(sorted(filter(None, names))[:8])


def from_message(verdict: Verdict, lifecycle_taints: Collection[str] = ()) -> Diagnosis:
    """The best reading of a message when the nodes cannot be checked."""
    clauses = [_with_node_state(clause, lifecycle_taints) for clause in verdict.clauses]
    # Hardly a pod wants the control plane, so its taint says less than a cordon on the other nodes.
    clauses = [c._replace(stage=Stage.CORDON) if c.detail in CONTROL_PLANE_TAINTS else c for c in clauses]
    # The nodes that a pinned pod does not want go unmentioned as long as its own node has a reason.
    blocker, *others = rank([c for c in clauses if c.stage is not Stage.PINNED] or clauses)
    return Diagnosis(blocker, tuple(others), from_message_alone=True)


def other_possible_reasons(diagnosis: Diagnosis, verdict: Verdict) -> list[str]:
    """A message does not say which nodes the pod was meant for, so any clause may be about those."""
    if not diagnosis.from_message_alone or any(clause.stage is Stage.POD for clause in verdict.clauses):
        return []
    # Except the selector's: the pod was not meant for those.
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
