"""The verdicts of `check` that turn on more than one workload, on autoscalers, or on chance."""

import re

import pytest

from lab import autoscalers as a
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.situations.predicting import revised, rolling, with_spec


def test_workloads_that_fit_alone_and_not_together_fail_the_command(cluster):
    one = cluster(o.node("only"))
    first, second = o.deployment("first", 1, cpu="3"), o.deployment("second", 1, cpu="3")

    result = one.check(first, second)

    assert [one.check(each).status for each in (first, second)] == [0, 0]
    assert (result.status, result.verdicts) == (3, {"first": "unknown", "second": "stuck"})
    assert "It competes with deployment shop/first" in result.notes


def test_what_the_scheduler_may_give_away_is_unknown(cluster):
    nodes = cluster(o.node("plain"), o.node("fast", labels={"disk": "ssd"}))

    result = nodes.check(
        o.deployment("any", 1, cpu="3"), o.deployment("db", 1, cpu="3", nodeSelector={"disk": "ssd"})
    )

    assert (result.status, result.verdicts) == (0, {"any": "fits", "db": "unknown"})
    assert "the scheduler's scoring" in result.notes


def preferring(label, operator):
    term = {"weight": 1, "preference": {"matchExpressions": [o.expression(label, operator)]}}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}


@pytest.mark.parametrize(
    ("taints", "affinity", "verdict"),
    [
        ([], preferring("disk", "DoesNotExist"), "fits"),
        ([], preferring("disk", "Exists"), "stuck"),
        (["costly:PreferNoSchedule"], {}, "fits"),
    ],
)
def test_preferences_decide_what_the_scheduler_gives_away(cluster, taints, affinity, verdict):
    nodes = cluster(o.node("plain"), o.node("fast", labels={"disk": "ssd"}, taints=taints))

    result = nodes.check(
        o.deployment("any", 1, cpu="3", affinity=affinity),
        o.deployment("db", 1, cpu="3", nodeSelector={"disk": "ssd"}),
    )

    assert result.verdicts["db"] == verdict


@pytest.mark.parametrize("others", [30, 300])
def test_a_preferred_node_is_found_among_many(cluster, others):
    nodes = cluster(o.nodes("web", others), o.node("fast", labels={"disk": "ssd"}))

    result = nodes.check(
        o.deployment("any", 1, cpu="3", affinity=preferring("disk", "Exists")),
        o.deployment("db", 1, cpu="3", nodeSelector={"disk": "ssd"}),
    )

    assert result.verdicts["db"] == "stuck"


def test_a_pod_is_drawn_to_the_pods_that_need_it(cluster):
    client = c.running("client", "fast", affinity=o.inter_pod("podAffinity", "any"))
    nodes = cluster(o.node("plain", cpu="5"), o.node("fast", labels={"disk": "ssd"}), client)

    result = nodes.check(
        o.deployment("any", 1, cpu="3"), o.deployment("db", 1, cpu="3", nodeSelector={"disk": "ssd"})
    )

    assert result.verdicts["db"] == "stuck"


def test_a_workload_that_loses_in_most_orders_is_stuck(cluster):
    result = cluster(o.node("only")).check(*(o.deployment(name, 1, cpu="3") for name in "abc"))

    assert (result.verdicts["b"], result.verdicts["c"]) == ("stuck", "stuck")
    assert re.search(r"shop/b: .* it failed in \d+ of 64 simulations", result.notes)


def test_a_refused_workload_may_take_the_quota_that_a_stateful_sets_member_frees(cluster):
    live = cluster(o.node("only"), c.stateful_set(["only"] * 3), c.quota({"pods": "3"}, {"pods": "3"}))
    db = revised(o.stateful_set("stuck", 3))

    assert live.check(db).verdicts == {"stuck": "fits"}
    assert live.check(db, o.deployment("web", 1)).verdicts["stuck"] in {"unknown", "stuck"}


