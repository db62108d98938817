"""cluster-autoscaler's status: its two forms, the answers that it gives, and dumps of it."""

import json
import random

import pytest

from exporter.kube.decode.node_groups import status_in
from exporter.kube.dump.node_groups import as_item
from exporter.kube.watch.node_groups import status_reference
from exporter.model.node_pools import DEFAULT_STATUS
from lab import autoscalers as a
from lab import objects as o
from tests.quick.autoscalers.scenes import NO_ROOM, SYSTEM, ago, full, text, told, verdict, waiting
from tests.quick.fixes import cluster as c
from tests.situations.case import explain_dump

GROUP = "eks.amazonaws.com/nodegroup"
WEB, LACKS_ROOM = full(labels={GROUP: "web"}), waiting(2, NO_ROOM, cpu="3")
STUCK = "stuck cannot_help yes platform"


def status(*groups, minutes=0, **options):
    return a.status_config_map(*groups, at=ago(minutes), **options)


def refusal(reasons):
    return told("NotTriggerScaleUp", f"pod didn't trigger scale-up: {reasons}", source="cluster-autoscaler")


def triggered(group, minutes=0):
    message = f"pod triggered scale-up: [{{{group} 0->1 (max: 3)}}]"
    return told("TriggeredScaleUp", message, minutes, "cluster-autoscaler")


def encoded(config_map):
    return json.dumps(config_map).encode()


def explain(config_map, *objects):
    """It also fails if what `dump` keeps of the ConfigMap gives another answer."""
    kept = as_item(status_reference(DEFAULT_STATUS), encoded(config_map))
    answer, again = (explain_dump(c.dump_of(each, *objects), pod="stuck") for each in (config_map, kept))
    assert answer == again
    return answer


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "web",
        "prod-web-workers",
        "eks-web-4ecbd857-1f2a-09c1-77aa-0123456789ab",
        "eksctl-prod-nodegroup-web-NodeGroup-1A2B3C",
        "aks-web-12345678-vmss",
        "https://example.com/zones/a/instanceGroups/gke-prod-web-0a1b2c3d-grp",
    ],
)
def test_the_pods_group_at_its_maximum_is_named_with_the_size_it_needs(name, as_text):
    groups = a.node_group(name, 1, 1), a.node_group("eks-web-large-4ecbd857-1f2a", 0, 9)

    answer = explain(status(*groups, as_text=as_text), WEB, LACKS_ROOM)

    assert (verdict(answer), c.causes(answer)) == (
        f"insufficient/cpu {STUCK}",
        ["insufficient", "pool_limit"],
    )
    assert f"of the node group {name.rpartition('/')[2]} from 1 to 3" in c.summaries(answer)[0]
    assert not any(each.startswith("Add") for each in c.summaries(answer))


def test_a_group_with_room_to_grow_is_waited_for_and_not_for_ever():
    config_map, spec = status(a.node_group("gpu", 0, 3)), {"nodeSelector": {GROUP: "gpu"}}

    assert (
        verdict(explain(config_map, SYSTEM, waiting(**spec)))
        == "awaiting_node/gpu recovering scaling_up yes platform"
    )
    assert verdict(explain(config_map, SYSTEM, waiting(minutes=16, **spec))) == f"pool_stalled/gpu {STUCK}"


def test_a_backoff_outweighs_the_event_and_loses_its_secrets():
    config_map = status(a.node_group("asg-7", 0, 3, "Backoff", error="no capacity; password=hunter2hunter2"))

    answer = explain(config_map, SYSTEM, triggered("asg-7", 3), waiting(nodeSelector={"gpu": "a100"}))

    assert verdict(answer) == f"pool_not_ready/ {STUCK}"
    assert "asg-7 is in backoff after a failed scale-up: OutOfResources: no capacity" in text(answer)
    assert "hunter2" not in json.dumps(
        [answer, as_item(status_reference(DEFAULT_STATUS), encoded(config_map))]
    )


