"""NodeResourcesFit: a pod that no node could hold even if it were empty."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 1)
SIDECAR = {"restartPolicy": "Always"}


def cpu(name, amount, **fields):
    return c.container(name, {"cpu": amount}, **fields)


def lowering(*objects, **spec):
    return c.fix(c.explain(WEB, *objects, c.deployment([None], **spec)), "Lower its")


@pytest.mark.parametrize(
    ("spec", "amounts"),
    [
        ({"containers": [cpu("app", "5"), cpu("log", "1")]}, {"containers/0": "3"}),
        ({"containers": [cpu("app", "5"), cpu("log", "3")]}, {"containers/0": "2", "containers/1": "2"}),
        ({"containers": [cpu("app", "5"), cpu("log", "2")]}, {"containers/0": "2"}),
        ({"cpu": "1", "initContainers": [cpu("init", "6")]}, {"initContainers/0": "4"}),
        ({"cpu": "5", "initContainers": [cpu("proxy", "1", **SIDECAR)]}, {"containers/0": "3"}),
        (
            {"cpu": "1", "initContainers": [cpu("proxy", "1", **SIDECAR), cpu("init", "6")]},
            {"initContainers/1": "3"},
        ),
    ],
)
def test_the_largest_containers_give_way_and_an_init_container_runs_beside_only_sidecars(spec, amounts):
    assert c.edits(lowering(**spec)) == [
        ("replace", f"{path}/resources/requests/cpu", amount) for path, amount in amounts.items()
    ]


def test_the_step_says_what_each_container_is_left_with():
    several, one = lowering(containers=[cpu("app", "5"), cpu("log", "1")]), lowering(cpu="5")

    assert "from 6 to 4. That leaves app 3." in several["steps"][0]["text"]
    assert "That leaves" not in one["steps"][0]["text"]


def test_the_pods_own_request_is_lowered_where_it_has_one():
    assert c.edits(lowering(resources={"requests": {"cpu": "6"}})) == [
        ("replace", "resources/requests/cpu", "4")
    ]


def test_a_runtime_classs_overhead_is_left_room_for():
    kata = c.named("RuntimeClass", "kata", overhead={"podFixed": {"cpu": "1"}})
    *rest, pod = c.deployment([None], cpu="5", runtimeClassName="kata")
    pod["spec"]["overhead"] = {"cpu": "1"}

    answer = c.explain(WEB, kata, rest, pod)

    assert (
        "Its containers ask for 5 CPU, and the RuntimeClass kata adds an overhead of 1 CPU."
        in c.texts(answer)[0]
    )
    assert c.checked(answer) == ["Lower its cpu request from 5 to 3."]


@pytest.mark.parametrize(
    ("name", "has", "asked", "lowered"),
    [
        ("cpu", "3920m", "5", "3900m"),
        ("cpu", "940m", "5", "900m"),
        ("memory", "15900Mi", "20Gi", "15872Mi"),
        ("memory", "20Mi", "1Gi", "20Mi"),
        ("hugepages-2Mi", "101Mi", "1Gi", "100Mi"),
        (o.GPU, "2", "3", "2"),
    ],
)
def test_a_request_is_lowered_to_a_round_amount(name, has, asked, lowered):
    limits = {} if name in {"cpu", "memory"} else {name: asked}
    workload = c.deployment([None], containers=[c.container("app", {name: asked}, limits)])

    first = c.explain(o.node("web", offers={name: has}), workload)["fixes"][0]

    kinds = ["requests", "limits"] if limits else ["requests"]
    assert [(path.split("/")[3], amount) for _, path, amount in c.edits(first)] == [
        (k, lowered) for k in kinds
    ]


@pytest.mark.parametrize(
    ("bounds", "is_offered"),
    [
        ({"maxLimitRequestRatio": {"cpu": "2"}}, True),
        ({"maxLimitRequestRatio": {"cpu": "1900m"}}, False),
        ({"min": {"cpu": "4"}}, True),
    ],
)
def test_a_lower_request_must_keep_the_limit_ranges_ratio(bounds, is_offered):
    workload = c.deployment([None], containers=[c.container("app", {"cpu": "6"}, {"cpu": "8"})])

    answer = c.explain(WEB, c.limit_range("Container", **bounds), workload)

    assert c.checked(answer) == ["Lower its cpu request from 6 to 4."] * is_offered


@pytest.mark.parametrize(("written", "meant"), [("500", "500m"), ("100", "100m"), ("250M", "250m")])
def test_a_cpu_request_without_its_unit_is_corrected_with_its_limit(written, meant):
    containers = [c.container("app", {"cpu": written}, {"cpu": written}), cpu("log", "1")]

    first = c.explain(WEB, c.deployment([None], containers=containers))["fixes"][0]

    assert first["summary"].startswith("Correct its cpu request")
    assert c.edits(first) == [
        ("replace", f"containers/0/resources/{k}/cpu", meant) for k in ("requests", "limits")
    ]


@pytest.mark.parametrize(
    ("spec", "larger"),
    [
        ({"cpu": "6"}, ["Provide nodes like web-0 with room for 6 CPU."]),
        ({"cpu": "6", "nodeSelector": {o.HOSTNAME: "web-0"}}, []),
    ],
)
def test_larger_nodes_come_last_and_never_for_a_pinned_pod(spec, larger):
    assert c.summaries(c.explain(WEB, c.deployment([None], **spec))) == [
        "Lower its cpu request from 6 to 4.",
        *larger,
    ]


def test_either_request_may_be_lowered_when_no_node_has_both():
    nodes = [o.node("compute", cpu="8", memory="4Gi"), o.node("memory", cpu="4", memory="16Gi")]

    answer = c.explain(nodes, c.deployment([None], cpu="6", memory="8Gi"))

    assert c.texts(answer) == [
        "No node that it may use has 6 CPU and 8Gi memory together. The largest node with 8Gi memory, "
        "memory, has 4 CPU. The largest node with 6 CPU, compute, has 4Gi memory."
    ]
    assert c.checked(answer) == [
        "Lower its cpu request from 6 to 4.",
        "Lower its memory request from 8Gi to 4Gi.",
    ]


def test_a_guaranteed_pods_memory_limit_is_kept_and_its_class_is_lost():
    amounts = {"cpu": "1", "memory": "20Gi"}

    fix = lowering(containers=[c.container("app", amounts, amounts)])

    assert c.edits(fix) == [("replace", "containers/0/resources/requests/memory", "16Gi")]
    assert "It loses the Guaranteed QoS class: as Burstable" in fix["cost"]


@pytest.mark.parametrize(
    ("others", "hint"),
    [
        ([], ""),
        ([o.node("small", taints=["gpu"])], ""),
        ([o.node("down", cpu="16", taints=["gpu", o.NOT_READY])], ""),
        ([o.node("elsewhere", cpu="16", taints=["gpu"], labels={"tier": "other"})], ""),
        (
            [o.node("large", cpu="16", taints=["gpu"]), o.node("small", taints=["spot"])],
            " There are larger nodes (large) behind the taint gpu.",
        ),
    ],
)
def test_only_nodes_that_a_toleration_would_open_are_named_as_larger(others, hint):
    not_other = {"key": "tier", "operator": "DoesNotExist"}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [not_other]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    workload = c.deployment([None], cpu="8", affinity=affinity)

    answer = c.overview(
        o.node("plain"), others, c.unschedulable(workload, "0/1 nodes are available: 1 Insufficient cpu.")
    )

    assert c.texts(answer)[0].endswith(f"has 4 CPU.{hint}")
