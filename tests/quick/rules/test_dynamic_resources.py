"""Pods with ResourceClaims: what the answer names, and which fixes are checked."""

import json
from copy import deepcopy

import pytest

from lab import devices as d
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.situations.case import explain_dump
from tests.situations.pruned import pruned

MODEL = d.attribute("model")
SHORT = "0/{0} nodes are available: {0} cannot allocate all claims."
FAULT = {"key": "example.com/fault", "value": "hush-hush", "effect": "NoSchedule"}
UNUSED = [c.marked(d.claim("unused"), namespace="other"), *c.created(c.EARLIER, d.template("unused"))]


def gpu_node(name="a", count=2, **options):
    return [
        o.node(name),
        d.resource_slice(name, d.gpus(count, **{"model": "A100", "memory": "40Gi"} | options)),
    ]


def with_claims(objects):
    """As the controller manager leaves them: each pod has a claim from each of its templates."""
    objects, made = deepcopy(objects), []
    specs = {
        e["metadata"]["name"]: e["spec"]["spec"] for e in objects if e["kind"] == "ResourceClaimTemplate"
    }
    for pod in (each for each in objects if each["kind"] == "Pod"):
        for entry in pod["spec"].get("resourceClaims", ()):
            if spec := specs.get(entry.get("resourceClaimTemplateName")):
                name = f"{pod['metadata']['name']}-{entry['name']}"
                made.append(c.named("ResourceClaim", name, spec=deepcopy(spec)))
                pod["status"].setdefault("resourceClaimStatuses", []).append(
                    {"name": entry["name"], "resourceClaimName": name}
                )
    return [*objects, *made]


def stuck(*requests, pods=1, message=None, constraints=(), **spec):
    workload = c.unschedulable(
        c.deployment([None] * pods, **d.claiming("gpu"), **spec), message or SHORT.format(1)
    )
    return with_claims(
        [*c.created(c.EARLIER, d.template("gpu", *requests, constraints=constraints)), *workload]
    )


def allocated(claim, node, devices, pods, pool=None, **result):
    results = [
        {"request": "r0", "driver": d.DRIVER, "pool": pool or node, "device": e, **result} for e in devices
    ]
    term = {"matchFields": [o.expression("metadata.name", "In", node)]}
    where = {"nodeSelector": {"nodeSelectorTerms": [term]}} if node else {}
    consumers = [{"resource": "pods", "name": each} for each in pods]
    return claim | {
        "status": {"allocation": {"devices": {"results": results}, **where}, "reservedFor": consumers}
    }


def holder(name, node, *devices, shares=False, **options):
    pod = c.of_a_replica_set(
        name, node, **(d.claiming(claims=[name]) if shares else d.claiming("own")), **options
    )
    pod["status"]["resourceClaimStatuses"] = [] if shares else [{"name": "c0", "resourceClaimName": name}]
    return [pod, allocated(d.claim(name, d.exactly(count=len(devices))), node, devices, [name])]


def explain(*objects, **options):
    return c.explain(d.device_class(), UNUSED, *objects, **options)


def overview(*objects, **options):
    return c.overview(d.device_class(), UNUSED, *objects, **options)


def advice(answer):
    return answer["cause"], answer["detail"], answer["more_nodes_help"], answer["responsible"]


def text(answer):
    return " ".join(c.texts(answer))


