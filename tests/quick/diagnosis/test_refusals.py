"""Refusals that would take many minutes, or other programs, to reach on a real cluster."""

import pytest

from exporter.diagnosis.refusals import refusal_blocker, refused_pods, refused_since
from exporter.kube.decode.controllers import ControllerObject
from exporter.model.events import ControllerStatus, Event, Refusal
from exporter.model.references import Reference, Workload

FORBIDDEN = 'Error creating: pods "web-x" is forbidden: '
OVER = "exceeded quota: q, requested:"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"{OVER} pods=1,limits.cpu=2, used: pods=9", "quota/exceeded/limits.cpu,pods"),
        (f"{OVER} count/pods=1,<b>=1, used: x", "quota/exceeded/count/pods"),
        ("failed quota: q: must specify limits.cpu,requests.memory", "quota/request_unspecified/"),
        ("status unknown for quota: q, resources: pods", "quota/usage_unknown/"),
        ("quota usage is negative for resource(s): pods", "quota/usage_unknown/"),
        ("insufficient quota to match these scopes: [{PriorityClass In [high]}]", "quota/exceeded/"),
        (
            f'admission webhook "w.example" denied the request: {OVER} x=1',
            "admission/webhook_denied/w.example",
        ),
        (f"ValidatingAdmissionPolicy 'p' with binding 'b' denied request: {OVER} x=1", "admission/policy/"),
        ("unable to validate against any security context constraint: []", "admission/policy/"),
        ("maximum cpu usage per Container is 1, but limit is 2", "admission/limit_range/"),
        ("the moon is full", "admission/refused/"),
        ("unable to create new content in namespace shop because it is being terminated", None),
    ],
)
def test_who_refuses(message, expected):
    blocker = refusal_blocker(FORBIDDEN + message)

    assert (blocker and f"{blocker.cause!r}/{blocker.detail}") == expected


@pytest.mark.parametrize(
    ("now", "last_created", "traits", "expected"),
    [
        pytest.param(1000 + 1300, 0, {}, 3, id="between two slow retries"),
        pytest.param(1000 + 1600, 0, {}, 0, id="no refusal for too long"),
        pytest.param(1010, 1005, {}, 0, id="created a pod since"),
        pytest.param(1010, 1005, {"failing_since": 900}, 3, id="created one, and its status still fails"),
        pytest.param(1010, 1000, {}, 3, id="refused the rest of a batch"),
        pytest.param(1010, 1000, {"next_pod": "web-3"}, 0, id="got its one pod in the same second"),
        pytest.param(1010, 1000, {"next_pod": "web-2"}, 3, id="was refused the next in the same second"),
    ],
)
def test_how_long_a_refusal_holds(now, last_created, traits, expected):
    message = "create Pod web-2 in StatefulSet web failed"
    event = Event(Reference("apps/v1", "StatefulSet", "shop", "web"), "FailedCreate", message, "", 900, 1000)
    controller = ControllerStatus(Workload("statefulset", "web"), missing=3, **traits)

    assert refused_pods(Refusal(event, controller, 900, last_created), now) == expected
    assert refused_since(Refusal(event, controller, 900, last_created)) == max(900, last_created)


@pytest.mark.parametrize(
    ("spec", "status", "expected"),
    [
        ({"completions": 10}, {"succeeded": 8, "active": 1}, 1),
        ({}, {"succeeded": 1}, 0),
        ({"podReplacementPolicy": "Failed"}, {"active": 1, "terminating": 2}, 1),
        ({"podReplacementPolicy": "TerminatingOrFailed"}, {"active": 1, "terminating": 2}, 3),
        ({}, {"conditions": [{"type": "FailureTarget", "status": "True"}]}, 0),
        ({}, {"active": 6}, 0),
    ],
)
def test_a_jobs_missing_pods(spec, status, expected):
    job = {"kind": "Job", "metadata": {}, "spec": {"parallelism": 4, **spec}, "status": status}

    assert ControllerObject.model_validate(job).value().missing == expected
