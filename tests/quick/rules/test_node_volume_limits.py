"""NodeVolumeLimits: how many volumes a CSI driver attaches to a node."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = [*o.nodes("web", 1), *c.disk("ours"), *c.disk("theirs")]
HOLDER = c.running("holder", "web-0", claim="theirs")


@pytest.mark.parametrize(
    ("limit", "claim", "fits"),
    [(1, "ours", False), (2, "ours", True), (1, "theirs", True), (0, "theirs", True)],
)
def test_a_volume_that_is_attached_already_needs_no_slot(limit, claim, fits):
    assert c.fits(WEB, HOLDER, o.attach_limit("web-0", limit), c.deployment([None], claim=claim)) == fits


def test_a_node_without_a_limit_takes_it():
    assert c.fits(
        WEB, o.node("other"), HOLDER, o.attach_limit("web-0", 1), c.deployment([None], claim="ours")
    )


@pytest.mark.parametrize(("provisioner", "fits"), [("csi.example.invalid", False), ("other.invalid", True)])
def test_a_claim_without_a_volume_counts_for_the_driver_of_its_class(provisioner, fits):
    storage = [o.storage_class("fast", "WaitForFirstConsumer", provisioner), o.claim("new", "fast")]

    assert c.fits(WEB, HOLDER, storage, o.attach_limit("web-0", 1), c.deployment([None], claim="new")) == fits


def test_the_driver_is_named_and_only_pods_with_its_volumes_are_moved():
    others = [o.node("spare"), HOLDER, c.running("diskless", "web-0"), o.attach_limit("web-0", 1)]

    answer = c.explain(WEB, others, c.deployment([None], pool="web", claim="ours"))

    assert c.texts(answer) == [
        "The only node that suits it, web-0, has no room for 1 more volume of csi.example.invalid, "
        "which attaches at most 1 to a node."
    ]
    assert c.summaries(answer) == ["Add 1 node like web-0.", "Stop or move shop/holder (on web-0)."]


def test_a_new_node_has_the_limit_of_the_one_that_it_is_like():
    claims = [*c.disk("data-stuck-0"), *c.disk("data-stuck-1")]
    workload = c.stateful_set([None] * 2, policy="Parallel", claims=[o.claim("data")])

    assert (
        c.summaries(c.explain(WEB, HOLDER, claims, o.attach_limit("web-0", 1), workload))[0]
        == "Add 2 nodes like web-0."
    )


def test_the_schedulers_message_alone_names_the_driver():
    message = "0/1 nodes are available: 1 node(s) exceed max volume count."

    answer = c.overview(WEB, c.unschedulable(c.deployment([None], claim="ours"), message))

    assert c.texts(answer)[0].endswith("has as many volumes as csi.example.invalid can attach.")
