"""A plan, with its steps and what the simulation makes of them."""

from collections.abc import Collection
from typing import NamedTuple

from exporter.fixes.costs import serves_fewer
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.rules.framework.cure import Plan
from exporter.simulation.outcome import Outcome
from exporter.simulation.run import simulate


class Trial(NamedTuple):
    plan: Plan
    steps: Steps
    outcome: Outcome
    stops_pods: bool = False
    is_safe: bool = True
    """False if the plan would lose work, or evict pods with a result that cannot be foreseen."""

    @property
    def kinds(self) -> set[str]:
        return {cure.kind for cure in self.plan}

    @property
    def rank(self) -> tuple[bool, int]:
        """Whatever keeps every pod serving comes first. Nodes for three zones count as one cure."""
        distinct = {(cure.kind, cure.harm) for cure in self.plan}
        return self.stops_pods, self.steps.harm + sum(harm for _, harm in distinct)


def try_out(plan: Plan, steps: Steps, subject: Subject, held: Collection[str] = ()) -> Trial:
    """Simulates the very steps that would be printed.

    `held` are pods whose blocker the simulation does not see. They start in the simulation only, so
    deleting them loses no work.
    """
    outcome = simulate(subject.snapshot, steps.change)
    own = (each.pod for each in outcome.interrupted if each.name not in held)
    evictions = outcome.evictions
    loses_work = any(
        pod.runs_to_completion for pod in (*evictions.preempted, *evictions.equally_likely, *own)
    )
    stops_pods = serves_fewer(outcome, subject) or bool(evictions.evicted or evictions.equally_likely)
    is_safe = not (loses_work or evictions.preempt_in_turn or evictions.repellers)
    return Trial(plan, steps, outcome, stops_pods, is_safe)
