"""What two releases of the real Kueue wrote."""

import json
from functools import cache
from pathlib import Path

import pytest

from tests.situations.case import explain_dump
from tests.situations.pruned import pruned

RECORDED = Path(__file__).parents[2] / "situations" / "kueue"
VERSIONS = ["v1beta1", "v1beta2"]
EXPECTED = {
    # By namespace: the cause, its detail, the pods, and the deciding fact.
    "full": ("queued", "full", 2, "asks for 2 CPU, and 3 of the quota of 4 in flavor default is in use"),
    "two": ("queued", "two", 3, "3 of the quota of 4 in flavor spot"),
    "tree": ("queued", "tree", 6, "(3 borrowed). The queue can reach 7 by borrowing in the cohort leaf"),
    "partial": ("queued", "partial", 9, "It can start with 2 pods"),
    "excluded": ("queued", "excluded", 1, "4 of the quota of 4"),
    "strict": (
        "queued",
        "strict",
        1,
        "cannot pass the job strict/head, which is at the head. That asks for 2",
    ),
    "strict-large": ("queued", "strict-large", 1, "which the queue could not admit even when empty"),
    "check": ("queued", "check", 1, "capacity is in the state Pending: Waiting for 1 node from the cloud"),
    "retry": ("queued", "retry", 1, "Retry"),
    "preempted": ("queued", "preempted", 3, "It was evicted: Preempted to accommodate"),
    "deployment": ("queued", "deployment", 2, "1 of the quota of 1"),
    "typo": ("queue_missing", "mian", 2, "The namespace has main"),
    "no-cq": ("queue_missing", "gone", 1, "leads to the ClusterQueue gone"),
    "no-flavor": ("queue_inactive", "no-flavor", 1, "the ResourceFlavor a100, which does not exist"),
    "no-check": ("queue_inactive", "no-check", 1, "missing AdmissionCheck(s)"),
    "idle-check": ("queue_inactive", "idle-check", 1, "inactive AdmissionCheck(s)"),
    "held": ("queue_inactive", "held", 1, "ClusterQueue held is stopped (stopPolicy: Hold)"),
    "stopped-later": ("queue_inactive", "stopped-later", 1, "stopPolicy: Hold"),
    "drained": ("queue_inactive", "drained", 2, "stopPolicy: HoldAndDrain"),
    "lq-held": ("queue_inactive", "main", 1, "LocalQueue main is stopped"),
    "uncovered": ("queue_too_small", "uncovered", 1, "does not cover memory: it covers cpu"),
    "large": ("queue_too_small", "large", 5, "5 CPU, and the quota of cpu in flavor default is 4."),
    "limits": ("queue_too_small", "limits", 1, "asks for 5 CPU"),
    "defaulted": ("queue_too_small", "defaulted", 2, "asks for 6 CPU"),
    "credits": ("queue_too_small", "credits", 1, "asks for 20 example.com/credits"),
    "pod-count": ("queue_too_small", "pod-count", 3, "asks for 3 pods"),
    "borrow": ("queue_too_small", "borrow", 5, "2, plus 2 from the cohort team, which is its borrowingLimit"),
    "lend": ("queue_too_small", "lend", 7, "1, plus 5 from the cohort team, which is all that is lent"),
    "tree-large": ("queue_too_small", "tree-large", 8, "0, plus 7 from the cohort leaf"),
    "flavors": ("queue_too_small", "flavors", 1, "has tier=spot. It does not tolerate the taint reserved of"),
    "selector": ("queue_too_small", "selector", 1, "namespaceSelector (team in (ml))"),
    "nobody": ("queue_too_small", "nobody", 1, "it has no namespaceSelector"),
    "limit-range": ("queue_too_small", "limit-range", 1, "must not be above the limitRange max"),
    "pod": ("queue_too_small", "pod", 1, "asks for 5 CPU"),
    "stateful": ("queue_too_small", "stateful", 1, "asks for 5 CPU"),
    "admitted-typo": ("no_matching_node", "kubernetes.io/hostname", 1, "pinned to nn"),
}


@cache
def recorded(version):
    return [json.loads(line) for line in (RECORDED / f"{version}.jsonl").read_text().splitlines()]


def answers(items):
    listed = explain_dump(items, all_namespaces=True)["workloads"]
    return {each["namespace"]: each for each in listed if each["workload"] == "stuck"}


@pytest.mark.parametrize("version", VERSIONS)
def test_each_situation_has_its_cause_its_pods_and_its_deciding_fact(version):
    found = answers(recorded(version))

    got = {name: (each["cause"], each["detail"], each["pods"]) for name, each in found.items()}
    assert got == {name: row[:3] for name, row in EXPECTED.items()}
    texts = {name: found[name]["blockers"][0]["text"] for name in EXPECTED}
    assert {name: text for name, text in texts.items() if EXPECTED[name][3] not in text} == {}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_dump_gives_the_same_answers_and_holds_no_variable_and_no_taints_value(version):
    items, cut = recorded(version), pruned(recorded(version))

    assert answers(cut) == answers(items)
    assert json.dumps(items).count("hush-hush") == 3
    assert "hush-hush" not in json.dumps([cut, answers(items)])


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "unread", [["Cohort"], ["ResourceFlavor"], ["ClusterQueue"], ["LocalQueue", "ClusterQueue"]]
)
def test_without_some_kinds_the_workloads_own_conditions_give_the_same_causes(version, unread):
    found = answers([each for each in recorded(version) if each["kind"] not in unread])

    assert {name: each["cause"] for name, each in found.items()} == {n: row[0] for n, row in EXPECTED.items()}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_workloads_name_leads_to_its_owner_or_to_its_pods(version):
    items = recorded(version)
    names = {
        each["metadata"].get("namespace"): each["metadata"]["name"]
        for each in items
        if each["kind"] == "Workload"
    }

    def asked(namespace):
        answer = explain_dump(items, pod=f"{namespace}/workload/{names[namespace]}")
        return answer["workload_type"], answer["workload"]

    assert list(map(asked, ["typo", "stateful", "pod", "group"])) == [
        ("job", "stuck"),
        ("statefulset", "stuck"),
        ("barepod", "stuck"),
        ("barepod", "stuck-0"),
    ]
