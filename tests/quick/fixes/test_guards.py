"""No command undoes what somebody set on purpose, and side effects are said."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

ROLE = "node-role.kubernetes.io"
OS, ARCH = "kubernetes.io/os", "kubernetes.io/arch"
USUAL = {OS: "linux", ARCH: "amd64"}


def assert_only_in_words(answer, start, guard):
    fix = c.fix(answer, start)
    assert (c.commands(fix), fix["checked"]) == ([], False)
    assert guard in " ".join(step["text"] for step in fix["steps"])


@pytest.mark.parametrize(
    ("taints", "labels"),
    [
        ([f"{ROLE}/controlplane=true", f"{ROLE}/etcd=true:NoExecute"], {}),
        ([f"{ROLE}/etcd=true:NoExecute"], {}),
        ([f"{ROLE}/master"], {}),
        (["CriticalAddonsOnly=true:NoExecute"], {}),
        (["dedicated=master"], {}),
        (["example.com/control-plane"], {}),
        (["keep-off"], {f"{ROLE}/control-plane": ""}),
    ],
)
@pytest.mark.parametrize("selector", [{}, {"size": "large"}, {o.HOSTNAME: "first"}])
def test_the_control_plane_in_any_spelling(taints, labels, selector):
    node = o.node("first", taints=taints, labels=labels | {"size": "large"})

    answer = c.explain(node, c.deployment([None], nodeSelector=selector))

    assert (c.commands(*answer["fixes"]), c.checked(answer)) == ([], [])
    assert o.HOSTNAME in selector or c.summaries(answer)[0] == "Add worker nodes that suit it."


def test_a_pod_that_selects_the_control_plane_is_meant_for_it_but_not_for_etcd():
    def commands(*taints):
        node = o.node("first", taints=taints, labels={o.CONTROL_PLANE: ""})
        return c.commands(*c.explain(node, c.deployment([None], nodeSelector={o.CONTROL_PLANE: ""}))["fixes"])

    assert commands(o.CONTROL_PLANE)
    assert not commands(o.CONTROL_PLANE, f"{ROLE}/etcd")


def test_a_selector_may_be_all_that_keeps_a_tolerant_pod_off_the_control_plane():
    workload = c.deployment([None], nodeSelector={"disk": "ssd"}, tolerations=[{"operator": "Exists"}])

    answer = c.explain(o.node("first", taints=[o.CONTROL_PLANE]), o.node("worker"), workload)

    assert_only_in_words(answer, "Drop", o.CONTROL_PLANE)


@pytest.mark.parametrize(("key", "value"), [(OS, "windows"), (ARCH, "arm64"), (f"beta.{ARCH}", "s390x")])
@pytest.mark.parametrize("as_affinity", [False, True])
def test_the_platform_that_an_image_is_built_for(key, value, as_affinity):
    rule = (
        {"affinity": o.matching(o.expression(key, "In", value))}
        if as_affinity
        else {"nodeSelector": {key: value}}
    )

    answer = c.explain(o.node("usual", labels=USUAL), c.deployment([None], **rule))

    assert c.summaries(answer)[0] == f"Provide nodes with {key}={value}."
    assert c.commands(*answer["fixes"]) == []
    assert_only_in_words(answer, "Drop", "its image cannot run")


def test_a_typo_in_a_platforms_name_guards_nothing():
    answer = c.explain(o.node("usual", labels=USUAL), c.deployment([None], nodeSelector={OS: "Linux"}))

    assert c.checked(answer)[0] == f"Correct {OS}=Linux to {OS}=linux."


@pytest.mark.parametrize(
    ("taint", "labels"), [(f"{ARCH}=arm64", {}), ("os=windows", {}), ("spare", {ARCH: "arm64"})]
)
def test_a_toleration_that_leads_to_another_platform(taint, labels):
    nodes = [o.node("usual", labels=USUAL), o.node("other", taints=[taint], labels=labels | {"disk": "ssd"})]

    assert_only_in_words(
        c.explain(nodes, c.deployment([None], nodeSelector={"disk": "ssd"})), "Tolerate", "other"
    )


@pytest.mark.parametrize(
    "sign",
    [
        {"deletionTimestamp": c.NOW},
        {"annotations": {"weave.works/kured-reboot-in-progress": c.NOW}},
        {"annotations": {"machineconfiguration.openshift.io/desiredDrain": "drain-rendered-worker-1"}},
        {"managedFields": [{"manager": "kured", "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}]},
    ],
)
def test_only_a_forgotten_cordon_is_lifted(sign):
    at_rest = {"machineconfiguration.openshift.io/desiredDrain": "uncordon-rendered-worker-1"}
    nodes = [
        c.marked(o.node("forgotten", cordoned=True), annotations=at_rest),
        c.marked(o.node("busy", cordoned=True), **sign),
        o.node("leaving", cordoned=True, taints=["ToBeDeletedByClusterAutoscaler=1"]),
    ]

    assert c.commands(*c.explain(nodes, c.deployment([None]))["fixes"]) == ["kubectl uncordon forgotten"]
    assert_only_in_words(
        c.explain(nodes, c.deployment([None], nodeSelector={o.HOSTNAME: "busy"})), "Bring", "busy"
    )


def test_a_label_that_says_what_a_node_is():
    workload = c.deployment([None], nodeSelector={o.POOL: "web", "node-restriction.kubernetes.io/pci": "yes"})

    assert_only_in_words(c.explain(o.nodes("web", 1), workload), "Label", "says what a node is")


def test_a_chosen_priority_is_kept():
    classes = [
        c.named("PriorityClass", "low", value=-1, preemptionPolicy="Never"),
        c.named("PriorityClass", "top", value=9),
    ]
    workload = c.daemon_set(waiting=["web-0"], cpu="1", priorityClassName="low")

    answer = c.explain(o.nodes("web", 1), classes, c.running("shop", "web-0", cpu="4"), workload)

    assert "priorityClassName" not in str(answer["fixes"])


@pytest.mark.parametrize(("written", "by_command"), [("hihg", True), ("nightly", False)])
def test_a_missing_priority_class_is_corrected_but_not_dropped(written, by_command):
    workload = c.refused(
        c.deployment([None], priorityClassName=written), f"no PriorityClass with name {written} was found"
    )

    answer = c.explain(o.nodes("web", 1), c.named("PriorityClass", "high", value=9), workload)

    assert any("priorityClassName" in each for each in c.commands(*answer["fixes"])) == by_command
    assert answer["fixes"][0]["checked"] == by_command


def test_a_pause():
    workload = c.deployment([None], old=["web-0"], paused=True, affinity=o.apart_from("stuck"))

    answer = c.explain(o.nodes("web", 1), workload)

    assert c.checked(answer) == ["Add 1 node like web-0."]
    assert not any("resume" in each or "paused" in each for each in c.commands(*answer["fixes"]))


@pytest.mark.parametrize(("nodes", "is_checked"), [([None, "web-1"], False), (["web-0", None], True)])
def test_a_partition(nodes, is_checked):
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}

    first = c.explain(o.nodes("web", 2, taints=["new"]), c.stateful_set(nodes, strategy=strategy))["fixes"][0]

    assert first["checked"] == is_checked
    assert ("holds the release back" in str(first["steps"])) != is_checked
    assert "partition" not in str(c.commands(first))


def test_a_lost_qos_class_and_an_autoscaler_are_named():
    amounts = {"cpu": "1", "memory": "32Gi"}
    workload = c.deployment([None], containers=[o.container() | {"resources": {"limits": amounts}}])
    metric = {"type": "Resource", "resource": {"name": "memory", "target": {"type": "Utilization"}}}
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "stuck"}, "metrics": [metric]}
    workload[-1]["spec"]["containers"][0]["resources"]["requests"] = amounts

    cost = c.explain(o.nodes("web", 1), workload, c.named("HorizontalPodAutoscaler", "by-load", spec=spec))[
        "fixes"
    ][0]["cost"]

    assert "loses the Guaranteed QoS class" in cost
    assert "HorizontalPodAutoscaler by-load" in cost


@pytest.mark.parametrize(
    ("marks", "name", "by_command"),
    [
        ({"annotations": {"argocd.argoproj.io/tracking-id": "shop"}}, "Argo CD will undo", True),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "shop"}}, "Flux will undo", True),
        ({"labels": {"app.kubernetes.io/managed-by": "Helm"}}, "Helm will undo", True),
        (
            {"ownerReferences": [{"apiVersion": "example.com/v1", "kind": "Shop", "name": "main"}]},
            "Shop main",
            False,
        ),
    ],
)
def test_whoever_would_undo_the_patch_is_named(marks, name, by_command):
    top, *rest = c.deployment([None], pool="wbe")

    first = c.explain(o.nodes("web", 1), c.marked(top, **marks), rest)["fixes"][0]

    assert name in first["steps"][0]["text"]
    assert (bool(c.commands(first)), first["checked"]) == (by_command, by_command)


@pytest.mark.parametrize("role", ["master", "control-plane", "etcd"])
@pytest.mark.parametrize("tainted", [True, False])
def test_a_selector_for_workers_is_no_typo_for_another_role(role, tainted):
    node = o.node("first", labels={f"{ROLE}/{role}": ""}, taints=[f"{ROLE}/{role}"] * tainted)

    answer = c.explain(node, c.deployment([None], nodeSelector={f"{ROLE}/worker": ""}))

    assert c.checked(answer) == []
    assert not any(f"~1{role}" in each or "tolerations" in each for each in c.commands(*answer["fixes"]))


def test_a_cordon_may_be_all_that_protects_the_control_plane():
    node = o.node("first", labels={o.CONTROL_PLANE: ""}, cordoned=True)
    full = [o.node("worker"), c.running("cache", "worker", cpu="4")]

    answer = c.explain(node, full, c.deployment([None], cpu="1"))

    assert (c.summaries(answer)[0], c.commands(*answer["fixes"])) == ("Add 1 node like worker.", [])


@pytest.mark.parametrize(
    ("key", "written", "present"),
    [("node.kubernetes.io/instance-type", "m6i.large", "m6g.large"), ("tier", "wbe", "web")],
)
def test_no_correction_leads_to_another_architecture(key, written, present):
    nodes = [o.node("usual", labels=USUAL), o.node("other", labels={key: present, ARCH: "arm64"})]

    assert c.commands(*c.explain(nodes, c.deployment([None], nodeSelector={key: written}))["fixes"]) == []


@pytest.mark.parametrize(
    "taint", ["maintenance:NoExecute", "example.com/state=decommissioning", "virtual-kubelet.io/provider=x"]
)
def test_a_taint_for_work_under_way_or_of_a_virtual_node(taint):
    assert_only_in_words(
        c.explain(o.node("n", taints=[taint]), c.deployment([None])), "Tolerate", o.taint(taint)["key"]
    )


@pytest.mark.parametrize(
    ("spec", "guard"),
    [
        (
            {
                "nodeSelector": {o.HOSTNAME: "gone"},
                "volumes": [{"name": "data", "hostPath": {"path": "/data"}}],
            },
            "hostPath",
        ),
        ({"nodeSelector": {"disk": "ssd"}, "os": {"name": "windows"}}, "whose os is linux"),
    ],
)
def test_a_selector_that_something_else_in_the_pod_depends_on(spec, guard):
    assert_only_in_words(
        c.explain(o.node("usual", labels=USUAL), c.deployment([None], **spec)), "Drop", guard
    )


def test_a_guaranteed_pod_keeps_its_class_where_a_lower_limit_only_throttles():
    amounts = {"cpu": "8", "memory": "1Gi"}
    container = o.container() | {"resources": {"requests": amounts, "limits": amounts}}

    first = c.explain(o.nodes("web", 1), c.deployment([None], containers=[container]))["fixes"][0]

    assert ('limits/cpu","value":"4"' in c.commands(first)[0], "loses" in first["cost"]) == (True, False)


def test_a_paused_deployments_waiting_pod_gets_the_toleration_and_the_pause_stays():
    first = c.explain(o.nodes("web", 1, taints=["new"]), c.deployment([None], paused=True))["fixes"][0]

    assert (c.verbs(first), first["checked"]) == (["patch deployment", "patch pod"], True)