def test_none_of_many_workloads_fits_if_any_of_them_may_be_the_one_too_many(cluster):
    result = cluster(o.nodes("web", 8)).check(*(o.deployment(f"app-{n}", 1, cpu="1") for n in range(33)))

    assert sorted(result.verdicts.values()) == ["stuck", *["unknown"] * 32]


def test_the_answer_repeats(cluster):
    nodes, workloads = (
        cluster(o.nodes("web", 3)),
        [o.deployment(f"app-{n}", 2, cpu=f"{n}100m") for n in (1, 2, 3)],
    )

    assert nodes.check(*workloads) == nodes.check(*workloads)


def test_a_daemon_set_needs_room_on_each_node(cluster):
    nodes = cluster(o.nodes("web", 3), o.node("gpu", taints=["gpu"]), c.running("full", "web-1", cpu="4"))

    agent = nodes.check(o.daemon_set("agent", cpu="100m")).of("agent")

    assert (agent["verdict"], agent["pods"], agent["unplaced"]) == ("stuck", 3, 1)
    assert "web-1" in agent["blockers"][0]["text"]


def test_a_cron_jobs_next_run_gets_what_is_left_and_a_suspended_one_has_none(cluster):
    one, web, nightly = (
        cluster(o.node("only")),
        o.deployment("web", 1, cpu="3"),
        o.cron_job("nightly", cpu="2"),
    )

    assert one.check(nightly, web).verdicts == {"nightly": "stuck", "web": "fits"}
    assert one.check(with_spec(nightly, suspend=True), web).of("nightly")["pods"] == 0


def test_a_cron_job_whose_runs_cannot_overlap_gets_the_room_of_the_last(cluster):
    one, nightly = (
        cluster(o.node("only"), c.cron_job(["only"], active=True, cpu="3")),
        o.cron_job("stuck", cpu="3"),
    )

    assert one.check(nightly).verdicts == {"stuck": "stuck"}
    assert one.check(with_spec(nightly, concurrencyPolicy="Forbid")).verdicts == {"stuck": "fits"}


def test_fewer_replicas_take_effect_before_the_new_template(cluster):
    live = cluster(o.node("only"), c.deployment(["only"] * 4, cpu="1"))
    web = revised(o.deployment("stuck", 4, cpu="1"))

    assert live.check(web).verdicts == {"stuck": "stuck"}
    assert live.check(with_spec(web, replicas=3, strategy=rolling(1, 0))).verdicts == {"stuck": "fits"}


def test_a_paused_rollout_is_unknown(cluster):
    live = cluster(o.node("only"), c.deployment(["only"], paused=True))

    assert live.check(revised(o.deployment("stuck", 1, cpu="9"))).verdicts == {"stuck": "unknown"}


def test_more_pods_than_are_simulated_never_fit(cluster, monkeypatch):
    monkeypatch.setattr("exporter.predict.applied.MOST_PODS", 50)
    web = o.deployment("web", 2_000_000_000)

    assert cluster(o.node("small", pods="10")).check(web).verdicts == {"web": "stuck"}
    assert cluster(o.node("large")).check(web).verdicts == {"web": "unknown"}


def test_a_claim_or_a_controller_that_a_quota_refuses_is_stuck(cluster):
    hard = {"requests.storage": "500Mi", "count/jobs.batch": "0"}
    limited = cluster(
        o.node("only"), c.quota(hard, dict.fromkeys(hard, "0")), o.storage_class("fast", provisioner="unused")
    )

    result = limited.check(o.claim("disk", "fast"), o.deployment("web", 1, claim="disk"), o.job("once"))

    assert result.verdicts == {"web": "stuck", "once": "stuck"}
    assert "requests.storage has 0 used of 500Mi" in result.blockers("web")
    assert "count/jobs.batch has 0 used of 0" in result.blockers("once")


