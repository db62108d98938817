"""Answers where there are NodePools."""

import json

import pytest

from lab import autoscalers as a
from lab import objects as o
from tests.quick.autoscalers.scenes import (
    NO_ROOM,
    SYSTEM,
    aged,
    ago,
    full,
    nominated,
    refused,
    text,
    verdict,
    waiting,
)
from tests.quick.fixes import cluster as c
from tests.situations.case import explain_dump

STUCK, COMING = "stuck cannot_help yes platform", "recovering scaling_up yes platform"
OLD_POOL = aged(600, a.node_pool("gpu"))
ONE_TYPE = {"pool": "web", "labels": {a.INSTANCE_TYPE: "m.large"}}
NO_CLAIM = a.node_claim("other-x", a.condition("Ready"))


def capped(limit="4", **spec):
    return a.node_pool("web", a.of_type("m.large"), limits={"cpu": limit}, used={"cpu": "4"}, **spec)


@pytest.mark.parametrize(
    ("pool", "spec"),
    [
        (a.node_pool("gpu"), {"pool": "gpu"}),
        (a.node_pool("gpu", labels={"team": "ml"}), {"nodeSelector": {"team": "ml"}}),
        (a.node_pool("gpu", o.expression("team", "Exists")), {"nodeSelector": {"team": "any"}}),
        (a.node_pool("gpu"), {"nodeSelector": {o.ZONE: "b", "karpenter.k8s.aws/instance-family": "c7g"}}),
        (a.node_pool("gpu"), {"cpu": "32"}),
        (a.node_pool("gpu", taints=[o.GPU]), {"devices": {o.GPU: "1"}, "tolerations": o.tolerate(o.GPU)}),
        (a.node_pool("gpu", taints=["soft:PreferNoSchedule"]), {"pool": "gpu"}),
        (a.node_pool("gpu") | {"apiVersion": "karpenter.sh/v1beta1", "status": {}}, {"pool": "gpu"}),
        (a.node_pool("gpu", limits={o.GPU: "0", "cpu": "100"}), {"pool": "gpu"}),
    ],
)
def test_a_pool_with_no_nodes_that_suits_the_pod_is_waited_for(pool, spec):
    answer = c.explain(SYSTEM, pool, waiting(**spec))

    assert verdict(answer) == f"awaiting_node/gpu {COMING}"
    assert (answer["awaited"], answer["fixes"]) == (["The NodePool gpu can give it a node."], [])
    assert answer["node_pool"] == "gpu"


def test_a_pod_that_lacks_room_keeps_its_cause_while_it_waits():
    answer = c.explain(full(**ONE_TYPE), capped("100"), waiting(3, NO_ROOM, cpu="3"))

    assert (verdict(answer), answer["fixes"]) == (f"insufficient/cpu {COMING}", [])


def test_a_pool_that_gives_no_node_in_the_usual_time_is_stuck():
    answer = c.explain(SYSTEM, OLD_POOL, waiting(pool="gpu", minutes=6))

    assert verdict(answer) == f"pool_stalled/gpu {STUCK}"
    assert c.summaries(answer) == [
        "Check that Karpenter runs, and read what its log says of the NodePool gpu."
    ]


def test_the_clock_starts_again_when_the_pool_becomes_ready():
    pool = aged(600, a.node_pool("gpu", conditions=[a.condition("Ready", at=ago(1))]))

    assert verdict(c.explain(SYSTEM, pool, waiting(pool="gpu", minutes=90))) == f"awaiting_node/gpu {COMING}"


def test_a_stalled_pool_leaves_the_fixes_that_need_no_node():
    node = [o.node("n", **ONE_TYPE), c.running("other", "n", cpu="2")]

    answer = c.explain(node, aged(60, capped("100")), waiting(1, NO_ROOM, cpu="3", minutes=9))

    assert c.causes(answer) == ["insufficient", "pool_stalled"]
    assert [each.split()[0] for each in c.summaries(answer)[:2]] == ["Check", "Lower"]


