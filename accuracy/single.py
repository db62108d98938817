"""Pods with one fault each: scores the exporter and simpler rules on the reason."""

import random
from contextlib import suppress
from typing import NamedTuple

from accuracy.faults import FAULTS
from accuracy.trial import PINS, set_up, trials_for
from exporter.diagnosis.messages.grammar import parse
from exporter.diagnosis.messages.ranking import from_message
from lab import objects as o
from lab.control_plane import control_plane
from lab.exporter import Exporter
from lab.processes import wait_for

SEED = 20260101


class Outcome(NamedTuple):
    pin: str
    truth: str
    answer: str
    message: str


def run(minor, pods=240):
    """Outcomes for at least that many pods, each of which was bound once its fault was cured."""
    chance, outcomes = random.Random(SEED), []
    with control_plane(minor) as plane, Exporter(plane.folder, "--kubeconfig", plane.kubeconfig) as exporter:
        exporter.ready()
        for number in range(pods // 4):
            outcomes += _round(plane.client.within(f"round-{number}"), exporter, chance, number)
            plane.clear()
            if len(outcomes) >= pods:
                return outcomes
    raise AssertionError(f"only {len(outcomes)} faults were confirmed by their cure")


def _round(kube, exporter, chance, number):
    names = [f"r{number}p{index}" for index in range(chance.randint(6, 24))]
    trials = list(trials_for(names, chance))
    labels = {}
    for trial in trials:
        pin, fault = chance.choice(list(PINS)), chance.choice(FAULTS)
        PINS[pin](trial)
        trial.inject(fault)
        labels[trial.name] = pin, fault.truth

    set_up(kube, trials)
    kube.create_many([o.pod(trial.name, app="stuck", **trial.spec) for trial in trials])
    wait_for(lambda: all(kube.verdict(name) or kube.node_of(name) for name in names))
    messages = {name: kube.verdict(name) for name in names if not kube.node_of(name)}
    answers = _settled_answers(exporter, kube.namespace, messages)

    for trial in trials:
        trial.cure(kube)
    with suppress(TimeoutError):
        wait_for(lambda: all(kube.node_of(name) for name in names), timeout=15)
    return [
        Outcome(*labels[name], answers.get(name, "absent"), message)
        for name, message in messages.items()
        if kube.node_of(name)
    ]


def _settled_answers(exporter, namespace, names):
    answers = {}

    def caught_up():
        answers.update(
            key.split("/", 1) for key in exporter.by("workload", "reason", "cause", namespace=namespace)
        )
        return all(answers.get(name, "scheduler/waiting") != "scheduler/waiting" for name in names)

    with suppress(TimeoutError):
        wait_for(caught_up, timeout=10)
    return answers


def _one_clause(message, order):
    verdict = parse(message)
    return repr(from_message(verdict._replace(clauses=(max(verdict.clauses, key=order),))).finding.cause)


RULES = {
    "Largest count": lambda outcome: _one_clause(outcome.message, lambda clause: clause.nodes),
    "Furthest filter": lambda outcome: _one_clause(outcome.message, lambda clause: clause.stage),
    "Exporter, message alone": lambda outcome: repr(from_message(parse(outcome.message)).finding.cause),
    "Exporter": lambda outcome: outcome.answer,
}


def share_with_right_reason(outcomes, rule):
    right = [rule(outcome).split("/")[0] == outcome.truth.split("/")[0] for outcome in outcomes]
    return sum(right) / len(right)


def wrong_causes(outcomes):
    return [outcome for outcome in outcomes if outcome.answer != outcome.truth]