def test_a_group_that_is_growing_to_its_maximum_is_a_node_coming():
    config_map = status(a.node_group("web", 1, 3, "InProgress", target=3))

    assert explain(config_map, WEB, triggered("web"), LACKS_ROOM)["state"] == "recovering"


def test_karpenters_refusal_of_a_node_groups_pod_is_passed_over():
    events = [
        triggered("web", 2),
        told("FailedScheduling", "Failed to schedule pod, incompatible requirements"),
    ]
    config_map = status(a.node_group("web", 1, 3, "InProgress", target=3))
    pods = waiting(1, NO_ROOM, cpu="3", nodeSelector={GROUP: "web"})

    assert explain(config_map, WEB, a.node_pool("default"), events, pods)["state"] == "recovering"


def test_a_maximum_of_zero_is_a_guard():
    answer = explain(status(a.node_group("gpu", 0, 0)), SYSTEM, waiting(nodeSelector={GROUP: "gpu"}))

    assert verdict(answer) == f"pool_limit/gpu {STUCK}"
    assert "is a guard" in answer["next_step"]


def test_a_stale_status_is_not_believed():
    assert c.causes(explain(status(a.node_group("web", 1, 1), minutes=11), WEB, LACKS_ROOM)) == [
        "insufficient"
    ]


def test_empty_groups_are_named_where_the_pods_own_is_not_known():
    event = refusal("2 node(s) didn't match Pod's node affinity/selector")
    config_map = status(a.node_group("gpu", 0, 3), a.node_group("web", 1, 3))

    answer = explain(config_map, SYSTEM, event, waiting(nodeSelector={"accelerator": "a100"}))

    assert answer["cause"] == "no_matching_node"
    assert c.summaries(answer)[0] == "Check first why the autoscaler gives it no node."
    assert "that have no nodes (gpu)" in answer["fixes"][0]["steps"][0]["text"]
    assert "node-template/label/accelerator" in answer["next_step"]


def test_a_refusal_for_storage_shows_that_the_selector_is_right_even_without_the_status():
    containers = [o.container(**{"ephemeral-storage": "20Gi"})]
    pods = waiting(nodeSelector={"role": "ci"}, containers=containers)

    answer = c.explain(SYSTEM, refusal("1 Insufficient ephemeral-storage"), pods)

    assert c.causes(answer) == ["pool_mismatch"]
    assert "role=ci" not in json.dumps(answer["fixes"])


def test_scale_ups_that_are_announced_again_and_again_are_not_waited_for():
    events = [triggered("a", 31), triggered("b", 2)]

    answer = c.explain(WEB, events, waiting(1, NO_ROOM, cpu="3", minutes=32))

    assert verdict(answer) == f"insufficient/cpu {STUCK}"
    assert "for over 15 minutes, and none has joined" in c.summaries(answer)[0]


@pytest.mark.parametrize(
    "path",
    [
        "cluster-autoscaler-status.yaml",
        "configmaps.json",
        "kube-system/configmaps.json",
        "configmaps/kube-system.json",
    ],
)
def test_a_folder_is_searched_for_it_unless_the_flag_says_none(tmp_path, path):
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text(json.dumps(c.as_stored(status(a.node_group("web", 1, 1)))))
    (tmp_path / "all.json").write_text(json.dumps({"kind": "List", "items": c.dump_of(WEB, LACKS_ROOM)}))

    assert "pool_limit" in c.causes(explain_dump(tmp_path, pod="stuck"))
    assert "pool_limit" not in c.causes(explain_dump(tmp_path, pod="stuck", cluster_autoscaler_status="none"))