def test_a_volume_that_is_made_at_once_may_be_in_any_zone(cluster):
    zones = o.node("a", zone="a"), o.node("b", zone="b"), o.storage_class("fast", provisioner="unused")
    db = o.stateful_set("db", 1, cpu="1", claims=[o.claim("data", "fast")])

    assert cluster(*zones).check(db).verdicts == {"db": "fits"}
    assert cluster(*zones, c.running("full", "b", cpu="4")).check(db).verdicts == {"db": "unknown"}


def test_a_class_whose_provisioner_shows_no_sign_of_life_is_unknown(cluster):
    gp2 = o.storage_class("gp2", "WaitForFirstConsumer", "kubernetes.io/aws-ebs")

    result = cluster(o.node("only"), gp2).check(o.stateful_set("db", 1, claims=[o.claim("data", "gp2")]))

    assert result.verdicts == {"db": "unknown"}
    assert "ebs.csi.aws.com, which has no CSIDriver" in result.notes


def test_a_node_pool_scales_up_until_its_limit_for_all_workloads_together(cluster):
    node = o.node("web-0", pool="web", labels={a.INSTANCE_TYPE: "m.large"})
    pool = a.node_pool("web", a.of_type("m.large"), limits={"cpu": "12"}, used={"cpu": "4"})
    full = cluster(node, pool, c.running("full", "web-0", cpu="4"))
    web, api = o.deployment("web", 2, cpu="3"), o.deployment("api", 1, cpu="3")

    result = full.check(web)

    assert (result.status, result.verdicts) == (0, {"web": "scales_up"})
    assert "2 new nodes from the NodePool web" in result.notes
    assert full.check(web, api).status == 3
    assert "pool_limit" in full.check(with_spec(web, replicas=3)).causes("web")


def test_a_node_group_scales_up_until_its_maximum(cluster):
    def with_groups(*groups):
        node = o.node("web-0", labels={"eks.amazonaws.com/nodegroup": "web"})
        return cluster(node, c.running("full", "web-0", cpu="4"), a.status_config_map(*groups, at=c.NOW))

    web = o.deployment("web", 2, cpu="3")

    assert with_groups(a.node_group("web", 1, 3)).check(web).verdicts == {"web": "scales_up"}
    at_most = with_groups(a.node_group("web", 1, 2)).check(web)
    assert (at_most.verdicts, "has 1 of at most 2 nodes" in at_most.notes) == ({"web": "stuck"}, True)
    assert with_groups(a.node_group("web", 1, 3, "Backoff")).check(web).verdicts == {"web": "stuck"}
    assert with_groups(a.node_group("web", 1, 3)).check(o.deployment("web", 1, cpu="5")).verdicts == {
        "web": "stuck"
    }
    assert with_groups(a.node_group("web", 1, 1), a.node_group("empty", 0, 3)).check(web).verdicts == {
        "web": "unknown"
    }


def test_a_fix_is_an_edit_by_file_line_and_field_and_never_a_command(cluster):
    result = cluster(o.nodes("web", 1)).check(o.deployment("web", 1, pool="wbe"))

    [step] = result.of("web")["fixes"][0]["steps"]
    field = f"spec.template.spec.nodeSelector[{o.POOL}]"
    assert step["edits"] == [{"file": "<stdin>", "line": 19, "field": field, "value": "web"}]
    assert f'At <stdin>:19 set {field} to "web".' in step["text"]
    assert not any(step["command"] for fix in result.of("web")["fixes"] for step in fix["steps"])


def test_no_edit_crosses_a_guard(cluster):
    result = cluster(o.node("plane", taints=[o.CONTROL_PLANE])).check(o.deployment("web", 1))

    assert result.verdicts == {"web": "stuck"}
    assert not any(step["edits"] for fix in result.of("web")["fixes"] for step in fix["steps"])