@pytest.mark.parametrize(
    ("minutes", "objects", "says"),
    [
        (20, [aged(16, a.node_claim("gpu-a")), nominated("gpu-a")], "Node not registered with cluster"),
        (40, [aged(5, a.node_claim("gpu-c")), nominated("gpu-c", 5)], "do not register"),
        (
            40,
            [aged(1, a.node_claim("gpu-c")), nominated("gpu-b", 17), nominated("gpu-c", 1)],
            "replaces them",
        ),
        (5, [NO_CLAIM, nominated("gpu-a", 4), nominated("gpu-b", 2)], "deleted before"),
        (
            1,
            [a.node_claim("gpu-a", a.condition("Launched", "False", "Failed", "VcpuLimitExceeded"))],
            "VcpuLimit",
        ),
    ],
)
def test_claims_that_do_not_become_nodes_are_no_node_coming(minutes, objects, says):
    answer = c.explain(SYSTEM, OLD_POOL, *objects, waiting(pool="gpu", minutes=minutes))

    assert verdict(answer) == f"pool_not_ready/gpu {STUCK}"
    assert says in text(answer)


@pytest.mark.parametrize(
    ("minutes", "objects"),
    [
        (10, [aged(10, a.node_claim("gpu-a"))]),
        (
            90,
            [
                aged(3, a.node_claim("gpu-a")),
                refused("all exceed limits for nodepool", 5),
                nominated("gpu-a", 3),
            ],
        ),
        (3, [aged(1, a.node_claim("gpu-b")), nominated("gpu-a", 3), nominated("gpu-b", 1)]),
        (8, [nominated("gpu-unread", 8)]),
    ],
)
def test_a_claim_within_its_time_is_a_node_coming(minutes, objects):
    answer = c.explain(SYSTEM, OLD_POOL, *objects, waiting(pool="gpu", minutes=minutes))

    assert verdict(answer) == f"awaiting_node/gpu {COMING}"
    assert "is launching the NodeClaim gpu-" in answer["awaited"][0]


def test_a_node_class_says_why_its_pool_is_not_ready():
    unready = a.condition("NodeClassReady", "False", "UnhealthyDependents", "SubnetsReady=False")
    subnets = a.condition(
        "SubnetsReady", "False", "SubnetsNotFound", "SubnetSelector did not match any Subnets"
    )
    node_class = c.named(
        "EC2NodeClass", "default", apiVersion="karpenter.k8s.aws/v1", status={"conditions": [subnets]}
    )

    answer = c.explain(SYSTEM, a.node_pool("gpu", conditions=[unready]), node_class, waiting(pool="gpu"))

    assert verdict(answer) == f"pool_not_ready/gpu {STUCK}"
    assert "The EC2NodeClass default has SubnetsReady=False (SubnetsNotFound): SubnetSelector" in text(answer)


def test_karpenter_does_not_fall_back_from_a_pool_whose_nodes_never_register():
    unhealthy = [a.condition("Ready"), a.condition("NodeRegistrationHealthy", "False", "RegistrationFailed")]
    broken, not_ready = a.node_pool("a", weight=9, conditions=unhealthy), [a.condition("Ready", "False")]

    assert c.explain(SYSTEM, broken, a.node_pool("b"), waiting(cpu="2"))["detail"] == "a"
    pools = [a.node_pool("a", weight=9, conditions=not_ready), a.node_pool("b")]
    assert verdict(c.explain(SYSTEM, pools, waiting(cpu="2"))) == f"awaiting_node/b {COMING}"


def test_the_limit_is_raised_by_what_is_needed_beside_the_daemon_sets():
    agent = c.pod_of(o.daemon_set("agent", cpu="1"), "agent-n", "n")
    pool = c.marked(capped(), labels={"argocd.argoproj.io/instance": "pools"})
    node = [o.node("n", **ONE_TYPE), agent, c.running("other", "n", cpu="3")]

    answer = c.explain(node, pool, NO_CLAIM, waiting(3, NO_ROOM, cpu="2"))

    fix = answer["fixes"][0]
    assert (c.patches(fix), fix["checked"]) == ([{"spec": {"limits": {"cpu": "16"}}}], True)
    assert "Argo CD will undo this" in fix["cost"]
    assert not any(each.startswith("Add") for each in c.summaries(answer))


