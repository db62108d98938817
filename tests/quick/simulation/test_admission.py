"""What the API server and its webhooks make of a template."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 1)
CORRECTION = f"Correct {o.POOL}=wbe to {o.POOL}=web"
NEW_PODS = {"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods"]}
REWRITTEN = "Its pods' requests are not those of their template, as when a webhook sets them."


def webhook(kind="Mutating", **fields):
    webhooks = [{"name": "w.example.com", "rules": [NEW_PODS], **fields}]
    return c.created(c.EARLIER, c.named(f"{kind}WebhookConfiguration", "w", webhooks=webhooks))


def corrected(*objects, given=None, without=(), **spec):
    """The fix for a misspelt pool. `given` is what the waiting pod has, and its template has not."""
    *rest, pod = c.deployment([None], pool="wbe", **spec)
    pod["spec"] |= given or {}
    return c.explain(*objects, rest, pod, without=without)["fixes"][0]


def also(fix):
    return fix["summary"].removeprefix(CORRECTION).strip(";. ")


@pytest.mark.parametrize(
    "spec",
    [{"containers": [c.container(limits={"cpu": "5"})]}, {"resources": {"limits": {"cpu": "5"}}}],
)
def test_a_limit_without_a_request_is_the_request(spec):
    assert also(corrected(WEB, **spec)) == "lower its cpu request from 5 to 4"


def test_a_pods_own_limit_is_no_request_where_its_containers_have_one():
    assert also(corrected(WEB, cpu="1", resources={"limits": {"cpu": "5"}})) == ""


@pytest.mark.parametrize(("on_host", "needed"), [(True, "add 1 node like web-0"), (False, "")])
def test_on_the_hosts_network_a_container_port_is_a_host_port(on_host, needed):
    containers = [c.container(ports=[{"containerPort": 80}])]

    assert (
        also(
            corrected(WEB, c.running("holder", "web-0", port=80), containers=containers, hostNetwork=on_host)
        )
        == needed
    )


def test_a_missing_service_account_is_created_first():
    fix = corrected(WEB, serviceAccountName="app")

    assert (c.commands(fix)[0], fix["checked"]) == ("kubectl -n shop create serviceaccount app", True)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("ServiceAccount", {"serviceAccountName": "app"}),
        ("PriorityClass", {"priorityClassName": "high"}),
        ("RuntimeClass", {"runtimeClassName": "kata"}),
    ],
)
def test_a_kind_that_was_not_read_matters_only_to_a_pod_that_names_one(kind, spec):
    naming = corrected(WEB, without=[kind], **spec)

    assert (also(naming), kind.lower() in naming["notes"][0]) == ("", True)
    assert corrected(WEB, without=[kind])["checked"]


@pytest.mark.parametrize(
    ("fields", "needed", "is_checked"),
    [
        ({}, "", True),
        ({"overhead": {"podFixed": {"cpu": "1"}}}, "lower its cpu request from 4 to 3", True),
        ({"scheduling": {"nodeSelector": {o.HOSTNAME: "web-0"}}}, "", True),
    ],
)
def test_a_runtime_class_adds_to_the_pod(fields, needed, is_checked):
    fix = corrected(WEB, c.named("RuntimeClass", "kata", **fields), cpu="4", runtimeClassName="kata")

    assert (also(fix), fix["checked"]) == (needed, is_checked)


@pytest.mark.parametrize(("by_class", "by_pod"), [(["a"], ["b"]), ([], ["a", "b"])])
def test_a_runtime_classs_tolerations_join_the_pods_own(by_class, by_pod):
    kata = c.named("RuntimeClass", "kata", scheduling={"tolerations": o.tolerate(*by_class)})

    fix = corrected(
        o.nodes("web", 1, taints=["a", "b"]), kata, runtimeClassName="kata", tolerations=o.tolerate(*by_pod)
    )

    assert also(fix) == ""


def test_no_edit_may_conflict_with_the_runtime_classs_selector():
    kata = c.named("RuntimeClass", "kata", scheduling={"nodeSelector": {o.POOL: "wbe", "os": "linux"}})

    assert not corrected(o.nodes("web", 1, labels={"os": "linux"}), kata, runtimeClassName="kata")["checked"]


@pytest.mark.parametrize(
    ("fields", "evicts"),
    [
        ({"globalDefault": True}, True),
        ({}, False),
        ({"globalDefault": True, "preemptionPolicy": "Never"}, False),
    ],
)
def test_new_pods_get_the_default_priority_class(fields, evicts):
    others = [
        o.node("spare"),
        c.of_a_replica_set("low", "web-0", cpu="4"),
        c.priority_class("usual", 5, **fields),
    ]

    answer = c.explain(WEB, others, c.deployment([None], pool="wbe", cpu="1"))

    assert any("The scheduler evicts" in each["cost"] for each in answer["fixes"]) == evicts


@pytest.mark.parametrize(
    ("written", "summaries"),
    [
        ("hihg", ["Correct priorityClassName to high."]),
        ("urgent", ["Create the PriorityClass urgent.", "Drop its priorityClassName urgent."]),
    ],
)
def test_a_missing_priority_class(written, summaries):
    message = f'pods "stuck-x" is forbidden: no PriorityClass with name {written} was found'

    answer = c.explain(
        WEB, c.priority_class("high", 1), c.refused(c.deployment([None], priorityClassName=written), message)
    )

    assert c.summaries(answer) == summaries
    assert ("It gets the default priority." in answer["fixes"][-1]["cost"]) == (written == "urgent")


@pytest.mark.parametrize(
    ("taint", "hooks", "needed"),
    [("team", webhook(), ""), ("team", [], "tolerate the taint team"), (o.GPU, [], "")],
)
def test_a_toleration_is_carried_over_only_if_admission_can_have_added_it(taint, hooks, needed):
    nodes = o.nodes("web", 1, taints=[taint, "own"], offers={o.GPU: "1"})
    given = {"tolerations": o.tolerate("own", taint)}

    fix = corrected(nodes, hooks, given=given, devices={o.GPU: "1"}, tolerations=o.tolerate("own"))

    assert also(fix) == needed


@pytest.mark.parametrize(
    "given",
    [
        {"nodeSelector": {o.POOL: "wbe", o.HOSTNAME: "web-0"}},
        {"affinity": o.pinned_to("web-0")},
    ],
)
def test_a_pin_that_a_webhook_added_is_added_again(given):
    nodes = [o.node("web-0", pool="web", cpu="1"), o.node("web-1", pool="web", cpu="2")]

    assert also(corrected(nodes, webhook(), given=given, cpu="2")) == "lower its cpu request from 2 to 1"


@pytest.mark.parametrize(
    ("spec", "given", "note"),
    [
        ({"cpu": "1"}, {"containers": [o.container(cpu="2")]}, REWRITTEN),
        ({"cpu": "1"}, {"containers": [o.container(cpu="1", memory="1Gi")]}, REWRITTEN),
        (
            {"affinity": o.apart_from("db")},
            {"topologySpreadConstraints": o.spread("stuck", o.HOSTNAME)},
            "Its pods' affinity is not that of their template, as when a webhook sets it.",
        ),
        (
            {},
            {"schedulerName": "volcano"},
            "The simulation is of kube-scheduler, and volcano may go by other rules.",
        ),
    ],
)
def test_what_a_webhook_rewrote_leaves_a_fix_unchecked(spec, given, note):
    assert note in corrected(WEB, webhook(), given=given, **spec)["notes"]


def test_a_request_from_a_limit_range_is_no_webhooks_doing():
    defaults = c.limit_range("Container", defaultRequest={"cpu": "1"})

    assert corrected(WEB, defaults, given={"containers": [o.container(cpu="1")]})["checked"]


@pytest.mark.parametrize(
    ("selector", "notes"),
    [({"app": "stuck"}, ["The webhook w.example.com may refuse its new pods."]), ({"app": "other"}, [])],
)
def test_a_webhook_is_asked_only_about_the_pods_that_it_selects(selector, notes):
    assert corrected(WEB, webhook("Validating", objectSelector={"matchLabels": selector}))["notes"] == notes


@pytest.mark.parametrize(
    ("key", "is_checked"), [("scheduler.alpha.kubernetes.io/node-selector", False), ("team", True)]
)
def test_a_namespaces_default_selector_is_not_modelled(key, is_checked):
    assert corrected(WEB, c.marked(c.namespace(), annotations={key: "a=b"}))["checked"] == is_checked


@pytest.mark.parametrize(("on_node", "is_checked"), [("linux", False), ("windows", True)])
def test_a_kubelet_rejects_a_pod_for_another_operating_system(on_node, is_checked):
    nodes = o.nodes("web", 1, labels={"kubernetes.io/os": on_node})

    notes = corrected(nodes, os={"name": "windows"})["notes"]

    assert (
        "It is for windows, and may be given web-0, whose kubelet would reject it." in notes
    ) != is_checked


def test_a_validating_webhook_beside_a_mutating_one_does_not_hide_what_that_added():
    hooks = [*webhook(), *webhook("Validating")]

    assert (
        also(corrected(o.nodes("web", 1, taints=["team"]), hooks, given={"tolerations": o.tolerate("team")}))
        == ""
    )


@pytest.mark.parametrize(("has_claim", "is_checked"), [(True, False), (False, True)])
def test_volumes_that_were_not_read_matter_only_to_a_pod_with_a_claim(has_claim, is_checked):
    spec = {"claim": "unused"} if has_claim else {}

    assert corrected(WEB, without=["PersistentVolume"], **spec)["checked"] == is_checked


def test_a_webhook_as_old_as_the_pod_has_seen_it():
    assert corrected(WEB, c.created(c.NOW, webhook()))["checked"]
