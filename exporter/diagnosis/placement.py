"""Why no node takes a pod: the checks' blockers, then the message's, with the finding first."""

from collections.abc import Callable, Sequence

from exporter.diagnosis.checks.check import Ask
from exporter.diagnosis.checks.service import states_of
from exporter.diagnosis.diagnosis import Blocker, Diagnosis, Step
from exporter.diagnosis.evidence import (
    DeviceNotOffered,
    NoVolumeFor,
    Reported,
    StaleVerdict,
    TopologyLabelMissing,
)
from exporter.diagnosis.messages.grammar import Verdict
from exporter.diagnosis.messages.own_nodes import Witness, without_unchecked_devices
from exporter.diagnosis.narrowing import Narrowing, funnel, narrow
from exporter.model import causes
from exporter.model.labels import HOSTNAME
from exporter.model.nodes import NodeSet
from exporter.rules.framework.node_index import NodeIndex

_NEED_SPARE_NODES = {causes.TOPOLOGY_SPREAD, causes.POD_ANTI_AFFINITY}


def place(
    ask: Ask,
    index: NodeIndex,
    verdict: Verdict | None,
    narrow: Callable[[Ask, NodeIndex], Narrowing] = narrow,
) -> Diagnosis:
    """Without a verdict about the nodes, there may be no blocker."""
    if verdict:
        ask = ask._replace(needs=without_unchecked_devices(ask.needs, verdict, index))
    narrowing = narrow(ask, index)
    checked = narrowing.blockers
    pinned = ask.pinned or any(claim.local and claim.nodes & narrowing.nearest for claim in ask.late_claims)
    diagnosis = Diagnosis(finding_first(checked), (), funnel(narrowing, ask, index), pinned)
    if verdict is None:
        return diagnosis
    witness = Witness(verdict, ask, index, narrowing.nearest)
    if narrowing.dead_end:
        return diagnosis._replace(blockers=finding_first([*checked, *witness.on_nodes_that_fail()]))

    said, rivals = witness.on_nodes_that_pass()
    seen = {blocker.cause for blocker in checked}
    refusals = finding_first([*checked, *(blocker for blocker in said if blocker.cause not in seen)])
    if not refusals:
        # The nodes have changed since the verdict, and the scheduler is about to try again.
        stale = (
            Blocker(causes.UNRECOGNIZED, Reported())
            if verdict.cut_off
            else Blocker(causes.WAITING, StaleVerdict())
        )
        return diagnosis._replace(blockers=(stale,))

    suitable, tainted = narrowing.given_to(Step.IN_SERVICE), index.tainted(ask.needs.tolerations)
    states = states_of(suitable, tainted)
    lost, left = suitable & tainted.out_of_service & ~tainted.starting, suitable & ~tainted.out_of_service
    decides = lost and _outage_decides(lost, left, refusals, ask, index)
    outage = [state for state in states if decides and state.cause is not causes.STARTING]
    return diagnosis._replace(
        blockers=(*outage, *refusals),
        background=(*(state.finding for state in states if not outage), *rivals),
        funnel=diagnosis.funnel._replace(steps=(*diagnosis.funnel.steps, (Step.ACCEPTED, 0))),
    )


def finding_first(blockers: Sequence[Blocker]) -> tuple[Blocker, ...]:
    """They come in the order of intent. A few yield to what the later checks and the message found."""

    def yields(blocker: Blocker) -> bool:
        evidence = blocker.evidence
        if isinstance(evidence, DeviceNotOffered):
            return evidence.starting
        return isinstance(evidence, TopologyLabelMissing | NoVolumeFor)  # The scheduler checks room first.

    return tuple(sorted(blockers, key=yields))


def _outage_decides(
    lost: NodeSet, left: NodeSet, refusals: Sequence[Blocker], ask: Ask, index: NodeIndex
) -> bool:
    """Whether the nodes that are out of service matter more than what refuses the rest."""
    if not all(refusal.cause in _NEED_SPARE_NODES for refusal in refusals):
        return lost.bit_count() >= left.bit_count() and refusals[0].cause is not causes.UNRECOGNIZED
    # Such rules refuse a whole domain, so a lost node is a spare only in a domain of its own.
    keys = {rule.topology_key for rule in ask.needs.rules if rule.kind != "affinity"} or {HOSTNAME}
    return HOSTNAME in keys or any(index.values_on(key, lost) - index.values_on(key, left) for key in keys)
