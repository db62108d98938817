"""Workloads with one, two and three faults: are all named, and is the advice on nodes right?"""

import json
import random
from collections import defaultdict
from contextlib import suppress
from copy import deepcopy
from typing import NamedTuple

from accuracy.faults import FAULTS, FURTHER_FAULTS
from accuracy.trial import PINS, PINS_TO_ONE_NODE, set_up, trials_for
from lab import objects as o
from lab.control_plane import control_plane
from lab.exporter import Exporter
from lab.processes import wait_for

DAEMON_SET = "DaemonSet"
ALL_PINS = {**PINS, **PINS_TO_ONE_NODE, DAEMON_SET: PINS["selector"]}
POOLS = (
    *("api", "batch", "builds", "cache", "compute", "database", "edge", "frontend", "general", "highmem"),
    *("ingest", "kafka", "legacy", "metrics", "nightly", "payments", "queue", "render", "search", "spark"),
    *("storage", "training", "video", "workers"),
)
# Its controller makes no pod for a node with another label or a taint, and tolerates a cordon.
_STOPS_A_DAEMON_SET = ("resource/", "pvc/", "affinity/pod_")
_LONGEST_BACKOFF = 10


class Answer(NamedTuple):
    blockers: list
    more_nodes_help: str


class Outcome(NamedTuple):
    pin: str
    faults: list
    answers: list
    """One for each series of the workload."""
    nodes_helped: bool
    message: str

    @property
    def finding_is_true(self):
        truths = {fault.truth for fault in self.faults}
        return bool(self.answers) and all(answer.blockers[0] in truths for answer in self.answers)

    @property
    def blockers_are_right(self):
        truths = {fault.truth for fault in self.faults}
        visible = {fault.truth for fault in self.faults if fault.visible}
        return bool(self.answers) and all(visible <= set(each.blockers) <= truths for each in self.answers)

    @property
    def says_maybe(self):
        return any(answer.more_nodes_help == "maybe" for answer in self.answers)

    @property
    def advice_is_right(self):
        wrong = "no" if self.nodes_helped else "yes"
        return bool(self.answers) and all(answer.more_nodes_help != wrong for answer in self.answers)

    def __str__(self):
        truths, helped = [fault.truth for fault in self.faults], self.nodes_helped
        return f"{self.pin}: {truths}, {helped=}, {self.answers}, {self.message}"


class Scores(NamedTuple):
    finding: float
    blockers: float
    yes_or_no: float
    maybe: float


def scores(outcomes):
    decided = [outcome for outcome in outcomes if not outcome.says_maybe]
    return Scores(
        sum(outcome.finding_is_true for outcome in outcomes) / len(outcomes),
        sum(outcome.blockers_are_right for outcome in outcomes) / len(outcomes),
        sum(outcome.advice_is_right for outcome in decided) / len(decided),
        1 - len(decided) / len(outcomes),
    )


def misses(outcomes):
    return [
        str(o) for o in outcomes if not (o.finding_is_true and o.blockers_are_right and o.advice_is_right)
    ]


def run(seed, workloads):
    chance, outcomes = random.Random(seed), []
    with control_plane() as plane, Exporter(plane.folder, "--kubeconfig", plane.kubeconfig) as exporter:
        exporter.ready()
        while len(outcomes) < workloads:
            outcomes += _round(plane.client.within(f"round-{len(outcomes)}"), exporter, chance)
            plane.clear()
    return outcomes


def _round(kube, exporter, chance):
    """Fails unless the scheduler refuses every pod, and binds every pod once its faults are cured."""
    trials = list(trials_for(chance.sample(POOLS, chance.randint(12, len(POOLS))), chance))
    labels = {trial.name: break_up(trial, chance, [*FAULTS, *FURTHER_FAULTS]) for trial in trials}
    workloads = [workload_of(trial, labels[trial.name][0], chance) for trial in trials]
    kube.create(o.node("control-plane", taints=[o.CONTROL_PLANE]))
    set_up(kube, trials)
    kube.create_many(workloads)
    expected = sum(w["spec"].get("replicas", len(t.nodes)) for w, t in zip(workloads, trials, strict=True))
    wait_for(lambda: len(_refused(kube)) == expected, what="a refusal of every pod")
    pods = _refused(kube)
    answers = _answers(exporter, kube.namespace, expected)

    def waiting():
        return {pods[name][0] for name in _unbound(kube).keys() & pods}

    kube.create_many([node for trial in trials for node in _new_nodes(trial)])
    with suppress(TimeoutError):
        wait_for(lambda: not waiting(), timeout=_LONGEST_BACKOFF + 1)
    not_helped = waiting()
    for trial in trials:
        trial.cure(kube)
    with suppress(TimeoutError):
        wait_for(lambda: not waiting(), timeout=60)
    assert not waiting(), f"not bound by their cure: {[labels[name] for name in waiting()]}"
    messages = dict(pods.values())
    return [Outcome(*labels[name], answers[name], name not in not_helped, messages[name]) for name in labels]


def break_up(trial, chance, possible):
    pin = chance.choice([*ALL_PINS, "selector", "selector", DAEMON_SET])
    ALL_PINS[pin](trial)
    if pin == DAEMON_SET:
        possible = [fault for fault in possible if fault.truth.startswith(_STOPS_A_DAEMON_SET)]
    if pin in {"In", "NotIn"}:  # With the pool named twice, no node could ever match.
        possible = [fault for fault in possible if fault.about != "pool"]
    faults = []
    for _ in range(chance.randint(1, 3)):
        faults.append(chance.choice(possible))
        possible = [fault for fault in possible if fault.about != faults[-1].about]
        trial.inject(faults[-1])
    return pin, faults


def workload_of(trial, pin, chance):
    if pin == DAEMON_SET:
        return o.daemon_set(trial.name, **trial.spec)
    if chance.random() < 0.2:  # Real workloads have rules that are no fault.
        trial.add("topologySpreadConstraints", o.spread("nobody", chance.choice([o.ZONE, o.HOSTNAME])))
    return o.deployment(trial.name, chance.randint(1, len(trial.nodes)), **trial.spec)


def _new_nodes(trial):
    """Empty and healthy, and otherwise like the old ones."""
    for node in map(deepcopy, trial.nodes):
        metadata = node["metadata"]
        metadata["name"] = metadata["labels"][o.HOSTNAME] = f"new-{metadata['name']}"
        yield node | {"spec": {"taints": trial.built_with}}


def _unbound(kube):
    return {pod["metadata"]["name"]: pod for pod in kube.list("Pod", fieldSelector="spec.nodeName=")}


def _refused(kube):
    """Each pod's workload and verdict."""
    return {
        name: (pod["metadata"]["labels"]["app"], conditions[0]["message"])
        for name, pod in _unbound(kube).items()
        if (conditions := pod["status"].get("conditions"))
    }


def _answers(exporter, namespace, pods):
    listed = []

    def caught_up():
        listed[:] = json.loads(exporter.text(f"/api/v1/pending?namespace={namespace}"))["workloads"]
        return sum(each["pods"] for each in listed if each["message"]) == pods

    with suppress(TimeoutError):
        wait_for(caught_up, timeout=10)
    answers = defaultdict(list)
    for each in listed:
        blockers = [f"{blocker['reason']}/{blocker['cause']}" for blocker in each["blockers"]]
        answers[each["workload"]].append(Answer(blockers, each["more_nodes_help"]))
    return answers
