"""The quota rules that would take many minutes to reach on a real cluster."""

import pytest

from exporter.diagnose.quota import quota_finding, refused_pods
from exporter.values import Controller, Event, Reference, Refusal, Workload
from exporter.watch.decode.controllers import ControllerObject

FORBIDDEN = 'Error creating: pods "web-x" is forbidden: '


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            f"{FORBIDDEN}exceeded quota: q, requested: pods=1,limits.cpu=2, used: pods=9",
            "exceeded limits.cpu,pods",
        ),
        (f"{FORBIDDEN}exceeded quota: q, requested: count/pods=1,<b>=1, used: x", "exceeded count/pods"),
        (f"{FORBIDDEN}failed quota: q: must specify limits.cpu,requests.memory", "request_unspecified "),
        (f"{FORBIDDEN}status unknown for quota: q, resources: pods", "usage_unknown "),
        (
            "Error creating: insufficient quota to match these scopes: [{PriorityClass In [high]}]",
            "exceeded ",
        ),
        ('Error creating: admission webhook "w" denied the request: exceeded quota: q, requested: x=1', None),
        (f"{FORBIDDEN}maximum cpu usage per Container is 1, but limit is 2", None),
    ],
)
def test_what_is_a_quotas_refusal(message, expected):
    finding = quota_finding(message)

    assert (finding and f"{finding.cause.name} {finding.detail}") == expected


@pytest.mark.parametrize(
    ("now", "last_created", "traits", "expected"),
    [
        pytest.param(1000 + 1300, 0, {}, 3, id="between two slow retries"),
        pytest.param(1000 + 1600, 0, {}, 0, id="no refusal for too long"),
        pytest.param(1010, 1005, {}, 0, id="created a pod since"),
        pytest.param(1010, 1005, {"failing_since": 900}, 3, id="created one, and its status still fails"),
        pytest.param(1010, 1000, {}, 3, id="refused the rest of a batch"),
        pytest.param(1010, 1000, {"one_at_a_time": True}, 0, id="got its one pod in the same second"),
    ],
)
def test_how_long_a_refusal_holds(now, last_created, traits, expected):
    event = Event(Reference("apps/v1", "ReplicaSet", "shop", "web"), "FailedCreate", "", "", 900, 1000)
    controller = Controller(Workload("deployment", "web"), missing=3, **traits)

    assert refused_pods(Refusal(event, controller, 900, last_created), now) == expected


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
