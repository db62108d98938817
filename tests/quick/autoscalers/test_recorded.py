"""What Karpenter 1.13 and cluster-autoscaler 1.36 wrote beside the lab, each with its kwok provider."""

import json
from functools import cache

import pytest

from tests.quick.autoscalers.scenes import text, verdict
from tests.quick.fixes import cluster as c
from tests.situations.case import DUMPS, explain_dump

STUCK, OWN_FAULT = "stuck cannot_help yes platform", "stuck cannot_help no application"
COMING, ZONE = "recovering scaling_up yes platform", "topology.kubernetes.io/zone"
KARPENTER = [
    ("slow", f"awaiting_node/slow {COMING}", "is launching the NodeClaim slow-", None),
    ("agent", f"awaiting_node/agent {COMING}", "is launching the NodeClaim agent-", None),
    ("capped", f"insufficient/cpu {STUCK}", "uses 4 of its cpu limit of 4", "cpu from 4 to 12"),
    ("gap", f"insufficient/cpu {STUCK}", "less than a whole node", "cpu from 6 to 8"),
    ("counted", f"insufficient/cpu {STUCK}", "1 of its nodes limit of 1", "nodes from 1 to 2"),
    ("fixed", f"insufficient/cpu {STUCK}", "static, with replicas: 1", "to 2 replicas"),
    ("tight", f"pool_limit/tight {STUCK}", "0 of its cpu limit of 2", "cpu from 2 to 4"),
    ("off", f"pool_limit/off {STUCK}", "0 of its cpu limit of 0", "Ask the owner"),
    (
        "classless",
        f"pool_not_ready/classless {STUCK}",
        "NodeClass not found",
        "Create the KWOKNodeClass missing",
    ),
    ("unready", f"pool_not_ready/unready {STUCK}", "SubnetsReady=False", "Repair the KWOKNodeClass broken"),
    ("lost", f"pool_not_ready/lost {STUCK}", "Node not registered with cluster", "do not join"),
    ("reserved", f"untolerated/dedicated {OWN_FAULT}", "NodePool reserved gives", "Tolerate"),
    ("typo", f"no_matching_node/workload {OWN_FAULT}", "offers workload=analytics", "to workload=analytics"),
    ("zonal", f"no_matching_node/{ZONE} {OWN_FAULT}", f"allows only {ZONE}=test-zone-a", "Drop"),
    ("flexible", f"no_matching_node/{ZONE} {OWN_FAULT}", "minValues: 2", "Lower the minValues"),
    ("small", f"too_large/cpu {OWN_FAULT}", "has 4 CPU", "larger instance type"),
    (
        "device",
        "pool_mismatch/zonal stuck cannot_help maybe application",
        "no instance type has",
        "allow a node",
    ),
]
TEMPLATE = "stuck cannot_help maybe platform"
CLUSTER_AUTOSCALER = [
    ("web", f"insufficient/cpu {STUCK}", "web: it has 1 of at most 1 node", "node group web from 1 to 2"),
    ("spot", f"pool_not_ready/spot {STUCK}", "InsufficientInstanceCapacity", "node group spot"),
    ("gpu", f"pool_mismatch/gpu {TEMPLATE}", "does not have accelerator=a100", "label/accelerator"),
    ("scratch", f"pool_mismatch/scratch {TEMPLATE}", "too little ephemeral-storage", "resources/ephemeral"),
]


@cache
def recording(program):
    return list(map(json.loads, (DUMPS.parent / "autoscaled" / f"{program}.jsonl").read_text().splitlines()))


@pytest.mark.parametrize(
    ("program", "name", "expected", "says", "fix"),
    [("karpenter", *each) for each in KARPENTER] + [("cluster-autoscaler", *e) for e in CLUSTER_AUTOSCALER],
)
def test_the_answer_names_what_decides(program, name, expected, says, fix):
    answer = explain_dump(recording(program), pod=f"deployment/{name}")

    assert verdict(answer) == expected
    assert says in text(answer)
    if fix:
        first = answer["fixes"][0]
        assert fix in f"{first['summary']} {first['steps'][0]['text']}"
        assert ". " not in first["summary"]
    else:
        assert not answer["fixes"]
    assert not [each for each in c.summaries(answer) if each.startswith("Add ") or "nodepool=" in each]
    assert "secret" not in json.dumps(answer)
