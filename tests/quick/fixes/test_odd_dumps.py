"""A dump that somebody has edited gets an answer or a clear error, whatever stands in a field."""

import json
import random
from contextlib import suppress

import pytest

from exporter.errors import CommandError
from lab import objects as o
from tests.quick.fixes import cluster as c

_RICH = {
    "securityContext": {"sysctls": [{"name": "a"}], "seccompProfile": {"type": "RuntimeDefault"}},
    "volumes": [{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": o.claim("tmp")["spec"]}}}],
    "affinity": o.apart_from("stuck"),
    "tolerations": o.tolerate("spot"),
    "serviceAccountName": "builder",
    "priorityClassName": "system-node-critical",
    "runtimeClassName": "unused",
}
_WORKLOADS = [
    c.deployment([None], old=["web-0"], cpu="5", port=80, **_RICH),
    c.stateful_set([None, "web-1"], policy="Parallel", claims=[o.claim("data", "fast")], cpu="1"),
    c.daemon_set(on=["web-0"], waiting=["web-1"], cpu="5", tolerations=o.tolerate("reserved")),
    c.job([None], cpu="1", **_RICH),
    c.cron_job([None], cpu="1"),
    [c.running("stuck", None, cpu="9", **_RICH)],
]
_POLICIES = [
    c.limit_range("Container", min={"cpu": "1m"}, default={"memory": "1Gi"}),
    c.quota({"pods": "1"}, {"pods": "1"}),
    c.namespace(**{"pod-security.kubernetes.io/enforce": "restricted"}),
]


def fields_in(value):
    pairs = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in pairs:
        yield value, key
        yield from fields_in(inner)


@pytest.mark.parametrize("seed", range(6))
def test_any_value_in_any_field(seed):
    chance, answers = random.Random(seed), []
    for _ in range(25):
        objects = json.loads(json.dumps([*chance.sample(_POLICIES, chance.randint(0, 3)), *_WORKLOADS[seed]]))
        parent, key = chance.choice([field for each in objects for field in fields_in(each.get("spec"))])
        parent[key] = chance.choice([None, "", "x", 0, -1, 10**9, True, [], [1], {}, {"a": 1}])
        with suppress(CommandError):
            answers.append(c.explain(o.nodes("web", 2, taints=["reserved"]), objects))

    assert len(answers) > 20
    assert all(each["fixes"] or each["awaited"] for each in answers)


def test_a_quantity_that_is_a_number_and_a_null_are_what_they_would_be_to_the_api_server():
    top, replica_set, pod = c.deployment([None], cpu="8")
    clean = c.explain(o.nodes("web", 1), top, replica_set, pod)["fixes"]
    for spec in (top["spec"]["template"]["spec"], pod["spec"]):
        spec["containers"][0] |= {
            "resources": {"requests": {"cpu": 8}, "limits": None},
            "securityContext": None,
        }

    assert c.explain(o.nodes("web", 1), top, replica_set, pod)["fixes"] == clean
