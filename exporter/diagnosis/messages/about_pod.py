"""What the scheduler says, or leaves unsaid, about the pod itself."""

from collections.abc import Sequence

from exporter.diagnosis.messages.evidence import Gang, Nominated, NoVerdict, Reported
from exporter.diagnosis.messages.grammar import Clause, Verdict
from exporter.diagnosis.messages.ranking import reported
from exporter.model import causes
from exporter.model.cluster import Cluster, claims_of
from exporter.model.pods import Pod
from exporter.rules import volume_binding
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.wording import Stage

_ERROR_REASONS = {"SchedulerError", "BindingError"}
_AWAITS_A_VOLUME = {causes.CLAIM_UNBOUND, causes.PROVISIONING}


def about_pod(
    pod: Pod, verdict: Verdict | None, cluster: Cluster, known: Sequence[Blocker]
) -> list[Blocker] | None:
    """The blockers that the verdict adds to the `known` ones. `None` if the verdict is about the nodes."""
    if verdict is None:
        # The scheduler is named only if nothing else explains its silence, since that name sets off an alert.
        silent = Blocker(causes.WAITING, NoVerdict(pod.scheduler), pod.scheduler)
        return [] if known else [Blocker(causes.GANG, Gang(pod.gang), "", "no") if pod.gang else silent]
    if clauses := [clause for clause in verdict.clauses if clause.stage is Stage.POD]:
        news = [clause for clause in clauses if not _is_known(clause, pod, cluster, known)]
        return [_with_claim(blocker, pod, cluster) for blocker in reported(news)]
    if pod.condition_reason in _ERROR_REASONS and verdict.unrecognized:
        return [Blocker(causes.SCHEDULER_ERROR, Reported())]
    if pod.nominated_node and pod.condition_reason == "Unschedulable":
        return [Blocker(causes.AWAITING_PREEMPTION, Nominated(pod.nominated_node), more_nodes_help="yes")]
    if verdict.is_unknown:
        return [Blocker(causes.UNRECOGNIZED, Reported())]
    # A claim is provisioned once a node has been chosen, and the last refusal stays in the condition.
    return [] if any(blocker.cause is causes.PROVISIONING for blocker in known) else None


def _is_known(clause: Clause, pod: Pod, cluster: Cluster, known: Sequence[Blocker]) -> bool:
    """Whether the objects that were read already show what the clause complains of, or that it is over."""
    if clause.cause is causes.NO_NODES:
        return cluster.nodes is not None
    seen = claims_of(pod, cluster).values()
    if clause.cause not in volume_binding.WORST_FIRST or not seen:
        return False
    has_claim_blocker = any(blocker.cause in volume_binding.WORST_FIRST for blocker in known)
    if clause.cause is causes.CLAIM_MISSING or has_claim_blocker:
        return True
    # Fargate refuses even a claim that waits for its pod.
    return clause.cause in _AWAITS_A_VOLUME and all(claim and claim.bound for claim in seen)


def _with_claim(blocker: Blocker, pod: Pod, cluster: Cluster) -> Blocker:
    for name, claim in claims_of(pod, cluster).items():
        if blocker.cause in _AWAITS_A_VOLUME and claim and not claim.bound:
            return volume_binding.claim_blocker(blocker.cause, name, claim, cluster)
    return blocker
