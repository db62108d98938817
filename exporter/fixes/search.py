"""Searches for the plans that get all of a workload's pods running."""

from collections.abc import Callable

from exporter.fixes.new_nodes import adds_nodes, is_karpenters, nodes_like_those_of
from exporter.fixes.options import GIVE_UP, ReportedBlockers, next_blockers, options, renews
from exporter.fixes.ordering import steps_of
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.fixes.trial import Trial, try_out
from exporter.model.changes import AddNodes
from exporter.model.pods import PodInfo
from exporter.rules.framework.cure import Cure, Plan, edits_of, effects_of
from exporter.rules.inter_pod_anti_affinity import Repelled
from exporter.simulation.state import MOST_EFFORT

MOST_FIXES, _MOST_CURES = 3, 12
_MOST_SIMULATIONS = 150
"""The search ends here, or at a total of `MOST_EFFORT`. Trimming its plans may use as much again."""


class Search:
    """A depth-first search over plans, beginning with the empty one.

    It takes the first blocker that a plan's simulation leaves, and extends the plan with each cure for that
    blocker, the least harmful first. A cure that changes nothing ends its branch. A plan that leaves no
    blocker is then trimmed: each cure is dropped, or made as small as still works. Last, a plan is left out
    if a better one uses only a subset of its kinds of cure.
    """

    def __init__(
        self,
        subject: Subject,
        reported: ReportedBlockers,
        *,
        shared: bool,
        steps_of: Callable[[Plan, Subject], Steps | None] = steps_of,
    ) -> None:
        """`steps_of` gives `None` for a plan that cannot be carried out."""
        self._subject, self._reported, self._shared, self._steps_of = subject, reported, shared, steps_of
        self._held = {case.pod.name for _, case in reported if case.pod}
        self._simulations = self.effort = 0
        self._tried: dict[frozenset[str], bool] = {}
        self.found: list[Trial] = []
        self.cut_short = False

    def run(self, unchanged: Trial) -> list[Trial]:
        """The least harmful first. Empty if the pods run as things are, or no way was found."""
        self._extend(unchanged)
        self.cut_short = self._spent()
        trimmed: list[Trial] = []
        for trial in sorted(self.found, key=lambda each: each.rank):
            if len(trimmed) >= 2 * MOST_FIXES or (trimmed and self._spent(2)):
                break
            if self._is_worth_offering(trial) and not any(other.kinds <= trial.kinds for other in trimmed):
                trimmed.append(self._trimmed(trial))
        alternatives: list[Trial] = []
        for each in sorted(trimmed, key=lambda each: each.rank):
            if not any(other.kinds <= each.kinds for other in alternatives):
                alternatives.append(each)
        return alternatives[:MOST_FIXES]

    def _is_worth_offering(self, trial: Trial) -> bool:
        without_edits = {each.kind for each in trial.plan if not edits_of([each])} | {GIVE_UP}
        only_gives_up = any(GIVE_UP in each.kinds and each.kinds <= without_edits for each in self.found)
        return (
            bool(trial.plan) and GIVE_UP not in trial.kinds and not (only_gives_up and edits_of(trial.plan))
        )

    def _spent(self, allowances: int = 1) -> bool:
        return self._simulations > allowances * _MOST_SIMULATIONS or self.effort > allowances * MOST_EFFORT

    def _trial(self, plan: Plan) -> Trial | None:
        steps = self._steps_of(plan, self._subject)
        trial = try_out(plan, steps, self._subject, self._held) if steps else None
        self._simulations += 1
        self.effort += trial.outcome.effort if trial else 0
        return trial

    def _extend(self, trial: Trial) -> bool:
        """Whether some extension of the trial's plan gets the pods running."""
        if self._is_done(trial):
            safe = [each for each in self._with_nodes_for_its_victims(trial) if each.is_safe]
            self.found += safe
            return bool(safe)
        if len(trial.plan) >= _MOST_CURES:
            return False
        contexts = list(next_blockers(trial, self._still_reported(trial), self._subject, shared=self._shared))
        cures = [cure for ctx in contexts for cure in options(ctx, trial.plan)]
        worked: set[str] = set()
        for cure in sorted(cures, key=lambda cure: cure.harm):
            if cure.kind not in worked and self._try(cure, trial):
                worked.add(cure.kind)
        return bool(worked or (contexts and self._try(contexts[0].as_described(), trial)))

    def _with_nodes_for_its_victims(self, trial: Trial) -> list[Trial]:
        """New nodes may spare the pods that the plan would preempt, or take the evicted that fit nowhere."""
        evictions = trial.outcome.evictions

        def with_nodes(pods: list[PodInfo], purpose: str) -> Trial | None:
            if not (pods and trial.plan) or is_karpenters(pods[0].node, self._subject):
                return None
            other = self._trial((*trial.plan, nodes_like_those_of(pods, purpose, trial.plan[-1].cause)))
            works = other and self._is_done(other) and not other.outcome.evictions.without_a_place
            return other if works else None

        sparing = with_nodes(evictions.preempted, "so that it need evict no pod")
        if sparing and not sparing.outcome.evictions.preempted:
            return [sparing, trial]
        return [with_nodes(evictions.without_a_place, "for the pods that give way") or trial]

    def _try(self, cure: Cure, before: Trial) -> bool:
        plan = (*before.plan, cure)
        key = frozenset(each.summary for each in plan)
        if key not in self._tried and len(key) == len(plan) and not self._spent(1 if self.found else 2):
            after = self._trial(plan)
            has_helped = after is not None and self._progress(after) != self._progress(before)
            self._tried[key] = after is not None and has_helped and self._extend(after)
        return self._tried.get(key, False)

    def _is_done(self, trial: Trial) -> bool:
        return not trial.outcome.missing and not self._still_reported(trial)

    def _still_reported(self, trial: Trial) -> ReportedBlockers:
        """A Job that is deleted takes its pods' blockers with it."""
        state = trial.outcome.state
        if self._subject.copy and self._held.isdisjoint(state.members):
            return []
        return [(each, case) for each, case in self._reported if each.finding not in state.assumed]

    def _progress(self, trial: Trial) -> tuple[object, ...]:
        """What is still in the way. A cure that leaves this unchanged has achieved nothing."""
        outcome, reported = trial.outcome, len(self._still_reported(trial))
        if not outcome.missing:
            return (reported,)
        blockers = {
            (each.finding, isinstance(each.evidence, Repelled) and each.evidence.theirs)
            for stuck in outcome.stuck
            for each in stuck.blockers
        }
        refusals = {each.blocker.finding for each in outcome.refusals}
        quotas = outcome.state.quotas.hard if refusals else None
        renewed = self._subject.outdated and renews(trial.plan)
        return outcome.missing, blockers, refusals, quotas, reported, renewed

    def _trimmed(self, trial: Trial) -> Trial:
        """Drops the cures that later ones made needless, and shrinks the rest. A count of new nodes starts
        far too high, so it is shrunk even when the budget is spent."""
        for cure in sorted(trial.plan, key=lambda cure: -cure.harm):
            if adds_nodes(cure) or not self._spent(2):
                trial = self._with_the_least_of(cure, trial)
        return trial

    def _with_the_least_of(self, cure: Cure, trial: Trial) -> Trial:
        """A binary search over the cure's levels, where 0 drops it. The count of new nodes in use is a
        guess."""
        used = sum(trial.outcome.new_nodes_used[each.like] for each in effects_of([cure], AddNodes))
        best, low, high = trial, int(len(trial.plan) == 1), cure.level
        guesses = [0, used, used - 1]
        while low < high:
            level = next((each for each in guesses if low <= each < high), (low + high) // 2)
            lesser = cure.at_level(level) if level and cure.at_level else cure
            plan = tuple(lesser if each is cure else each for each in trial.plan if level or each is not cure)
            other = self._trial(plan)
            if other and self._is_done(other) and _is_no_worse(other, trial):
                best, high = other, level
            else:
                low = level + 1
        return best


def _is_no_worse(other: Trial, trial: Trial) -> bool:
    return (
        other.is_safe and other.rank <= trial.rank and len(other.outcome.doubts) <= len(trial.outcome.doubts)
    )