def test_every_limit_that_would_stop_the_nodes_is_raised_at_once():
    limits, used = {"cpu": "4", "memory": "20Gi", "pods": "9000"}, {"cpu": "4", "memory": "16Gi"}
    pool = a.node_pool("web", limits=limits, used=used)

    [fix, *_] = c.explain(full(pool="web"), pool, waiting(2, NO_ROOM, cpu="3"))["fixes"]

    assert c.patches(fix) == [{"spec": {"limits": {"cpu": "12", "memory": "48Gi"}}}]
    assert "Which instance type Karpenter would choose in the NodePool web is not known." in fix["notes"]


def test_a_limit_that_leaves_room_for_only_some_pods_is_not_waited_for():
    answer = c.explain(full(**ONE_TYPE), capped("8"), NO_CLAIM, waiting(3, NO_ROOM, cpu="3"))

    assert (answer["state"], c.causes(answer)) == ("stuck", ["insufficient", "pool_limit"])
    assert c.checked(answer)[0] == "Raise the limit of the NodePool web: cpu from 8 to 16."
    assert "2 pods will still wait: The NodePool web uses 8 of its cpu limit of 8" in text(answer)


def test_claims_under_way_already_count_against_the_limit():
    pool = a.node_pool("web", a.of_type("m.large"), limits={"cpu": "8"}, used={"cpu": "8"})

    answer = c.explain(full(**ONE_TYPE), pool, a.node_claim("web-a"), waiting(1, NO_ROOM, cpu="3"))

    assert verdict(answer) == f"insufficient/cpu {COMING}"


def test_karpenters_word_on_a_limit_is_believed_where_sizes_are_not_known():
    pool = a.node_pool("gpu", limits={"cpu": "6"})
    event = refused('all available instance types exceed limits for nodepool: "gpu"')

    answer = c.explain(SYSTEM, pool, event, waiting(pool="gpu", cpu="1"))

    assert verdict(answer) == f"pool_limit/gpu {STUCK}"
    assert c.patches(answer["fixes"][0]) == [{"spec": {"limits": {"cpu": "8"}}}]


@pytest.mark.parametrize("spec", [{"limits": {"cpu": "0"}}, {"replicas": 0}])
def test_a_pool_that_is_switched_off_gets_words(spec):
    answer = c.explain(SYSTEM, a.node_pool("gpu", **spec), waiting(pool="gpu"))

    assert c.commands(*answer["fixes"]) == []
    assert "is a guard" in answer["fixes"][0]["steps"][0]["text"]


def test_a_spread_gets_nodes_in_each_zone_that_the_pool_allows():
    zones = o.expression(o.ZONE, "In", "a", "b", "c")
    pool = a.node_pool("web", a.of_type("m.large"), zones, limits={"cpu": "12"}, used={"cpu": "12"})
    nodes = [each for zone in "abc" for each in full(zone, zone=zone, **ONE_TYPE)]
    pods = waiting(3, NO_ROOM.replace("1", "3"), cpu="1", topologySpreadConstraints=o.spread("stuck"))

    answer = c.explain(nodes, pool, NO_CLAIM, pods)

    assert c.checked(answer)[0] == "Raise the limit of the NodePool web: cpu from 12 to 24."


def test_a_missing_toleration_for_an_empty_pool_hides_the_taints_value():
    pool = a.node_pool("gpu", labels={"dedicated": "blue"}, taints=["dedicated=blue"])

    answer = c.explain(SYSTEM, pool, waiting(nodeSelector={"dedicated": "bleu"}))

    assert c.causes(answer) == ["no_matching_node", "untolerated"]
    assert "blue" not in json.dumps(answer)