NUMA = [{"matchAttribute": f"{d.DRIVER}/numa"}]
TWO_SOCKETS = [o.node("a"), d.resource_slice("a", [d.device(f"gpu-{n}", numa=n // 2) for n in range(4)])]
NEVER = {
    "a misspelt class": (
        [gpu_node(), stuck(d.exactly(of="gpu.exmaple.com"))],
        ("gpu.exmaple.com", "application"),
        "DeviceClass gpu.exmaple.com, which does not exist. Did you mean gpu.example.com?",
    ),
    "a class of a later alternative": (
        [gpu_node(), stuck([d.exactly(), d.exactly(of="tpu")])],
        ("tpu", "platform"),
        "Every alternative under firstAvailable needs its class. The cluster has gpu.example.com.",
    ),
    "a driver with no slices": (
        [o.node("a"), d.resource_slice("a", d.gpus(1), driver="nic.acme.io"), stuck()],
        (d.DRIVER, "platform"),
        "Its driver, gpu.example.com, has published no ResourceSlice. Only nic.acme.io has.",
    ),
    "a model that no device is": (
        [gpu_node(), stuck(d.exactly(f'device.driver != "x" && {MODEL} == "H100"'))],
        (d.DRIVER, "application"),
        f'meets its selector `{MODEL} == "H100"`. Their model is "A100".',
    ),
    "more memory than any has": (
        [
            gpu_node(),
            stuck(d.exactly(f'device.capacity["{d.DRIVER}"].memory.isGreaterThan(quantity("64Gi"))')),
        ],
        (d.DRIVER, "application"),
        "Their memory is 40Gi.",
    ),
    "a class that selects nothing": (
        [gpu_node(), d.device_class("big", f'{MODEL} == "H100"'), stuck(d.exactly(of="big"))],
        ("big", "platform"),
        "the class's selector",
    ),
    "a misspelt attribute": (
        [gpu_node(), stuck(d.exactly(f'{d.attribute("modle")} == "A100"'))],
        (d.DRIVER, "application"),
        "no such key: modle. They have no modle: did you mean model?",
    ),
    "the wrong domain": (
        [gpu_node(), stuck(d.exactly(f'{d.attribute("model", "example.com")} == "A100"'))],
        (d.DRIVER, "application"),
        "They have model only in the domain gpu.example.com.",
    ),
    "enough only on two nodes": (
        [gpu_node(), gpu_node("b"), stuck(d.exactly(count=3))],
        (d.DRIVER, "application"),
        "none of its nodes has more than 2 of them (a, b)",
    ),
    "enough only with an old generation": (
        [gpu_node(), d.resource_slice("a", d.gpus(8), generation=0), stuck(d.exactly(count=3))],
        (d.DRIVER, "application"),
        "more than 2",
    ),
    "an incomplete pool": (
        [o.node("a"), d.resource_slice("a", d.gpus(2), of=2), stuck(d.exactly(count=3))],
        (d.DRIVER, "platform"),
        "is incomplete: it has 1 of its 2 ResourceSlices",
    ),
    "two requests for the same devices": (
        [gpu_node(), stuck(d.exactly(count=2), d.exactly())],
        (d.DRIVER, "application"),
        "no one node has enough for them all",
    ),
    "a matchAttribute": (
        [TWO_SOCKETS, stuck(d.exactly(count=3), constraints=NUMA)],
        (d.DRIVER, "application"),
        "On a, gpu.example.com/numa is 0 for 2, 1 for 2.",
    ),
    "no alternative": (
        [gpu_node(), stuck([d.exactly(f'{MODEL} == "H100"'), d.exactly(count=4)])],
        (d.DRIVER, "application"),
        "r0/s1 asks for 4 devices",
    ),
    "a driver's taint": (
        [gpu_node(taints=[FAULT]), stuck()],
        (d.DRIVER, "platform"),
        "2 devices have the untolerated taint example.com/fault (NoSchedule), from the driver",
    ),
    "a rule's taint": (
        [gpu_node(), d.taint_rule("repair", "example.com/drain", pool="a"), stuck()],
        (d.DRIVER, "platform"),
        "from the DeviceTaintRule repair",
    ),
    "devices in another pool": (
        [gpu_node(), o.node("b", pool="web"), stuck(pool="web")],
        (d.DRIVER, "application"),
        "Only a can give that",
    ),
    "slices of a node that is gone": (
        [gpu_node()[1], o.node("b"), stuck()],
        (d.DRIVER, "platform"),
        "for no node that exists",
    ),
}


@pytest.mark.parametrize(("objects", "whose", "fact"), NEVER.values(), ids=NEVER)
def test_what_no_free_device_would_cure_is_named_in_the_list_too(objects, whose, fact):
    for answer in explain(*objects), overview(*objects):
        assert advice(answer) == ("device_claim", whose[0], "no", whose[1])
        assert c.causes(answer) == ["device_claim"]
        assert fact in text(answer)
        assert "hush" not in json.dumps(answer)


FITS = {
    "a later alternative": [gpu_node(), stuck([d.exactly(count=4), d.exactly()])],
    "all devices": [gpu_node(), stuck(d.exactly(count=None))],
    "a tolerated taint": [gpu_node(taints=[FAULT]), stuck(d.exactly(tolerations=[FAULT]))],
    "a taint that only informs": [gpu_node(taints=[FAULT | {"effect": "None"}]), stuck()],
    "a pair on one socket": [
        TWO_SOCKETS,
        holder("x", "a", "gpu-0"),
        stuck(d.exactly(count=2), constraints=NUMA),
    ],
    "the second choice for the first request": [
        TWO_SOCKETS,
        stuck(d.exactly(count=2), d.exactly(f"{d.attribute('numa')} == 0", count=2)),
    ],
    "beside admin access": [
        gpu_node(count=1),
        allocated(d.claim("x"), "a", ["gpu-0"], ["x"], adminAccess=True),
        stuck(),
    ],
    "a slice for all nodes": [o.node("a"), d.resource_slice(None, d.gpus(1)), stuck()],
}


@pytest.mark.parametrize("objects", FITS.values(), ids=FITS)
def test_a_pod_whose_devices_are_free_needs_only_time(objects):
    assert explain(*objects)["state"] == "recovering"


def test_the_holders_are_named_and_each_new_node_brings_its_devices():
    objects = gpu_node(), holder("train", "a", "gpu-0", "gpu-1"), stuck(pods=3)

    answer = explain(*objects)

    assert "none free, of 2" in text(answer)
    assert "held by the ReplicaSet shop/train (2 of them on a)" in text(answer)
    assert c.checked(answer) == ["Add 2 nodes like a."]
    assert advice(answer) == advice(overview(*objects)) == ("device_claim", d.DRIVER, "yes", "platform")


def test_new_nodes_bring_no_device_that_nodes_share():
    held = allocated(d.claim("x"), None, ["gpu-0"], [], pool="shared")
    objects = o.node("a"), d.resource_slice(None, d.gpus(1)), held, stuck()

    answer = explain(*objects)

    assert "allocated to the ResourceClaim shop/x, which no live pod uses" in text(answer)
    assert answer["more_nodes_help"] == overview(*objects)["more_nodes_help"] == "no"
    assert c.checked(answer) == c.commands(*answer["fixes"]) == []


def test_a_daemon_sets_pod_takes_its_device_on_a_new_node_too():
    agent = c.pod_of(o.daemon_set("agent", **d.claiming("gpu")), "agent-a", "a")
    agent["status"]["resourceClaimStatuses"] = [{"name": "c0", "resourceClaimName": "agent-a-c0"}]
    held = allocated(d.claim("agent-a-c0"), "a", ["gpu-0"], ["agent-a"])

    answer = explain(gpu_node(), agent, held, holder("train", "a", "gpu-1"), stuck(pods=2))

    assert c.checked(answer) == ["Add 2 nodes like a."]


def test_a_higher_priority_preempts_nobody_for_a_device():
    objects = holder("train", "a", "gpu-0"), c.priority_class("high", 100)
    answer = explain(gpu_node(count=1), *objects, stuck(priority=100, priorityClassName="high"))
    assert (answer["state"], c.checked(answer)) == ("stuck", ["Add 1 node like a."])


def test_a_holder_is_moved_only_to_where_it_gets_a_device():
    nodes = o.node("a", pool="ml"), gpu_node(count=1)[1], o.node("b")
    objects = *nodes, holder("train", "a", "gpu-0"), stuck(pool="ml")
    assert not any(
        each.startswith("Stop or move") and "add" not in each for each in c.checked(explain(*objects))
    )
    assert any(each.startswith("Stop or move") for each in c.checked(explain(*objects, gpu_node("c"))))


def test_a_rollout_that_waits_for_its_own_device_may_stop_an_old_pod_first():
    workload = c.unschedulable(c.deployment([None], old=["a"], **d.claiming("gpu")), SHORT.format(1))
    *objects, old = with_claims([*c.created(c.EARLIER, d.template("gpu")), *workload])

    answer = explain(gpu_node(count=1), objects, allocated(old, "a", ["gpu-0"], ["stuck-old-0"]))

    assert "1 pod of its own older revision" in text(answer)
    assert any(
        "maxUnavailable" in command
        for fix in answer["fixes"]
        if fix["checked"]
        for command in c.commands(fix)
    )


def test_a_fix_for_room_does_not_count_on_a_node_without_the_devices():
    message = "0/2 nodes are available: 1 Insufficient cpu, 1 cannot allocate all claims."
    objects = gpu_node("b"), o.node("a"), c.running("hog", "b", cpu="4"), stuck(cpu="1", message=message)

    answer = explain(*objects)

    assert c.causes(answer) == c.causes(overview(*objects)) == ["insufficient"]
    assert c.checked(answer)[0] == "Add 1 node like b."


def sharing(pods=1, **spec):
    return c.unschedulable(
        c.deployment([None] * pods, **d.claiming(claims=["train"]), **spec), SHORT.format(1)
    )


def test_a_shared_claim_pins_the_pod_to_its_devices():
    answer = explain(
        gpu_node(), gpu_node("b"), holder("train", "a", "gpu-0", cpu="4", shares=True), sharing(cpu="1")
    )
    assert "The ResourceClaim that it shares with other pods pins it to a" in text(answer)
    assert not any(each.startswith("Add") for each in c.summaries(answer))

    answer = explain(
        gpu_node(), o.node("b", pool="web"), holder("train", "a", "gpu-0", shares=True), sharing(pool="web")
    )
    assert "is in use by other pods, and is allocated for a" in text(answer)


def test_replicas_that_share_a_claim_need_one_device_and_one_node():
    assert explain(gpu_node(count=1), d.claim("train"), sharing(3))["state"] == "recovering"
    answer = explain(gpu_node(), gpu_node("b"), d.claim("train"), sharing(2, cpu="3"))
    assert answer["state"] == "stuck"
    assert not any(each.startswith("Add") for each in c.checked(answer))


def test_a_claim_is_shared_by_at_most_256_pods():
    full = allocated(d.claim("train"), "a", ["gpu-0"], [f"pod-{n}" for n in range(256)])
    for ask in explain, overview:
        assert "is reserved for 256 pods" in text(ask(gpu_node(), full, sharing()))


@pytest.mark.parametrize(
    ("request_", "summary", "field", "value"),
    [
        (
            d.exactly(of="gpu.exmaple.com"),
            "Ask for the DeviceClass gpu.example.com",
            "deviceClassName",
            d.DRIVER,
        ),
        (
            d.exactly(f'{MODEL} == "a100"'),
            'Select "A100"',
            "selectors/0/cel/expression",
            f'{MODEL} == "A100"',
        ),
        (d.exactly(count=3), "Ask for 2 devices", "count", 2),
    ],
)
def test_a_template_is_corrected_in_a_copy_and_nothing_is_deleted(request_, summary, field, value):
    fix = c.fix(explain(gpu_node(), stuck(request_)), summary)

    copy, workload = c.patches(fix)

    assert fix["checked"]
    assert copy[1:] == [
        {"op": copy[1]["op"], "path": f"/spec/spec/devices/requests/0/exactly/{field}", "value": value}
    ]
    assert workload[0]["value"] == copy[0]["value"]["name"] == "gpu-2"
    assert c.verbs(fix) == ["get resourceclaimtemplate", "patch deployment"]


def test_pods_from_before_the_template_was_replaced_are_replaced_too():
    _, *objects = stuck(d.exactly(of="absent"))
    answer = explain(gpu_node(), d.template("gpu"), objects)
    assert "DeviceClass absent" in text(answer)
    assert c.verbs(answer["fixes"][0]) == ["delete pod"]
    assert answer["fixes"][0]["checked"]


def test_a_misspelt_template_is_corrected():
    answer = explain(gpu_node(), d.template("one-gpu"), c.deployment([None], **d.claiming("one-gup")))
    assert "one-gup, which does not exist. Did you mean one-gpu?" in text(answer)
    assert c.checked(answer) == ["Use the ResourceClaimTemplate one-gpu in place of one-gup."]


UNMODELLED = {
    "allowMultipleAllocations": [
        gpu_node(count=1, fields={"allowMultipleAllocations": True}),
        holder("x", "a", "gpu-0"),
        stuck(cpu="5"),
    ],
    "consumesCounters": [gpu_node(fields={"consumesCounters": [{"counterSet": "x"}]}), stuck(cpu="5")],
    "capacity": [gpu_node(), stuck(d.exactly(capacity={"requests": {"memory": "1Gi"}}), cpu="5")],
    "novelty": [gpu_node(), stuck(d.exactly(count=9, novelty=True), cpu="5")],
    "distinctAttribute": [gpu_node(), stuck(constraints=[{"distinctAttribute": "a/b"}], cpu="5")],
    "novel()": [gpu_node(), stuck(d.exactly(f"{MODEL}.novel()"), cpu="5")],
    "incomplete": [o.node("a"), d.resource_slice("a", d.gpus(2), of=2), stuck(cpu="5")],
    "could not be decoded": [o.node("a"), d.resource_slice("a", 7), stuck(cpu="5")],
    "claim's spec": [gpu_node(), stuck(d.exactly(count="many"), cpu="5")],
    "claim's size": [gpu_node(), stuck(d.exactly(*["false" + " " * 9000] * 8), cpu="5")],
    "quota": [gpu_node(), c.quota({"count/resourceclaims.resource.k8s.io": "9"}, {}), stuck(cpu="5")],
}


@pytest.mark.parametrize(("word", "objects"), UNMODELLED.items(), ids=UNMODELLED)
def test_what_is_not_modelled_gives_no_blocker_and_leaves_the_fix_unchecked(word, objects):
    answer = explain(*objects)
    assert c.causes(answer) == ["too_large"]
    assert c.checked(answer) == []
    assert word in " ".join(answer["fixes"][0]["notes"])


@pytest.mark.parametrize("kind", ["ResourceSlice", "DeviceClass", "ResourceClaim"])
def test_a_kind_that_was_not_read_costs_only_the_workloads_that_have_claims(kind):
    answer = explain(gpu_node(), stuck(cpu="5"), without=[kind])
    assert (c.causes(answer), c.checked(answer)) == (["too_large"], [])
    assert c.checked(explain(gpu_node(), c.deployment([None], cpu="5"), without=[kind]))


def test_a_selector_that_fails_on_one_node_stops_the_pod_on_all():
    message = 'running "DynamicResources" filter plugin: claim shop/x: '
    message += "selector #0: CEL runtime error: no such key: numa"
    objects = TWO_SOCKETS, gpu_node("b"), stuck(d.exactly(f"{d.attribute('numa')} == 0"), message=message)
    for answer in explain(*objects), overview(*objects):
        assert advice(answer) == ("device_claim", d.DRIVER, "no", "application")
        assert "fails to evaluate on 2 devices, such as gpu.example.com/b/gpu-0" in text(answer)


def as_v1beta1(item):
    item = deepcopy(item)
    if item["kind"] == "ResourceSlice":
        item["spec"]["devices"] = [
            {"name": each.pop("name"), "basic": each} for each in item["spec"]["devices"]
        ]
    elif item["kind"].startswith("ResourceClaim"):
        for request in item["spec"].get("spec", item["spec"])["devices"]["requests"]:
            request |= request.pop("exactly")
    else:
        return item
    return item | {"apiVersion": "resource.k8s.io/v1beta1"}


def test_v1beta1_gives_the_same_answer_with_its_own_paths():
    objects = [*gpu_node(), *stuck(d.exactly(f'{MODEL} == "a100"'))]
    old, new = explain(*map(as_v1beta1, objects)), explain(*objects)
    assert (c.texts(old), c.checked(old)) == (c.texts(new), c.checked(new))
    assert c.commands(*old["fixes"]) == [each.replace("/exactly", "") for each in c.commands(*new["fixes"])]


def test_neither_an_answer_nor_a_dump_holds_a_secret():
    template, *objects = stuck(d.exactly(f'{MODEL} == "password=hunter2"'))
    template["spec"]["spec"]["devices"]["config"] = [{"opaque": {"parameters": {"key": "hunter2"}}}]
    items = c.dump_of(gpu_node(taints=[FAULT]), d.taint_rule("r", "k", pool="a"), template, objects)
    written = json.dumps([pruned(items), explain(gpu_node(), template, objects)])
    assert [word for word in ("hunter2", "hush", "hidden") if word in written] == []


def test_a_dump_of_one_namespace_names_its_own_holders_and_checks_no_fix():
    objects = d.device_class(), gpu_node(count=1), holder("train", "a", "gpu-0"), stuck()
    items = [each for each in c.dump_of(*objects) if each["metadata"].get("namespace", "shop") == "shop"]

    answer = explain_dump(items, pod="stuck")

    assert "held by the ReplicaSet shop/train" in text(answer)
    assert "resourceclaims" in " ".join(c.fix(answer, "Add 1 node")["notes"])


@pytest.mark.parametrize(
    ("joined", "pool", "state"),
    [("11:59:40", "gpu", "recovering"), ("11:50:00", "gpu", "stuck"), ("11:59:40", "web", "stuck")],
)
def test_a_node_that_has_just_joined_is_given_time_to_publish_its_devices(joined, pool, state):
    taken = [o.node("a", pool="gpu"), d.resource_slice("a", d.gpus(1)), *holder("train", "a", "gpu-0")]
    new = c.created(f"2026-01-01T{joined}Z", o.node("b", pool=pool))

    answer = explain(c.created(c.EARLIER, taken, stuck(d.exactly(), message=SHORT.format(2))), new)

    assert answer["state"] == state
    assert ("The node b has just joined" in answer["next_step"]) == (state == "recovering")


def test_claims_that_the_scheduler_has_judged_exist_though_the_status_names_none():
    pods = c.unschedulable(c.deployment([None], **d.claiming("gpu")), SHORT.format(1))

    answer = explain(gpu_node(), c.created(c.EARLIER, d.template("gpu", d.exactly(count=4))), pods)

    assert len(c.texts(answer)) == 1
    assert "has been made" not in json.dumps(answer)
    assert "FailedResourceClaimCreation" not in json.dumps(answer)


def test_the_schedulers_word_on_a_claim_that_is_not_made_is_recognized():
    message = '0/1 nodes are available: pod "shop/stuck-new-0": ResourceClaim not created yet.'

    answer = explain(gpu_node(), c.unschedulable(c.deployment([None], **d.claiming("gpu")), message))

    assert c.causes(answer) == ["device_claim"]


def test_a_dump_without_slices_names_the_driver_that_may_have_none():
    answer = explain(o.node("a"), stuck(d.exactly()))

    assert f"Either its driver, {d.DRIVER}, has published no ResourceSlice" in c.texts(answer)[0]