def test_where_no_other_edit_helps_it_offers_the_replicas_that_fit(cluster):
    result = cluster(o.node("only"), c.quota({"pods": "2"}, {"pods": "0"})).check(o.deployment("web", 5))

    summaries = [(fix["summary"], fix["checked"]) for fix in result.of("web")["fixes"]]
    assert summaries == [("Raise the quota budget to pods=5.", True), ("Lower its replicas to 2.", True)]


def test_the_text_leads_with_the_verdict_then_has_a_line_for_each_and_then_details(cluster):
    result = cluster(o.node("only")).check(o.deployment("small", 2), o.job("large", cpu="9"), flags=())

    assert result.output.split("\n")[:6] == [
        "stuck: of 2 workloads, 1 would be stuck and 1 would fit.",
        "",
        "VERDICT  NAMESPACE  WORKLOAD          PODS  UNPLACED  WHY",
        "stuck    shop       job/large         1     1         resource/too_large (cpu)",
        "fits     shop       deployment/small  2     0",
        "",
    ]
    assert "\njob shop/large: stuck\nBlocker" in result.output
    assert "deployment shop/small" not in result.output


def test_hooks_do_not_take_the_room_of_the_release(cluster):
    def hook(name, when):
        return c.marked(o.job(name, cpu="2"), annotations={"helm.sh/hook": when})

    result = cluster(o.node("only")).check(
        hook("test", "test"), hook("migrate", "pre-install,pre-upgrade"), o.deployment("web", 1, cpu="3")
    )

    assert result.verdicts == {"migrate": "fits", "web": "fits", "test": "stuck"}


def test_each_object_without_a_name_is_created(cluster):
    jobs = [o.job("", cpu=cpu) | {"metadata": {"generateName": "run-"}} for cpu in ("100", "1")]

    assert cluster(o.node("only")).check(*jobs).verdicts == {"run": "stuck", "run-2": "fits"}


def test_keda_scales_up_from_zero_and_another_projects_target_is_unknown(cluster):
    def scaled(**target):
        spec = {"scaleTargetRef": target, "minReplicaCount": 2}
        return c.named("ScaledObject", target["name"], apiVersion="keda.sh/v1alpha1", spec=spec)

    result = cluster(o.node("only")).check(
        o.deployment("web", 0, cpu="3"), scaled(name="web"), scaled(name="canary", kind="Rollout")
    )

    assert result.verdicts == {"web": "stuck", "canary": "unknown"}


def test_a_field_that_only_the_live_object_has_is_to_be_set_to_null(cluster):
    live = cluster(o.nodes("web", 1), c.deployment([None], nodeSelector={"disk": "ssd"}))

    result = live.check(o.deployment("stuck", 1))

    assert "nodeSelector.disk to null, since only the live object has it" in result.output


def test_what_an_autoscaler_adds_comes_after_the_other_workloads(cluster):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 3, "maxReplicas": 9}
    between = [o.deployment(f"idle-{number}", 0) for number in range(8)]
    limited = cluster(o.node("only"), c.quota({"pods": "3"}, {"pods": "0"}))

    result = limited.check(
        o.deployment("web", 1),
        c.named("HorizontalPodAutoscaler", "web", spec=spec),
        *between,
        o.deployment("last", 1),
    )

    assert (result.verdicts["web"], result.verdicts["last"]) == ("stuck", "fits")


def test_pods_preempt_side_by_side_and_keep_the_room_while_their_victims_stop(cluster):
    victims = [c.of_a_replica_set(f"low-{n}", f"web-{n}", cpu="4") for n in range(2)]
    full = cluster(o.nodes("web", 2), victims, c.priority_class("high", 100))

    result = full.check(o.deployment("web", 2, cpu="3", priorityClassName="high"), o.job("late", cpu="2"))

    assert result.verdicts == {"web": "fits", "late": "stuck"}
    assert "It would preempt shop/low-0" in result.notes
    assert result.of("web")["preempts"] == ["shop/low-0", "shop/low-1"]
