"""What leaving a node does to a workload, beside its need of another: budgets, lost pods and lost data."""

import json
from collections.abc import Collection, Iterator, Sequence

from exporter.fixes.proposal import ProposedFix
from exporter.model.causes import Cause
from exporter.model.cluster import bound_claims_of
from exporter.model.controllers import Member
from exporter.model.labels import names_its_nodes
from exporter.model.policies import DisruptionBudget
from exporter.model.text import count, some_of
from exporter.output.model import Blocker
from exporter.predict.blockers import untried_fix
from exporter.simulation.outcome import Outcome
from exporter.simulation.prediction import lost_pods
from exporter.simulation.records import RefusedEviction
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.state import State

Found = tuple[Blocker, ProposedFix]

# No Pending pod has these causes, so they are not among those of the metrics.
_BUDGET, _NO_CONTROLLER, _BACKOFF_LIMIT = (
    Cause("eviction", name, "no", "application", meaning="", fix="", confirm=())
    for name in ("disruption_budget", "no_controller", "backoff_limit")
)


def about_losses(lost: Sequence[Member], state: State, *, is_drain: bool) -> Iterator[Found]:
    if bare := [each.name for each in lost if each.owner is None]:
        force = " kubectl drain refuses to evict such a pod without --force." if is_drain else ""
        step = "Let it finish, or run it under a Deployment or a Job."
        yield _found(_NO_CONTROLLER, "", f"No controller would make {some_of(bare)} again.{force}", step)
    for job in (state.controllers[key] for key in sorted({each.owner for each in lost if each.owner})):
        pods = some_of(each.name for each in lost if each.owner == job.key)
        allows = f"allows {count(job.backoff_limit or 0, 'such failure')}, and has had {job.failed}"
        text = (
            f"Losing {pods} counts as a failure. The Job {job.name} {allows}, so it would make no more pods."
        )
        limits = [name for name in ("podFailurePolicy", "backoffLimitPerIndex") if name in job.fields]
        step = f"Let the Job finish. Its {' or '.join([*limits, 'backoffLimit'][:2])} decides that."
        yield _found(
            _BACKOFF_LIMIT, "", text, step if limits else "Let the Job finish, or raise its backoffLimit."
        )


def about_budgets(state: State) -> Iterator[Found]:
    by_budgets: dict[tuple[DisruptionBudget, ...], list[RefusedEviction]] = {}
    for each in state.refused_evictions:
        by_budgets.setdefault(tuple(each.budgets), []).append(each)
    for budgets, refused in by_budgets.items():
        pods, names = (
            some_of((f"{each.pod.name} on {each.pod.node}" for each in refused), 4),
            some_of(b.name for b in budgets),
        )
        if budgets[1:]:
            text = (
                f"The PodDisruptionBudgets {names} all select {pods}, and the API server evicts no such pod."
            )
            yield _found(_BUDGET, names, text, "Narrow their selectors, so that each pod has one budget.")
        else:
            why, step = _why_it_blocks(budgets[0], refused[0].healthy, state)
            yield _found(
                _BUDGET, names, f"The PodDisruptionBudget {names} would never let {pods} go: {why}", step
            )


def _why_it_blocks(budget: DisruptionBudget, healthy: int, state: State) -> tuple[str, str]:
    setting = (
        f"maxUnavailable: {budget.max_unavailable}"
        if budget.max_unavailable
        else f"minAvailable: {budget.min_available}"
    )
    if not (budget.min_available or budget.max_unavailable):
        return "it allows no disruption.", "Give it a minAvailable or a maxUnavailable that allows one."
    if healthy > budget.desired_healthy or not budget.desired_healthy:
        why = f"with {setting}, its controller cannot count the expected pods, so allows no disruption."
        return why, "Give it minAvailable as a number, which works for pods of any kind."
    figures = (
        f"with {setting}, it wants {count(budget.desired_healthy, 'ready pod')}, and would have {healthy}."
    )
    if unready := [each.name for each in state.snapshot.members if each.crashes]:
        always = (
            ""
            if budget.always_evicts_unhealthy
            else " To let such pods go, set unhealthyPodEvictionPolicy: AlwaysAllow."
        )
        return (
            f"{figures} Not ready now: {some_of(unready, 4)}.",
            f"Get {some_of(unready, 4)} ready first.{always}",
        )
    if any(each.is_unscheduled for each in state.members.values()):
        return f"{figures} It waits for a pod that has no node.", "Make room for that pod."
    more = "Add a replica, or have" if budget.min_available.isdecimal() else "Have"
    return figures, f"{more} the budget's owner allow one disruption, as with maxUnavailable: 1."


def notes(
    leaving: Sequence[Member], outcome: Outcome, nodes: Collection[str], *, is_drain: bool
) -> Iterator[str]:
    state = outcome.state
    volumes = [
        each for spec in {member.spec for member in leaving} for each in json.loads(spec).get("volumes", ())
    ]
    if names := [each["name"] for each in volumes if "emptyDir" in each]:
        flag = " kubectl drain needs --delete-emptydir-data for that." if is_drain else ""
        yield f"It loses the data in its emptyDir {some_of(names)}.{flag}"
    fate = "stays on the node" if is_drain else "is lost with the node"
    if names := [each["name"] for each in volumes if "hostPath" in each]:
        yield f"The data in its hostPath {some_of(names)} {fate}."
    claims = (
        claim for each in leaving for claim in bound_claims_of(each.pod, state.snapshot.nodes.cluster) or ()
    )
    if names := [each.claim for each in claims if names_its_nodes(each.affinities)]:
        yield f"The data in the local volume of its claim {some_of(names)} {fate}."
    if any(each.owner and each.owner[0] == "Job" and each.started for each in leaving) and not lost_pods(
        outcome
    ):
        yield "Its pods begin their work again."
    if preempted := [
        each.name for each in state.evicted if each.pod.node not in nodes and state.is_original(each)
    ]:
        yield f"Pods of higher priority that leave those nodes may preempt {some_of(preempted)}."
    if back := {each.pod.node for each in state.members.values() if not state.is_original(each)} & set(nodes):
        yield f"It tolerates the cordon, so a new pod may be given {some_of(back)} again."
    if outcome.missing and (lacking := _lacks_already(state.snapshot)):
        yield f"It lacks {count(lacking, 'pod')} already."


def _lacks_already(snapshot: Snapshot) -> int:
    wanted = sum(
        each.replicas for each in snapshot.controllers.values() if each.kind not in {"Deployment", "Job"}
    )
    placed = sum(bool(each.pod.node) and not each.pod.terminating for each in snapshot.members)
    return max(wanted - placed, sum(each.is_unscheduled for each in snapshot.members))


def _found(cause: Cause, detail: str, text: str, step: str) -> Found:
    return Blocker(reason=cause.reason, cause=cause.name, detail=detail, text=text), untried_fix(cause, step)
