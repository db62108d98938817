"""`what-if`: which nodes are meant, and the verdicts that turn on chance, on owners or on autoscalers."""

import pytest

from lab import autoscalers as a
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.situations.predicting import budget

NODES = [*o.nodes("web", 2, zone="a"), *o.nodes("spot", 2, zone="b")]


def app(name, node, **spec):
    return c.of_a_replica_set(name, node, **spec)


@pytest.mark.parametrize(
    "flags",
    [
        ["--drain", "web-0,web-1"],
        ["--drain", " web-0, WEB-1,"],
        ["--drain", "web-0", "--drain", "web-1"],
        ["--drain", "web-0", "web-1"],
        ["--drain", "node/web-0\nnode/web-1"],
        ["--drain", f"{o.ZONE}=a"],
        ["--lose", f"{o.POOL} notin (spot),{o.ZONE}"],
    ],
)
def test_nodes_are_named_or_selected(cluster, flags):
    result = cluster(
        NODES, [app(f"on-{node['metadata']['name']}", node["metadata"]["name"]) for node in NODES]
    ).what_if(*flags)

    assert result.verdicts == {"on-web-0": "fits", "on-web-1": "fits"}


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("web-0,wbe-1", "no node wbe-1: did you mean web-1"),
        ("zzz", "no node zzz: there are spot-0, spot-1, web-0, web-1"),
        (f"{o.POOL}=sopt", f"did you mean {o.POOL}=spot"),
        ("pool=spot", f"no node matches pool=spot: did you mean {o.POOL}=spot?"),
        (f"{o.POOL}=web,{o.ZONE}=b", "none has them all"),
        (f"web-0,{o.ZONE}=b", "web-0 is a node's name"),
        ("zone in (", "expected a label selector"),
        (",", "no node is named"),
    ],
)
def test_nodes_that_do_not_exist_are_an_error_with_near_matches(cluster, written, said):
    result = cluster(NODES).what_if("--drain", written)

    assert (result.status, result.output) == (1, "")
    assert said in result.errors


@pytest.mark.parametrize("flags", [[], ["--drain", "web-0", "--lose", "web-1"]])
def test_it_takes_either_a_drain_or_a_loss(cluster, flags):
    assert cluster(NODES).what_if(*flags).status == 2


def test_the_lucky_order_is_not_picked(cluster):
    """If the small pod goes first, it may take the only node that holds the large one."""
    nodes = o.node("old", cpu="8"), o.node("roomy", cpu="3"), o.node("tight", cpu="1")

    result = cluster(*nodes, app("small", "old", cpu="1"), app("large", "old", cpu="3")).what_if(
        "--drain", "old"
    )

    assert (result.status, result.verdicts) == (0, {"small": "fits", "large": "unknown"})
    assert "turns on the order" in result.notes
    assert result.answer["nodes_needed"] == [{"like": "old", "count": 1}]


def test_new_nodes_are_counted_by_kind(cluster):
    nodes = *o.nodes("web", 3), *o.nodes("gpu", 2), o.node("stays", cpu="1")
    pods = [app(f"web-{n}", f"web-{n}", cpu="2", pool="web") for n in range(3)]

    result = cluster(*nodes, pods, app("trainer", "gpu-0", pool="gpu")).what_if("--lose", o.POOL)

    assert result.answer["nodes_needed"] == [{"like": "gpu-0", "count": 1}, {"like": "web-0", "count": 2}]
    [fix] = result.of("trainer")["fixes"]
    assert (fix["checked"], [step["add_nodes"] for step in fix["steps"]]) == (
        True,
        result.answer["nodes_needed"],
    )


def test_a_drained_zone_still_counts_for_a_spread_constraint_and_a_lost_one_does_not(cluster):
    zones = cluster(NODES, c.deployment(["web-0", "spot-0"], topologySpreadConstraints=o.spread("stuck")))

    assert zones.what_if("--drain", f"{o.ZONE}=a").causes("stuck") == ["topology_spread"]
    assert zones.what_if("--lose", f"{o.ZONE}=a").verdicts == {"stuck": "fits"}


def test_an_operators_pod_is_unknown_if_it_would_fit_and_stuck_if_not(cluster):
    owner = [
        {"apiVersion": "example.com/v1", "kind": "Database", "name": "pg", "uid": "1", "controller": True}
    ]

    def verdicts(**spec):
        pod = c.marked(c.running("pg-1", "web-0", **spec), ownerReferences=owner)
        return cluster(NODES, pod).what_if("--drain", "web-0").verdicts

    assert [verdicts(), verdicts(affinity=o.pinned_to("web-0"))] == [{"pg": "unknown"}, {"pg": "stuck"}]


def test_a_job_that_ignores_disruptions_is_not_lost(cluster):
    job, pod = c.job(["web-0"])
    rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    job["spec"]["backoffLimit"] = 0

    assert cluster(NODES, job, pod).what_if("--lose", "web-0").verdicts == {"stuck": "lost"}
    job["spec"]["podFailurePolicy"] = {"rules": [rule]}
    assert cluster(NODES, job, pod).what_if("--lose", "web-0").verdicts == {"stuck": "fits"}


