"""The answer about pods that an operator is refused."""

import json
from pathlib import Path

import pytest

from exporter.cli.pasted import explain_pasted
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.situations.case import explain_dump
from tests.situations.pruned import pruned

RECORDED = Path(__file__).parent / "recorded" / "volcano-job-refused.jsonl"
OVER = "is forbidden: exceeded quota: budget, requested: pods=1, used: pods=1, limited: pods=1"
DENIED = 'admission webhook "w.example" denied the request: no'
FULL = [o.node("a"), c.quota({"pods": "1"}, {"pods": "1"}), c.running("holder", "a")]
TRAINER = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "stuck"}}


def at(minute):
    return f"2026-01-01T11:{minute:02}:00Z"


FIRST, LAST = at(30), at(59)


def refusal(error=f'pods "stuck-worker-0" {OVER}', *, about=TRAINER, first=FIRST, last=LAST, **fields):
    subject = {"apiVersion": about["apiVersion"], "kind": about["kind"], "namespace": "shop"}
    subject |= {"name": about["metadata"]["name"], "uid": "u"}
    said = {"reason": "FailedCreatePod", "type": "Warning", "message": f"Error creating: {error}"}
    times = {"firstTimestamp": first, "lastTimestamp": last}
    return c.named("Event", f"said-{last}", involvedObject=subject, **said | times | fields)


def its_pod(pod, created):
    owner = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "stuck", "uid": "u"}
    return c.marked(pod, ownerReferences=[owner], creationTimestamp=created)


def counted(*objects):
    found = explain_dump(c.dump_of(*objects))["workloads"]
    return {f"{each['workload_type']}/{each['workload']}": each["pods"] for each in found}


def test_a_full_quota_is_named_with_its_holders_and_raised_unchecked():
    answer = c.explain(FULL, refusal())

    assert (answer["workload_type"], answer["reason"], answer["pods"]) == ("pytorchjob", "quota", 1)
    assert answer["since"] == at(30)
    assert "holder" in c.texts(answer)[0]
    assert "At least 1 pod cannot be created: only the events of the PyTorchJob stuck" in answer["notes"][0]
    assert c.commands(*answer["fixes"]) == [
        """kubectl -n shop patch resourcequota budget --type=merge -p '{"spec":{"hard":{"pods":"2"}}}'"""
    ]
    assert c.checked(answer) == []


@pytest.mark.parametrize(
    ("error", "cause", "cure"),
    [
        (f'pods "p" {OVER}', "exceeded", c.quota({"pods": "2"}, {"pods": "1"})),
        (
            'pods "p" is forbidden: error looking up service account shop/sa: serviceaccount "sa" not found',
            "service_account_missing",
            c.named("ServiceAccount", "sa"),
        ),
        (
            'pods "p" is forbidden: no PriorityClass with name high was found',
            "priority_class_missing",
            c.priority_class("high", 9),
        ),
        (
            'pods "p" is forbidden: violates PodSecurity "baseline:latest": host namespaces',
            "pod_security",
            c.namespace(**{"pod-security.kubernetes.io/enforce": "privileged"}),
        ),
    ],
)
def test_it_recovers_once_what_refused_it_has_changed(error, cause, cure):
    before, after = c.explain(o.node("a"), refusal(error)), c.explain(o.node("a"), refusal(error), cure)

    assert (before["state"], before["cause"], c.commands(*before["fixes"])) == ("stuck", cause, [])
    assert after["state"] == "recovering"
    assert "kubectl" not in str(after["awaited"])


def test_a_pod_that_waits_beside_those_that_are_refused_has_no_checked_fix():
    waiting = its_pod(o.pod("stuck-master-0", cpu="64") | {"status": {"phase": "Pending"}}, at(30))

    answer = c.explain(
        FULL, c.unschedulable(waiting, "0/1 nodes are available: 1 Insufficient cpu."), refusal()
    )

    assert (answer["pods"], c.causes(answer), c.checked(answer)) == (2, ["too_large", "exceeded"], [])
    assert "pytorchjob" not in str(c.commands(*answer["fixes"]))


