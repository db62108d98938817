"""Work and serving pods are kept, and side effects are said. `stage.fixes` watches each checked fix."""

from accuracy.harm.by_hand import to_move
from accuracy.harm.checks.serving import fewest_stated
from tests.cluster.fixes.harm import situations
from tests.cluster.fixes.harm.stage import commands, words


def test_a_run_with_nine_of_ten_completions_is_kept(stage):
    fixes = stage.fixes(situations.last_of_ten_completions)

    assert fixes[0]["checked"]
    assert "delete job" not in commands(fixes)


def test_a_job_whose_other_pods_run_is_kept(stage):
    fixes = stage.fixes(situations.third_pod_of_a_job)

    assert fixes[0]["checked"]
    assert "delete job" not in commands(fixes)
    assert not any("delete the job" in words(fix).lower() for fix in fixes)


def test_a_rollout_that_would_stop_the_wrong_pod_gets_a_node(stage):
    first, *_ = stage.fixes(situations.new_pod_needs_the_older_pods_node)

    assert first["checked"]
    assert any(step["add_nodes"] for step in first["steps"])
    assert fewest_stated(first) is None


def test_the_member_that_is_down_returns_before_another_is_restarted(stage):
    first, *_ = stage.fixes(situations.member_0_is_down("Parallel", {}))

    assert first["checked"]
    assert fewest_stated(first) is None


def test_moving_a_pod_that_has_no_place_and_may_not_go_is_not_checked(stage):
    fixes = stage.fixes(situations.pod_in_the_way(allowed_to_go=0))

    assert [fix for fix in fixes if fix["checked"] and any(map(to_move, fix["steps"]))] == []


def test_a_guaranteed_pod_stays_so_or_the_fix_says_so(stage):
    fixes = stage.fixes(situations.guaranteed_and_too_large)

    assert any(fix["checked"] and "cpu" in commands([fix]) for fix in fixes)


def test_the_operator_and_the_autoscaler_are_named(stage):
    fixes = stage.fixes(situations.owned_and_autoscaled)

    lowering = [words(fix) for fix in fixes if "request" in fix["summary"]]
    assert lowering
    assert all("main-shop" in each and "follows-the-load" in each for each in lowering)