@pytest.mark.parametrize(
    ("spec", "verdict"), [({"minAvailable": "51%"}, "stuck"), ({"maxUnavailable": "1%"}, "fits")]
)
def test_a_budget_without_a_status_is_counted_as_its_controller_would(cluster, spec, verdict):
    result = cluster(NODES, c.deployment(["web-0", "web-0"]), budget("stuck", **spec)).what_if(
        "--drain", "web-0"
    )

    assert result.verdicts == {"stuck": verdict}


def test_a_namespace_narrows_the_list_and_the_rest_is_mentioned(cluster):
    bare = c.marked(c.running("bare", "web-0"), namespace="other")

    result = cluster(NODES, bare, app("web", "web-0")).what_if("--drain", "web-0", "-n", "shop")

    assert (result.status, result.verdicts) == (0, {"web": "fits"})
    assert "1 workload of other namespaces would be stuck or lost" in result.notes


def test_a_lost_node_frees_its_share_of_a_pools_limit_and_a_drained_one_does_not(cluster):
    node = o.node("web-0", pool="web", labels={a.INSTANCE_TYPE: "m.large"})
    pool = a.node_pool("web", a.of_type("m.large"), limits={"cpu": "4"}, used={"cpu": "4"})
    full = cluster(node, pool, app("web", "web-0", cpu="3"))

    assert full.what_if("--lose", "web-0").verdicts == {"web": "scales_up"}
    assert full.what_if("--drain", "web-0").verdicts == {"web": "stuck"}


def test_a_node_group_replaces_what_is_drained(cluster):
    node = o.node("web-0", labels={"eks.amazonaws.com/nodegroup": "web"})
    status = a.status_config_map(a.node_group("web", 1, 2), at=c.NOW)

    result = cluster(node, status, app("web", "web-0", cpu="3")).what_if("--drain", "web-0")

    assert (result.verdicts, "1 new node from the node group web" in result.notes) == (
        {"web": "scales_up"},
        True,
    )


DEAD = o.node("web-0", taints=["node.kubernetes.io/unreachable:NoExecute", "node.kubernetes.io/unreachable"])


@pytest.mark.parametrize(
    ("objects", "said"),
    [
        (
            [NODES[0], c.marked(app("web", "web-0"), finalizers=["example.com/backup"])],
            "finalizer example.com/backup",
        ),
        ([NODES[0], c.terminating(app("web", "web-0"), c.EARLIER)], "is stuck terminating"),
        ([DEAD, app("web", "web-0")], "web-0 is down"),
    ],
)
def test_a_drain_that_may_never_end_is_unknown(cluster, objects, said):
    result = cluster(NODES[1:], *objects).what_if("--drain", "web-0")

    assert (result.verdicts, said in result.notes) == ({"web": "unknown"}, True)


def test_a_pod_that_tolerates_the_cordon_needs_another_node_all_the_same(cluster):
    pod = app("web", "web-0", tolerations=[{"operator": "Exists"}])

    assert cluster(NODES, pod).what_if("--drain", "web-0").verdicts == {"web": "fits"}
    assert cluster(NODES[0], pod).what_if("--drain", "web-0").verdicts == {"web": "unknown"}


def test_a_budget_does_not_hide_the_lack_of_room_behind_it(cluster):
    full = cluster(NODES[:2], c.deployment(["web-0", "web-1"], cpu="3"), budget("stuck", maxUnavailable=0))

    result = full.what_if("--drain", "web-0")

    assert result.causes("stuck") == ["disruption_budget", "insufficient"]
    assert "1 more node like web-0 would make it safe, except for deployment shop/stuck." in result.notes


def test_a_misspelt_namespace_is_an_error(cluster):
    assert "did you mean shop?" in cluster(NODES).what_if("--drain", "web-0", "-n", "shpo").errors


def test_a_job_that_fails_frees_the_room_of_its_other_pods(cluster):
    def drained(backoff_limit):
        job, *pods = c.job(["web-0", "web-1"], name="batch", cpu="2")
        job["spec"]["backoffLimit"] = backoff_limit
        workloads = job, *pods, app("api", "web-0", cpu="2"), c.running("cache", "web-1", cpu="2")
        return cluster(o.nodes("web", 2), *workloads).what_if("--drain", "web-0").verdicts

    assert drained(0) == {"api": "fits", "batch": "lost"}
    assert drained(6) == {"api": "stuck", "batch": "stuck"}


def test_a_workload_that_only_some_orders_of_eviction_strand_is_unknown(cluster):
    small = [app(f"small-{number}", "old", cpu="500m") for number in range(5)]
    nodes = o.node("old", cpu="8"), o.node("a"), o.node("b", cpu="3")

    result = cluster(*nodes, small, app("large", "old", cpu="3600m")).what_if("--drain", "old")

    assert result.verdicts["large"] == "unknown"
    assert "the order in which pods come and go" in result.notes