@pytest.mark.parametrize("seed", range(3))
def test_both_forms_give_the_same_groups_and_a_damaged_one_is_only_refused(seed):
    dice, refused = random.Random(seed), 0
    for _ in range(40):
        activity = ["NoActivity", "InProgress", "Backoff"]
        groups = [
            a.node_group(f"g-{n}", dice.randrange(9), dice.randrange(9), dice.choice(activity))
            for n in range(dice.randrange(1, 4))
        ]
        forms = [status(*groups, as_text=as_text) for as_text in (False, True)]
        assert status_in(encoded(forms[0])) == status_in(encoded(forms[1]))
        assert len(status_in(encoded(forms[0])).groups) == len(groups)

        whole = dice.choice(forms)["data"]["status"]
        at = dice.randrange(len(whole))
        damaged = (
            whole[:at]
            + dice.choice(["", "[", "&a *a", "\0", ": :", "9" * 99])
            + whole[at + dice.randrange(9) :]
        )
        try:
            status_in(encoded({"data": {"status": damaged}}))
        except ValueError:
            refused += 1
    assert 0 < refused < 40


def test_its_own_group_comes_before_a_nodepool_that_it_nearly_suits():
    pool, group = a.node_pool("web", labels={"team": "web"}), a.node_group("ml", 0, 3, "Backoff")

    answer = explain(status(group), SYSTEM, pool, waiting(nodeSelector={"team": "ml"}), triggered("ml", 20))

    assert (answer["cause"], answer["responsible"]) == ("pool_not_ready", "platform")


def test_a_stale_status_sends_the_reader_to_the_autoscaler():
    answer = explain(status(a.node_group("web", 1, 9), minutes=180), WEB, LACKS_ROOM)

    assert "node group web, has not updated its status" in answer["next_step"]


def test_a_scale_up_that_was_announced_long_ago_is_mentioned():
    answer = c.explain(WEB, triggered("web", 50), waiting(1, NO_ROOM, minutes=60, cpu="3"))

    assert "announced a node for it over 15 minutes ago" in answer["next_step"]


@pytest.mark.parametrize("reason", ["1 max cluster cpu limit reached", "max total nodes in cluster reached"])
def test_a_limit_of_the_whole_cluster_is_not_put_down_to_the_group(reason):
    answer = explain(status(a.node_group("web", 1, 9)), WEB, refusal(reason), LACKS_ROOM)

    assert "--cores-total" in answer["next_step"]
    assert "its pool" not in answer["next_step"]


@pytest.mark.parametrize(
    ("minutes", "selector", "cause"),
    [(0, {}, "awaiting_node"), (60, {}, "pool_stalled"), (60, {"team": "ml"}, "no_nodes")],
)
def test_a_cluster_without_nodes_has_its_groups_named(minutes, selector, cause):
    pods = waiting(1, "no nodes available to schedule pods", minutes=minutes, nodeSelector=selector)

    answer = explain(status(a.node_group("workers", 0, 5)), pods)

    assert answer["cause"] == cause
    assert "workers" in answer["next_step"]


@pytest.mark.parametrize("resource", [o.GPU, "ephemeral-storage"])
def test_an_empty_group_is_named_to_a_pod_that_only_its_resources_lead_there(resource):
    pods = waiting(1, f"0/1 nodes are available: 1 Insufficient {resource}.", devices={resource: "8"})
    groups = status(a.node_group("system", 1, 3), a.node_group("big", 0, 3))

    answer = explain(groups, SYSTEM, refusal(f"2 Insufficient {resource}"), pods)

    assert "no nodes (big)" in answer["next_step"]
    assert f"node-template/resources/{resource}" in answer["fixes"][0]["steps"][0]["text"]


def test_a_groups_own_name_is_not_said_to_be_missing_where_a_taint_may_be_the_reason():
    event = refusal(
        "1 node(s) didn't match Pod's node affinity/selector, 1 node(s) had untolerated taint {a: b}"
    )

    answer = explain(status(a.node_group("gpu", 0, 3)), SYSTEM, event, waiting(nodeSelector={GROUP: "gpu"}))

    assert "template, which does not suit it" in text(answer)


@pytest.mark.parametrize(("size", "is_named"), [(1, True), (2, False)])
def test_the_only_group_is_that_of_nodes_without_a_pool_if_it_has_as_many(size, is_named):
    group = a.node_group("workers", size, 5, "Backoff", error="no quota")

    assert ("no quota" in text(explain(status(group), full(), LACKS_ROOM))) == is_named
