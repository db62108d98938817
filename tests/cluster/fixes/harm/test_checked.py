"""A fix is checked only if it works. `stage.fixes` follows each that is."""

import json

import pytest

from lab.exporter import run_command
from lab.fixes import add_nodes
from lab.processes import assert_becomes
from tests.cluster.fixes.harm import situations
from tests.cluster.fixes.harm.stage import commands
from tests.cluster.fixes.stuck import KINDS


def test_a_paused_rollout_stays_paused_and_its_pod_is_placed(stage):
    fixes = stage.fixes(situations.paused_rollout)

    assert fixes[0]["checked"]
    assert "resume" not in commands(fixes)


def test_a_member_that_would_return_from_the_old_revision(stage):
    fixes = stage.fixes(situations.member_0_is_down("OrderedReady", {"type": "RollingUpdate"}))

    assert fixes[0]["checked"]


def test_a_request_is_not_lowered_below_the_minimum_for_pods(stage):
    fixes = stage.fixes(situations.minimum_for_pods)

    assert fixes[0]["checked"]
    assert "requests/cpu" not in commands(fixes)


@pytest.mark.parametrize(
    "situation", [situations.one_volume_for_three_members, situations.driver_reports_no_capacity]
)
def test_no_fix_is_checked_while_volumes_are_lacking(stage, situation):
    fixes = stage.fixes(situation)

    assert [fix for fix in fixes if fix["checked"] or not fix["notes"]] == []


def test_a_new_node_cannot_attach_the_disk_of_another_replica(stage):
    fixes = stage.fixes(situations.one_disk_for_two_replicas)

    assert [fix for fix in fixes if fix["checked"] and any(step["add_nodes"] for step in fix["steps"])] == []


def test_a_dump_of_one_namespace_checks_no_fix(plane, stage):
    stage.build(situations.another_namespace_fills_the_node)
    namespace = stage.kube.namespace
    dump = plane.kubectl("get", KINDS, "-n", namespace, "-o", "json").stdout

    result = run_command(
        "explain", "deployment/stuck", "-n", namespace, "--dump", "-", "-o", "json", stdin=dump
    )

    answer = json.loads(result.stdout)
    assert answer["fixes"]
    assert [fix for fix in answer["fixes"] if fix["checked"] or not fix["notes"]] == []


def test_one_node_is_needed_where_one_places_them_all(stage, exporter):
    stage.build(situations.spread_over_two_full_nodes)
    assert stage.judge.ask(stage.workload)["pods"] == 10

    assert_becomes(lambda: exporter.value("pending_pods_nodes_needed"), 1, timeout=15)
    add_nodes(stage.kube, like="web-0", count=1)
    assert stage.judge.runs(stage.workload, patience=20)
