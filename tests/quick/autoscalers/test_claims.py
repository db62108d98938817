"""Pods with ResourceClaims, where an autoscaler decides whether a node comes."""

import pytest

from lab import autoscalers as a
from lab import devices as d
from lab import objects as o
from tests.quick.autoscalers.scenes import NO_MATCH, SYSTEM, nominated, refused, text, verdict
from tests.quick.autoscalers.test_node_groups import GROUP, explain, refusal, status, triggered
from tests.quick.fixes import cluster as c
from tests.quick.rules.test_dynamic_resources import stuck

CLASS = [d.device_class(), d.resource_slice("system", d.gpus(1), driver="net.example.org")]
SKIPPED = "pod has Dynamic Resource Allocation requirements that are not yet supported by Karpenter"
ML, OF_EMPTY_POOL = a.node_pool("ml"), stuck(message=NO_MATCH, pool="ml")
OF_EMPTY_GROUP = stuck(message=NO_MATCH, nodeSelector={GROUP: "ml"})


def with_a_gpu(**options):
    return [o.node("a", **options), d.resource_slice("a", d.gpus(1)), d.device_class()]


def taken(**options):
    held = c.running("holder", "a", **d.claiming(claims=["held"]))
    results = [{"request": "r0", "driver": d.DRIVER, "pool": "a", "device": "gpu-0"}]
    allocated = {
        "allocation": {"devices": {"results": results}},
        "reservedFor": [{"resource": "pods", "name": "holder"}],
    }
    return [*with_a_gpu(**options), held, d.claim("held") | {"status": allocated}]


@pytest.mark.parametrize(
    ("events", "words"), [([], "By default, Karpenter launches no"), ([refused(SKIPPED)], "Karpenter says")]
)
def test_an_empty_nodepool_is_not_waited_for(events, words):
    answer = c.explain(SYSTEM, CLASS, ML, OF_EMPTY_POOL, events)

    assert verdict(answer) == "pool_mismatch/ml stuck cannot_help maybe platform"
    assert words in text(answer)
    assert c.summaries(answer) == ["Keep nodes for it in a static NodePool like ml, with replicas."]


@pytest.mark.parametrize("workload", [OF_EMPTY_POOL, stuck()])
def test_a_nomination_shows_that_karpenter_heeds_claims(workload):
    answer = c.explain(SYSTEM, CLASS, ML, a.node_claim("ml-x"), workload, nominated("ml-x"))

    assert answer["state"] == "recovering"
    assert "launching the NodeClaim ml-x" in answer["next_step"]


def test_a_refusal_for_another_reason_shows_that_too():
    pool = a.node_pool("ml", limits={"cpu": "8"}, used={"cpu": "8"})
    event = refused('all available instance types exceed limits for nodepool "ml"')

    assert c.explain(SYSTEM, CLASS, pool, OF_EMPTY_POOL, event)["cause"] == "pool_limit"


def test_taken_devices_do_not_make_a_nodepool_grow():
    answer = c.explain(taken(pool="ml"), ML, stuck())

    assert verdict(answer) == f"device_claim/{d.DRIVER} stuck cannot_help yes platform"
    assert c.causes(answer) == ["device_claim", "pool_mismatch"]
    assert not c.checked(answer)


def test_a_static_pools_new_node_brings_devices():
    answer = c.explain(taken(pool="ml"), a.node_pool("ml", replicas=1), stuck())

    assert c.summaries(answer)[0] == "Scale the NodePool ml to 2 replicas."


def test_only_an_empty_pool_for_devices_is_named_beside_a_driver_without_slices():
    pools = [a.node_pool("default"), a.node_pool("big", o.expression("example.com/gpu", "In", "a100"))]

    answer = c.explain(SYSTEM, CLASS, pools, stuck())

    assert [(b["cause"], b["detail"]) for b in answer["blockers"]] == [
        ("device_claim", d.DRIVER),
        ("pool_mismatch", "big"),
    ]
    assert answer["more_nodes_help"] == "maybe"


def test_a_pool_whose_nodes_publish_nothing_leaves_the_driver_to_blame():
    answer = c.explain(o.node("system", pool="ml"), CLASS, ML, stuck(pool="ml"))

    assert verdict(answer) == f"device_claim/{d.DRIVER} stuck none no platform"


def test_a_pool_without_devices_does_not_hide_a_missing_toleration():
    answer = c.explain(with_a_gpu(taints=["reserved"]), a.node_pool("default"), stuck())

    assert c.checked(answer) == ["Tolerate the taint reserved."]


@pytest.mark.parametrize("events", [[], [refusal("1 cannot allocate all claims")]])
def test_an_empty_node_group_shows_no_devices(events):
    answer = explain(status(a.node_group("ml", 0, 3)), SYSTEM, CLASS, OF_EMPTY_GROUP, events)

    assert verdict(answer) == "pool_mismatch/ml stuck cannot_help maybe platform"
    assert "minimum size of 1" in answer["next_step"]


def test_an_empty_node_group_that_grows_is_waited_for():
    group = a.node_group("ml", 0, 3, "InProgress", target=1)

    answer = explain(status(group), SYSTEM, CLASS, OF_EMPTY_GROUP, triggered("ml"))

    assert verdict(answer) == "awaiting_node/ml recovering scaling_up yes platform"


def test_empty_groups_are_named_where_the_pod_selects_none():
    event = refusal("1 cannot allocate all claims")

    answer = explain(status(a.node_group("ml", 0, 3)), SYSTEM, CLASS, stuck(), event)

    assert "a node group that has no nodes (ml)" in answer["next_step"]


@pytest.mark.parametrize(
    ("most", "step"), [(1, "Raise the maximum size"), (3, "--enable-dynamic-resource-allocation")]
)
def test_taken_devices_in_a_node_group(most, step):
    answer = explain(status(a.node_group("ml", 1, most)), taken(labels={GROUP: "ml"}), stuck())

    assert answer["state"] == "stuck"
    assert step in answer["fixes"][0]["steps"][0]["text"]