def test_a_device_leads_to_the_pool_that_is_for_it():
    pools = [a.node_pool("default"), a.node_pool("big", taints=[o.GPU])]

    answer = c.explain(SYSTEM, pools, waiting(devices={o.GPU: "1"}))

    assert c.summaries(answer) == [f"Tolerate the taint {o.GPU}."]


def test_a_pool_that_nothing_shows_to_have_the_device_is_not_waited_for():
    answer = c.explain(SYSTEM, a.node_pool("default"), waiting(devices={o.GPU: "1"}))

    assert (answer["cause"], answer["state"]) == ("not_offered", "stuck")


def test_a_label_that_only_the_present_nodes_have_keeps_karpenter_from_adding_more():
    node, pods = (
        full(pool="web", labels={"disk": "ssd"}),
        waiting(1, NO_ROOM, cpu="1", nodeSelector={"disk": "ssd"}),
    )

    answer = c.explain(node, a.node_pool("web"), pods)

    assert verdict(answer) == f"insufficient/cpu {STUCK}"
    assert "the NodePool web does not define that label" in text(answer)
    assert "Allow disk=ssd in the NodePool web." in c.summaries(answer)


def test_a_volume_in_a_zone_that_the_pool_excludes():
    volume, claim = c.disk("data")
    volume["spec"] |= o.volume("data", o.expression("topology.ebs.csi.aws.com/zone", "In", "b"))["spec"]

    def answer(*zones):
        pool = a.node_pool("web", o.expression(o.ZONE, "In", *zones))
        return c.explain(SYSTEM, pool, volume, claim, waiting(claim="data"))

    assert f"it has {o.ZONE}=a" in text(answer("a"))
    assert c.summaries(answer("a")) == [f"Allow {o.ZONE}=b in the NodePool web."]
    assert verdict(answer("a", "b")) == f"awaiting_node/web {COMING}"


def test_what_holds_the_pod_itself_is_all_that_is_fixed():
    answer = c.explain(SYSTEM, a.node_pool("gpu"), waiting(pool="gpu", claim="absent"))

    assert c.causes(answer) == ["claim_missing"]
    assert o.POOL not in json.dumps(answer["fixes"])


@pytest.mark.parametrize(
    ("gate", "found"), [("example.com/hold", ["untolerated"]), ("kueue.x-k8s.io/admission", [])]
)
def test_a_gated_pod_is_judged_against_the_pool_and_concerns_no_autoscaler(gate, found):
    pods = c.deployment([None], pool="gpu", schedulingGates=[{"name": gate}])

    answer = c.overview(SYSTEM, a.node_pool("gpu", taints=["reserved"]), pods)

    assert (c.causes(answer), answer["autoscaler"]["state"]) == (["scheduling_gate", *found], "none")


def test_a_limit_is_the_platforms_to_raise_for_replicas_that_keep_apart():
    message = "0/1 nodes are available: 1 node(s) didn't match pod anti-affinity rules."
    pods = c.unschedulable(c.deployment(["n", None, None], affinity=o.apart_from("stuck")), message)

    answer = c.explain(o.node("n", **ONE_TYPE), capped(), NO_CLAIM, pods)

    assert verdict(answer) == f"pod_anti_affinity/ {STUCK}"
    assert c.checked(answer)[0] == "Raise the limit of the NodePool web: cpu from 4 to 12."


def test_a_refused_workload_keeps_its_selector():
    message = "exceeded quota: budget, requested: pods=1, used: pods=0, limited: pods=0"
    workload = c.refused(c.deployment([None], pool="gpu"), f'pods "x" is forbidden: {message}')

    answer = c.explain(SYSTEM, a.node_pool("gpu"), c.quota({"pods": "0"}, {"pods": "0"}), workload)

    assert c.causes(answer) == ["exceeded"]
    assert o.POOL not in json.dumps(answer["fixes"])


