"""NodeResourcesFit: devices that a node does not offer."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 1)
GPUS = o.nodes("gpu", 1, offers={o.GPU: "2"})
RESOURCES = "containers/0/resources"


def test_a_misspelt_device_is_corrected_in_requests_and_limits():
    answer = c.explain(GPUS, c.deployment([None], devices={"nvidia.com/gpus": "1"}))

    [only] = answer["fixes"]
    assert (only["summary"], only["checked"]) == (f"Correct nvidia.com/gpus to {o.GPU}.", True)
    assert ("add", f"{RESOURCES}/limits/nvidia.com~1gpu", "1") in c.edits(only)


def test_a_selector_that_leads_away_from_the_device_is_dropped():
    selector = {o.POOL: "web", "kubernetes.io/os": "linux"}
    nodes = [
        c.marked(n, labels=n["metadata"]["labels"] | {"kubernetes.io/os": "linux"}) for n in (*WEB, *GPUS)
    ]

    answer = c.explain(nodes, c.deployment([None], nodeSelector=selector, devices={o.GPU: "1"}))

    assert c.texts(answer)[0].endswith(f"does not offer {o.GPU}. Other nodes do: gpu-0.")
    assert c.summaries(answer) == [
        f"Drop its requirement of {o.POOL}=web.",
        f"Make web-0 offer {o.GPU}.",
        f"Stop asking for {o.GPU}.",
    ]
    assert c.edits(answer["fixes"][2]) == [
        ("remove", f"{RESOURCES}/{kind}/nvidia.com~1gpu") for kind in ("requests", "limits")
    ]


def test_the_nodes_must_offer_enough_for_every_replica():
    first = c.explain(o.nodes("web", 2), c.deployment([None] * 3, pool="web", devices={o.GPU: "2"}))["fixes"][
        0
    ]

    assert first["steps"][0]["text"].endswith("Each needs at least 4.")


@pytest.mark.parametrize(
    ("offered", "words"),
    [
        ("nvidia.com/mig-1g.5gb", "but there is nvidia.com/mig-1g.5gb."),
        ("amd.example/gpu", "but there is amd.example/gpu."),
        ("example.org/fuse", "nor does any other node."),
    ],
)
def test_a_device_of_the_same_vendor_or_kind_is_pointed_out(offered, words):
    answer = c.overview(o.node("a", offers={offered: "1"}), c.deployment([None], devices={o.GPU: "1"}))

    assert c.texts(answer)[0].endswith(words)


def test_a_device_that_is_taken_is_freed():
    message = f"0/1 nodes are available: 1 Insufficient {o.GPU}."

    answer = c.overview(GPUS, c.unschedulable(c.deployment([None], devices={o.GPU: "1"}), message))

    assert answer["next_step"] == "Add nodes in pool gpu, or free one of those devices."
