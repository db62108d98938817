"""What the names of EC2's instance types show, and machines that do not come as they were ordered."""

import pytest

from lab import autoscalers as a
from lab import objects as o
from tests.quick.autoscalers.scenes import SYSTEM, aged, nominated, text, told, verdict, waiting
from tests.quick.fixes import cluster as c

CATEGORY, FAMILY = (f"karpenter.k8s.aws/instance-{each}" for each in ("category", "family"))
NO_GPU = "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."
ML = {"team": "ml"}


@pytest.mark.parametrize(
    ("allowed", "wanted", "suits"),
    [
        ((FAMILY, "In", "m5", "c5"), {a.INSTANCE_TYPE: "g5.xlarge"}, False),
        ((FAMILY, "In", "m5", "c5"), {a.INSTANCE_TYPE: "c5.xlarge"}, True),
        ((CATEGORY, "In", "c", "m"), {FAMILY: "g5"}, False),
        ((CATEGORY, "In", "c", "m"), {a.INSTANCE_TYPE: "m7i-flex.large"}, True),
        ((a.INSTANCE_TYPE, "In", "m5.large"), {CATEGORY: "r"}, False),
        (("karpenter.k8s.aws/instance-generation", "Gt", "4"), {a.INSTANCE_TYPE: "t3.small"}, False),
        ((CATEGORY, "In", "u"), {a.INSTANCE_TYPE: "u-6tb1.metal"}, True),
    ],
)
def test_labels_that_come_from_one_name_must_agree(allowed, wanted, suits):
    answer = c.explain(SYSTEM, a.node_pool("web", o.expression(*allowed)), waiting(nodeSelector=wanted))

    assert answer["state"] == ("recovering" if suits else "stuck")
    assert suits or f"the NodePool web allows only {allowed[0]}" in text(answer)


@pytest.mark.parametrize("selector", [{}, ML])
@pytest.mark.parametrize(("category", "state"), [("m", "stuck"), ("g", "recovering")])
def test_a_pools_categories_show_whether_it_has_gpus(selector, category, state):
    pool = a.node_pool("web", o.expression(CATEGORY, "In", "c", category), labels=ML)

    answer = c.explain(SYSTEM, pool, waiting(1, NO_GPU, devices={o.GPU: "1"}, nodeSelector=selector))

    assert answer["state"] == state
    assert (f"have no {o.GPU}. It has {CATEGORY} in (c, m)" in text(answer)) == (state == "stuck")


def test_a_node_claim_that_waits_for_its_device_plugin_is_named():
    lacks = a.condition(
        "Initialized", "Unknown", "ResourceNotRegistered", f'Resource "{o.GPU}" was requested'
    )
    claim = a.node_claim("gpu-x", a.condition("Launched"), a.condition("Registered"), lacks)
    before = aged(50, o.node("n", pool="gpu"), a.node_pool("gpu", limits={o.GPU: "8"}), claim)
    event = told("Nominated", "Pod should schedule on: nodeclaim/gpu-x, node/n")

    answer = c.explain(before, event, waiting(1, NO_GPU, minutes=60, devices={o.GPU: "1"}))

    assert "The NodeClaim gpu-x has Initialized=Unknown" in text(answer)
    assert answer["responsible"] == "platform"


def test_one_node_claim_after_another_is_no_node_coming():
    events = [nominated(f"ml-{name}", minutes) for name, minutes in (("a", 6), ("b", 3), ("c", 0))]
    pool = aged(90, a.node_pool("ml", labels=ML))

    answer = c.explain(SYSTEM, pool, events, waiting(minutes=60, nodeSelector=ML))

    assert verdict(answer) == "pool_not_ready/ml stuck cannot_help yes platform"


def test_a_pool_with_conditions_has_been_seen_by_karpenter():
    pool = a.node_pool("ml", labels=ML) | {"status": {"conditions": [a.condition("Ready")]}}

    answer = c.explain(SYSTEM, aged(90, pool), waiting(minutes=60, nodeSelector=ML))

    assert answer["cause"] == "pool_stalled"
    assert "never have seen it" not in text(answer)


@pytest.mark.parametrize("rule", [("In", "on-demand"), ("NotIn", "spot")])
def test_no_command_moves_a_pod_onto_spot_nodes(rule):
    key = "karpenter.sh/capacity-type"
    spot = [
        o.node("n", pool="spot", labels={key: "spot"}),
        a.node_pool("spot", o.expression(key, "In", "spot")),
    ]

    answer = c.explain(spot, waiting(affinity=o.matching(o.expression(key, *rule))))

    assert c.summaries(answer)[0].startswith("Allow")
    assert not c.commands(*answer["fixes"])


def test_a_pool_without_gpus_is_not_blamed_where_another_lacks_only_its_device_plugin():
    pools = [a.node_pool(name, o.expression(CATEGORY, "In", name)) for name in ("m", "g")]

    answer = c.explain(o.node("n", pool="g"), pools, waiting(1, NO_GPU, devices={o.GPU: "1"}))

    assert "NodePool m" not in text(answer)
    assert "device plugin" in answer["next_step"]
