"""Workloads with up to three faults: are just those named, and does each fix work, taken to the letter?"""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from typing import NamedTuple

from accuracy import several
from accuracy.faults import FAULTS, FAULTS_FOR_FIXES, FURTHER_FAULTS
from accuracy.trial import set_up, trials_for
from lab import objects as o
from lab.control_plane import control_plane
from lab.exporter import Exporter
from lab.fixes import follow, is_placed
from lab.kubelet import Kubelet
from lab.processes import wait_for

_PATIENCE = 45
_namespaces = (f"round-{number}" for number in count())


class Attempt(NamedTuple):
    fix: dict
    failure: str


class Outcome(NamedTuple):
    kind: str
    pin: str
    truths: set
    named: set
    attempts: list
    """One for each alternative."""

    @property
    def names_are_exact(self):
        return self.named == self.truths

    @property
    def first_works(self):
        return bool(self.attempts) and not self.attempts[0].failure

    @property
    def all_work(self):
        return bool(self.attempts) and not any(attempt.failure for attempt in self.attempts)

    @property
    def is_right(self):
        return self.names_are_exact and self.all_work

    def __str__(self):
        failed = [f"{each.fix['summary']} {each.failure}" for each in self.attempts if each.failure]
        return f"{self.kind}, {self.pin}: {sorted(self.truths)}, named {sorted(self.named)}, failed {failed}"


def share(outcomes, quality):
    return sum(getattr(outcome, quality) for outcome in outcomes) / len(outcomes)


def fixes_in(outcomes):
    return [attempt.fix for outcome in outcomes for attempt in outcome.attempts]


def share_of_commands(outcomes):
    steps = [step for fix in fixes_in(outcomes) for step in fix["steps"]]
    return sum(bool(step["command"] or step["add_nodes"]) for step in steps) / len(steps)


def share_cured_by_the_test(outcomes):
    """Steps in words, for which the test undoes the injected fault whatever they say."""
    steps = [step for fix in fixes_in(outcomes) for step in fix["steps"]]
    return sum(not (step["command"] or step["add_nodes"] or _moves_pods(step)) for step in steps) / len(steps)


def run(seed, workloads):
    chance, outcomes = random.Random(seed), []
    with control_plane() as plane, Exporter(plane.folder, "--kubeconfig", plane.kubeconfig) as exporter:
        exporter.ready()
        while len(outcomes) < workloads:
            outcomes += _with_each_alternative(plane, exporter, chance.random())
    return outcomes


def _with_each_alternative(plane, exporter, seed):
    """The same cluster is built once for each."""
    outcomes = {}
    for alternative in range(3):
        for name, outcome in _round(plane, exporter, random.Random(seed), alternative):
            outcomes.setdefault(name, outcome._replace(attempts=[])).attempts.extend(outcome.attempts)
        plane.clear()
    return outcomes.values()


def _round(plane, exporter, chance, alternative):
    kube = plane.client.within(next(_namespaces))
    trials = list(trials_for(chance.sample(several.POOLS, chance.randint(12, len(several.POOLS))), chance))
    broken = {
        t.name: several.break_up(t, chance, [*FAULTS, *FURTHER_FAULTS, *FAULTS_FOR_FIXES]) for t in trials
    }
    workloads = {trial.name: _workload(trial, broken[trial.name][0], chance) for trial in trials}
    kube.create(o.node("control-plane", taints=[o.CONTROL_PLANE]))
    set_up(kube, trials)
    kube.create_many(workloads.values())
    for name in (name for name, workload in workloads.items() if workload["kind"] == "CronJob"):
        plane.kubectl("-n", kube.namespace, "create", "job", f"{name}-1", f"--from=cronjob/{name}")
    _wait_for_verdicts(exporter, kube, sum(_first_pods(workloads[trial.name], trial) for trial in trials))
    answers = {
        name: json.loads(
            exporter.text(f"/api/v1/workload/{kube.namespace}/{workload['kind'].lower()}/{name}")
        )
        for name, workload in workloads.items()
    }
    fixes = {
        name: answer["fixes"][alternative]
        for name, answer in answers.items()
        if answer["fixes"][alternative:]
    }
    failures = _follow_all(plane, kube, [trial for trial in trials if trial.name in fixes], fixes, workloads)
    for name, (pin, faults) in broken.items():
        named = {f"{blocker['reason']}/{blocker['cause']}" for blocker in answers[name]["blockers"]}
        attempts = [Attempt(fixes[name], failures[name])] if name in fixes else []
        yield name, Outcome(workloads[name]["kind"], pin, {fault.truth for fault in faults}, named, attempts)


def _workload(trial, pin, chance):
    workload = several.workload_of(trial, pin, chance)
    if workload["kind"] != "Deployment" or (kind := chance.random()) < 0.6:
        return workload
    if kind < 0.85:
        policy = chance.choice(["OrderedReady", "Parallel"])
        return o.stateful_set(trial.name, workload["spec"]["replicas"], policy=policy, **trial.spec)
    return o.cron_job(trial.name, **trial.spec)


def _first_pods(workload, trial):
    alone = workload["kind"] == "CronJob" or workload["spec"].get("podManagementPolicy") == "OrderedReady"
    return 1 if alone else workload["spec"].get("replicas", len(trial.nodes))


def _wait_for_verdicts(exporter, kube, pods):
    def judged():
        listed = json.loads(exporter.text(f"/api/v1/pending?namespace={kube.namespace}"))["workloads"]
        named = (each for each in listed if each["workload_type"] != "job")  # Its CronJob is read later.
        return sum(each["pods"] for each in named if each["message"]) == pods

    wait_for(judged, what="a refusal of every pod")


def _moves_pods(step):
    return step["text"].startswith("Stop or move ") and " more." not in step["text"]


def _by_hand(kube, trial, step):
    """Pods that are to move are deleted. Any other step gets the cure of the fault that has its cause."""
    if _moves_pods(step):
        for name in re.findall(rf"{kube.namespace}/(\S+) \(", step["text"]):
            if kube.exists("Pod", name):
                kube.delete("Pod", name)
    else:
        trial.cure(kube, step["cause"])


def _follow_all(plane, kube, trials, fixes, workloads):
    """Why each fix has failed, if it has."""

    def attempt(trial):
        try:
            follow(fixes[trial.name], plane, kube, partial(_by_hand, kube, trial))
        except AssertionError as error:
            return str(error)
        return ""

    with Kubelet(kube), ThreadPoolExecutor(3) as pool:
        failures = dict(zip((trial.name for trial in trials), pool.map(attempt, trials), strict=True))
        waiting = {name for name, failure in failures.items() if not failure}

        def settled():
            waiting.difference_update(
                [name for name in waiting if is_placed(kube, workloads[name]["kind"], name)]
            )
            return not waiting

        with suppress(TimeoutError):
            wait_for(settled, timeout=_PATIENCE)
    for name in waiting:
        verdicts = (
            kube.verdict(pod["metadata"]["name"]) for pod in kube.list("Pod", labelSelector=f"app={name}")
        )
        failures[name] = f"not bound: {set(filter(None, verdicts))}"
    return failures
