"""Where a patch goes, and who is said to undo it."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 1)
POOL = "nodeSelector/karpenter.sh~1nodepool"


@pytest.mark.parametrize(
    ("make", "path"), [(c.deployment, POOL), (c.cron_job, f"/spec/jobTemplate/spec/template/spec/{POOL}")]
)
def test_a_patch_touches_only_what_changes(make, path):
    first = c.explain(WEB, make([None], pool="wbe"))["fixes"][0]

    assert c.edits(first) == [("replace", path, "web")]
    assert first["steps"][0]["text"].endswith("A GitOps source needs the same edit.")


def test_a_misspelt_key_is_removed_and_the_right_one_added():
    first = c.explain(
        o.node("a", labels={"disk": "ssd"}), c.deployment([None], nodeSelector={"dsik": "ssd"})
    )["fixes"][0]

    assert c.edits(first) == [("remove", "nodeSelector/dsik"), ("add", "nodeSelector/disk", "ssd")]


def test_an_operators_statefulset_gets_no_command():
    top, *pods = c.stateful_set(
        [None, "web-0"], policy="Parallel", strategy={"type": "RollingUpdate"}, pool="wbe"
    )
    owner = {
        "apiVersion": "db.example.invalid/v1",
        "kind": "Cluster",
        "name": "db",
        "uid": "1",
        "controller": True,
    }

    first = c.explain(WEB, c.marked(top, ownerReferences=[owner]), pods)["fixes"][0]

    assert (c.commands(first), first["notes"][0]) == ([], "What the Cluster db does is not modelled.")
    assert "belongs to the Cluster db, whose operator would undo a patch" in first["steps"][0]["text"]


@pytest.mark.parametrize(
    ("target", "resource", "is_named"),
    [("stuck", "cpu", True), ("other", "cpu", False), ("stuck", "memory", False)],
)
def test_an_autoscaler_is_named_only_if_it_goes_by_the_request_that_changes(target, resource, is_named):
    metric = {
        "type": "Resource",
        "resource": {"name": resource, "target": {"type": "Utilization", "averageUtilization": 50}},
    }
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": target}, "metrics": [metric]}

    answer = c.explain(
        WEB,
        c.named("HorizontalPodAutoscaler", "scaler", spec=spec),
        c.deployment([None], cpu="5", memory="1Gi"),
    )

    assert ("HorizontalPodAutoscaler scaler" in answer["fixes"][0]["cost"]) == is_named


def test_a_persons_task_comes_before_a_command_and_new_nodes_come_last():
    workload = c.deployment([None], claim="data", cpu="1", serviceAccountName="app")
    refusal = 'serviceaccount "app" not found'

    first = c.explain(WEB, c.running("full", "web-0", cpu="4"), c.refused(workload, refusal))["fixes"][0]

    assert [step["cause"] for step in first["steps"]][:3] == [
        "claim_missing",
        "service_account_missing",
        "insufficient",
    ]
