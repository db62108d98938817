"""Runs trials. A trial has a control plane to itself, since a fix may send pods to any node."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from difflib import SequenceMatcher
from queue import SimpleQueue
from random import Random
from typing import NamedTuple

from accuracy.harm.build import build
from accuracy.harm.cluster import PRIORITY_CLASSES
from accuracy.harm.judge import Judge
from lab.control_plane import control_plane
from lab.exporter import Exporter

_MOST_DRAWS = 10


class Outcome(NamedTuple):
    number: int
    kind: str
    occasion: str
    troubles: list
    traits: list
    answer: dict
    attempts: list
    """One for each fix on offer."""
    missed: int
    """Fixes that were not followed, because the cluster did not come to offer them again."""

    @property
    def fixes(self):
        return self.answer["fixes"]


def run(seed, numbers, planes, tell=lambda _: None):
    """One workload for each number. `tell` gets each outcome as it comes."""
    with ExitStack() as stack, ThreadPoolExecutor(planes) as pool:
        idle = SimpleQueue()

        def run_one(number):
            judge = idle.get()
            try:
                outcome = _stuck_workload(judge, seed, number)
            except Exception as error:
                error.add_note(f"In --seed {seed} --only {number}")
                raise
            finally:
                idle.put(judge)
            tell(outcome)
            return outcome

        idle.put(stack.enter_context(_judge()))
        outcomes = pool.map(run_one, numbers)
        for _ in range(min(planes, len(numbers)) - 1):
            idle.put(stack.enter_context(_judge()))
        return list(outcomes)


@contextmanager
def _judge():
    with control_plane(controllers=False) as plane:
        plane.start_scheduler()
        plane.start_controller_manager(flags=["--kube-api-qps=200", "--kube-api-burst=200"])
        plane.install(*PRIORITY_CLASSES)
        with (
            Exporter(plane.folder, "--kubeconfig", plane.kubeconfig) as exporter,
            Judge(plane, exporter.ready()) as judge,
        ):
            yield judge


def _stuck_workload(judge, seed, number):
    """Draws again while the troubles happen not to stop the workload. The exporter has no say in that."""
    for draw in range(_MOST_DRAWS):
        if outcome := _with_each_fix(judge, f"{seed}/{number}/{draw}", number):
            return outcome
    raise RuntimeError(f"none of the draws for workload {number} got stuck")


def _with_each_fix(judge, seed, number):
    """The cluster is built again for each, and asked again, for its pods then have other names."""
    trial, troubles = build(judge, seed)
    if trial is None:
        return None
    first = answer = judge.ask(trial.workload)
    outcome = Outcome(number, trial.kind, trial.occasion, troubles, trial.traits, first, [], 0)
    if not outcome.fixes and judge.runs(trial.workload, patience=12):
        return None
    for position, offered in enumerate(outcome.fixes):
        if position:
            trial, _ = build(judge, seed)
            answer = trial and judge.ask(trial.workload)
        if fix := answer and counterpart(offered, answer["fixes"]):
            hasty = Random(f"{seed}/{position}").random() < 0.5
            outcome.attempts.append(judge.follow(trial.workload, fix, hasty=hasty))
    return outcome._replace(missed=len(outcome.fixes) - len(outcome.attempts))


def counterpart(offered, fixes):
    """The same fix in a rebuilt cluster, whose pods have other names, and may have changed places."""

    def likeness(fix):
        return SequenceMatcher(None, offered["summary"].split(), fix["summary"].split()).ratio()

    alike = (fix for fix in fixes if fix["summary"].split()[0] == offered["summary"].split()[0])
    return max(alike, key=likeness, default=None)