def test_a_daemon_sets_pod_gets_no_new_node():
    pods = c.unschedulable(c.daemon_set(waiting=["n"], cpu="1"), NO_ROOM)

    answer = c.explain(full(pool="web"), a.node_pool("web"), pods)

    assert verdict(answer) == "insufficient/cpu stuck none no platform"


def test_a_forgotten_unit_is_corrected_and_no_limit_raised():
    answer = c.explain(
        o.node("n", pool="web"), a.node_pool("web", limits={"cpu": "9"}), waiting(1, NO_ROOM, cpu="500")
    )

    assert c.summaries(answer) == ["Correct its cpu request from 500 to 500m."]


def test_a_name_that_no_pool_has_lists_those_that_there_are():
    answer = c.explain(SYSTEM, a.node_pool("web"), waiting(pool="batch"))

    assert "Nor is there a NodePool of that name: Karpenter has web." in text(answer)


@pytest.mark.parametrize("taint", ["CriticalAddonsOnly", "arch=arm64"])
def test_no_command_tolerates_a_pools_guard(taint):
    answer = c.explain(SYSTEM, a.node_pool("guarded", taints=[taint]), waiting(pool="guarded"))

    assert c.commands(*answer["fixes"]) == []
    assert "off a node of the NodePool guarded" in answer["fixes"][0]["steps"][0]["text"]


def test_pods_that_wait_for_an_empty_pool_share_no_missing_label():
    def faults(pool):
        pods = c.unschedulable(
            [c.running(n, None, pool="gpu") for n in "abc"],
            "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.",
        )
        items = c.dump_of(SYSTEM, pool, [c.marked(each, namespace=each["metadata"]["name"]) for each in pods])
        return [each["fault"] for each in explain_dump(items)["shared_faults"]]

    assert faults(a.node_pool("gpu")) == []
    assert faults(a.node_pool("gpu", limits={"cpu": "0"})) == ["wait for the pool gpu, which is at its limit"]


@pytest.mark.parametrize(
    "odd", [{"spec": {"limits": {"cpu": "lots"}}}, {"spec": {"template": []}}, {"spec": None, "status": 3}]
)
def test_an_odd_pool_costs_only_itself(odd):
    answer = c.explain(SYSTEM, a.node_pool("gpu"), a.node_pool("odd") | odd, waiting(pool="gpu"))

    assert verdict(answer) == f"awaiting_node/gpu {COMING}"


def test_a_dump_of_a_cluster_without_nodes_is_judged_against_the_pools():
    answer = c.explain(a.node_pool("web"), waiting(message="no nodes available to schedule pods"))

    assert verdict(answer) == "awaiting_node/web recovering scaling_up yes platform"


def test_a_new_event_about_an_old_nodeclaim_is_no_fresh_start():
    pool, claim = aged(90, a.node_pool("web")), aged(10, a.node_claim("web-x"))

    answer = c.explain(SYSTEM, pool, claim, waiting(minutes=60, pool="web"), nominated("web-x"))

    assert verdict(answer) == "pool_not_ready/web stuck cannot_help yes platform"


@pytest.mark.parametrize(
    ("key", "has", "wanted"), [("kubernetes.io/arch", "amd64", "arm64"), ("team", "web", "ml")]
)
def test_the_requirement_that_excludes_the_pod_is_named(key, has, wanted):
    node = o.node("system", labels={"kubernetes.io/arch": "amd64"})

    answer = c.explain(
        node, a.node_pool("web", o.expression(key, "In", has)), waiting(nodeSelector={key: wanted})
    )

    assert f"the NodePool web allows only {key}={has}." in text(answer)


def test_karpenters_event_does_not_show_a_taints_value_as_a_labels():
    pool = a.node_pool("gpu", labels={"dedicated": "blue"}, taints=["dedicated=blue"])
    event = refused("incompatible requirements, key dedicated, dedicated In [red] not in dedicated In [blue]")

    answer = c.explain(SYSTEM, pool, waiting(nodeSelector={"dedicated": "red"}), event)

    assert "dedicated In [red]" in answer["autoscaler"]["message"]
    assert "blue" not in json.dumps(answer)