@pytest.mark.parametrize(
    ("objects", "is_counted"),
    [
        pytest.param([refusal(), its_pod(c.running("p", "a"), at(40))], True, id="a pod before"),
        pytest.param([refusal(last=at(55)), its_pod(c.running("p", "a"), at(56))], False, id="a pod since"),
        pytest.param([refusal(last=at(45))], True, id="between slow retries"),
        pytest.param([refusal(first=at(1), last=at(40))], False, id="the events have stopped"),
        pytest.param([refusal(first=at(50), last=at(50))], False, id="never repeated"),
        pytest.param(
            [
                refusal(
                    'pods "p" is forbidden: no new content in namespace shop because it is being terminated'
                )
            ],
            False,
            id="its namespace is being deleted",
        ),
        pytest.param([refusal(about=TRAINER | {"kind": "A b"})], False, id="no kind"),
        pytest.param([refusal(about=TRAINER | {"metadata": {"name": "<b>"}})], False, id="no name"),
    ],
)
def test_whether_it_counts(objects, is_counted):
    assert counted(FULL, *objects) == ({"pytorchjob/stuck": 1} if is_counted else {})


def test_an_old_event_that_was_reused_once_proves_no_long_wait():
    assert c.overview(FULL, refusal(first=at(1), count=2))["since"] == at(59)


@pytest.mark.parametrize(
    ("own", "operators", "expected"),
    [
        (f'pods "stuck-new-x7k2p" {OVER}', f'pods "stuck-new-b4n9z" {OVER}', 0),
        (f'pods "stuck-new-" {OVER}', f'pods "stuck-new-" {OVER}', 0),
        (DENIED, DENIED, 0),
        (f'pods "stuck-new-x7k2p" {OVER}', f'pods "stuck-worker-0" {OVER}', 1),
        (f'pods "stuck-new-x7k2p" {OVER}', DENIED, 1),
    ],
)
def test_an_operator_that_repeats_its_controllers_refusal_is_not_counted_again(own, operators, expected):
    found = counted(FULL, c.refused(c.deployment([None, None]), own), refusal(operators))

    assert (found["deployment/stuck"], found.get("pytorchjob/stuck", 0)) == (2, expected)


@pytest.mark.parametrize(
    ("kind", "name", "workload"),
    [
        ("TaskRun", "build-run-x7k2p-compile", "taskrun/build"),
        ("SparkApplication", "nightly-1767268800000000000", "sparkapplication/nightly"),
        ("CloneSet", "web-x7k2p", "cloneset/web-x7k2p"),
    ],
)
def test_a_run_is_named_as_its_pods_would_be(kind, name, workload):
    assert counted(refusal(about=TRAINER | {"kind": kind, "metadata": {"name": name}})) == {workload: 1}


def test_the_copy_of_a_pod_in_an_event_reaches_no_answer_and_no_dump():
    copy = ', pod: {"metadata":{"annotations":{"note":"hunter2"}}}' + " " * 100_000
    events = [
        refusal(reason="FailedCreate", message=f'failed to create pod: pods "p" {OVER}{copy}'),
        refusal(reason="FailedCreate", message=f"failed to create pod: timeout{copy}", last=at(58)),
    ]

    assert "hunter2" not in json.dumps([c.explain(FULL, events), pruned(c.dump_of(events))])


@pytest.mark.parametrize(("namespace", "cause"), [("shop", "exceeded"), ("locked", "pod_security")])
def test_what_volcanos_controller_wrote(namespace, cause):
    """Volcano 1.7, with a Job of three pods under a quota of one, and one of two under `restricted`."""
    items = [json.loads(line) for line in RECORDED.read_text().splitlines()]

    for dump in items, pruned(items):
        found = explain_dump(dump, namespace=namespace)["workloads"]
        [answer] = (each for each in found if each["cause"] == cause)
        assert (answer["workload_type"], answer["workload"], answer["pods"]) == ("job", "stuck", 2)
        assert answer["message"].startswith('pods "stuck-worker-')
        assert "StatusDetails" not in str(answer)


def test_a_pasted_event_of_an_operator():
    line = f'Warning  FailedToCreateHeadPod  5s  kuberay  Failed to create head Pod shop/p, pods "p" {OVER}'

    assert explain_pasted(line).cause == "exceeded"
