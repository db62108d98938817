"""`checked` is earned: admission as it is now, volumes that can be had, and nothing that is not modelled."""

import gc

import pytest

from exporter.simulation.state import State
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.situations.case import explain_dump

WEB = o.nodes("web", 1)
FULL = [*WEB, c.running("cache", "web-0", cpu="4")]
MISSPELT = c.deployment([None], pool="wbe")
CORRECTION = f"Correct {o.POOL}=wbe to {o.POOL}=web."
NEW_PODS = {"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods"]}


def notes_on_the_first(*objects, **options):
    first = c.explain(*objects, **options)["fixes"][0]
    assert first["checked"] == (not first["notes"])
    return " ".join(first["notes"])


def test_the_search_clears_one_blocker_after_another_and_keeps_only_what_is_needed():
    nodes = [*o.nodes("web", 1, taints=["reserved"]), c.running("cache", "web-0", cpu="4")]

    first = c.explain(nodes, c.deployment([None] * 5, pool="wbe", cpu="2"))["fixes"][0]

    assert first["summary"] == f"{CORRECTION[:-1]}; tolerate the taint reserved; add 3 nodes like web-0."
    assert (c.verbs(first), first["checked"]) == (["words", "patch deployment"], True)


@pytest.mark.parametrize(
    ("spec", "note"),
    [
        ({}, ""),
        ({"aFieldOfTheFuture": True}, "spec.aFieldOfTheFuture is not modelled"),
        ({"containers": [o.container() | {"restartPolicyRules": [{}]}]}, "containers[].restartPolicyRules"),
        ({"volumes": [{"name": "old", "iscsi": {"lun": 0}}]}, "volumes[].iscsi"),
    ],
)
def test_a_field_that_is_not_on_the_list(spec, note):
    notes = notes_on_the_first(WEB, c.deployment([None], pool="wbe", **spec))

    assert (note in notes, bool(notes)) == (True, bool(note))


def test_a_kind_that_was_not_read_matters_only_where_it_bears():
    workload = c.deployment([None], pool="web", cpu="1")

    answer = c.explain(FULL, o.node("spare"), workload, without=["PodDisruptionBudget", "Namespace"])

    assert c.checked(answer) == ["Add 1 node like web-0."]
    assert "poddisruptionbudgets" in c.fix(answer, "Stop or move")["notes"][0]
    assert "namespaces" in notes_on_the_first(WEB, MISSPELT, without=["Namespace"])


def test_a_dump_of_one_namespace_checks_no_fix():
    objects = [c.as_stored(each) for each in (*FULL, *c.deployment([None], cpu="1"))]

    answer = explain_dump(objects, pod="stuck")

    assert (c.summaries(answer)[0], c.checked(answer)) == ("Add 1 node like web-0.", [])
    assert "with -A" in answer["fixes"][0]["notes"][0]


@pytest.mark.parametrize("kind", ["Container", "Pod"])
@pytest.mark.parametrize(("least", "lowered"), [("1", ["Lower its cpu request from 6 to 4."]), ("5", [])])
def test_a_request_is_not_lowered_below_a_limit_range(kind, least, lowered):
    answer = c.explain(WEB, c.limit_range(kind, min={"cpu": least}), c.deployment([None], cpu="6"))

    assert c.checked(answer) == lowered


@pytest.mark.parametrize(
    ("since", "step"),
    [
        (
            c.namespace(**{"pod-security.kubernetes.io/enforce": "restricted"}),
            "meet the Pod Security level restricted",
        ),
        (c.quota({"limits.cpu": "9"}, {}), "Set it on every container"),
        (c.limit_range("Container", min={"cpu": "1"}), "set requests.cpu=1"),
        (c.quota({"pods": "0"}, {"pods": "1"}), "raise the quota budget to pods="),
    ],
)
def test_new_pods_meet_the_namespace_as_it_is_now(since, step):
    summary = c.summaries(c.explain(WEB, since, MISSPELT))[0]

    assert summary.startswith(CORRECTION[:-1])
    assert step.lower() in summary.lower()


def test_a_pod_that_exists_is_not_admitted_again():
    restricted = c.namespace(**{"pod-security.kubernetes.io/enforce": "restricted"})

    assert (
        c.checked(c.explain(FULL, restricted, c.deployment([None], cpu="1")))[0] == "Add 1 node like web-0."
    )


@pytest.mark.parametrize(
    ("kind", "created", "match", "doubted"),
    [
        ("Validating", c.EARLIER, {}, True),
        ("Validating", c.EARLIER, {"namespaceSelector": {"matchLabels": {"policy": "on"}}}, False),
        ("Validating", c.EARLIER, {"rules": [NEW_PODS | {"resources": ["secrets"]}]}, False),
        ("Mutating", c.EARLIER, {}, False),
        ("Mutating", "2026-01-01T12:00:05Z", {}, True),
    ],
)
def test_a_webhook_that_has_not_seen_such_a_pod(kind, created, match, doubted):
    webhook = c.named(
        f"{kind}WebhookConfiguration", "w", webhooks=[{"name": "w.example.com", "rules": [NEW_PODS]} | match]
    )

    notes = notes_on_the_first(WEB, MISSPELT, c.marked(webhook, creationTimestamp=created))

    assert ("webhook w.example.com" in notes) == doubted


@pytest.mark.parametrize(("action", "doubted"), [("Deny", True), ("Warn", False)])
def test_an_admission_policy_that_is_bound(action, doubted):
    policy = c.named(
        "ValidatingAdmissionPolicy", "rules", spec={"matchConstraints": {"resourceRules": [NEW_PODS]}}
    )
    binding = c.named(
        "ValidatingAdmissionPolicyBinding", "b", spec={"policyName": "rules", "validationActions": [action]}
    )

    assert (
        "ValidatingAdmissionPolicy rules" in notes_on_the_first(WEB, MISSPELT, policy, binding)
    ) == doubted


def test_an_injected_sidecar_is_carried_over_to_the_new_pods():
    *rest, pod = c.deployment([None], pool="wbe", cpu="3")
    pod["spec"]["containers"].append(o.container("proxy", cpu="2"))

    assert "lower its cpu request from 5 to 4" in c.checked(c.explain(WEB, rest, pod))[0]


def local_volumes(*nodes):
    volumes = [o.volume(f"on-{node}", o.expression(o.HOSTNAME, "In", node)) for node in nodes]
    for volume in volumes:
        volume["spec"]["storageClassName"] = "local"
    return [o.storage_class("local", "WaitForFirstConsumer", "kubernetes.io/no-provisioner"), *volumes]


@pytest.mark.parametrize(
    ("volumes", "size", "is_checked"), [(3, "1Gi", True), (1, "1Gi", False), (3, "2Gi", False)]
)
def test_every_member_needs_a_volume_though_only_the_first_has_its_claim(volumes, size, is_checked):
    asked = {"resources": {"requests": {"storage": size}}}
    storage = [
        *local_volumes(*(f"web-{n}" for n in range(volumes))),
        o.claim("data-stuck-0", "local", **asked),
    ]
    workload = c.stateful_set([None], replicas=3, claims=[o.claim("data", "local", **asked)], pool="wbe")

    assert c.explain(o.nodes("web", 3), storage, workload)["fixes"][0]["checked"] == is_checked


@pytest.mark.parametrize(("capacity", "is_checked"), [(None, False), ("1Gi", False), ("2Gi", True)])
def test_a_driver_that_publishes_capacity_must_have_enough(capacity, is_checked):
    published = {"storageClassName": "fast", "nodeTopology": {}, "capacity": capacity}
    storage = [
        o.storage_class("fast", "WaitForFirstConsumer"),
        c.named("CSIDriver", "csi.example.invalid", spec={"storageCapacity": True}),
        o.claim("data-stuck-0", "fast"),
        *([c.named("CSIStorageCapacity", "room", **published)] if capacity else []),
    ]
    workload = c.stateful_set([None], replicas=2, claims=[o.claim("data", "fast")], pool="wbe")

    assert c.explain(WEB, storage, workload)["fixes"][0]["checked"] == is_checked


@pytest.mark.parametrize(("mode", "is_checked"), [("ReadWriteOnce", False), ("ReadWriteMany", True)])
def test_a_new_node_cannot_attach_a_disk_that_another_has(mode, is_checked):
    answer = c.explain(WEB, c.disk("data", mode), c.deployment(["web-0", None], claim="data", cpu="3"))

    assert ("Add 1 node like web-0." in c.checked(answer)) == is_checked


def test_other_waiting_pods_may_take_a_new_node_first():
    rival = c.running("rival", None, cpu="3")

    first = c.explain(FULL, rival, c.deployment([None], cpu="3"))["fixes"][0]

    assert first["summary"] == "Add 2 nodes like web-0."
    assert "1 waiting pod of other workloads" in first["cost"]


def test_a_member_that_crashes_holds_up_the_ones_after_it():
    top, crashing, waiting = c.stateful_set(["web-0", None], cpu="2500m")
    state = {"name": "app", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    crashing["status"] = {"phase": "Running", "containerStatuses": [state]}

    answer = c.explain(WEB, top, crashing, waiting)

    assert c.checked(answer) == ["Add 1 node like web-0."]
    assert "waits for stuck-0" in c.fix(answer, "Lower its cpu")["notes"][0]


def test_a_replica_on_a_dead_node_does_not_spoil_the_fix_for_another():
    *rest, lost, waiting = c.deployment(["dead", None], cpu="3")
    lost["status"]["conditions"] = []

    answer = c.explain(FULL, o.node("dead", taints=[o.UNREACHABLE]), rest, lost, waiting)

    assert c.checked(answer)[0] == "Add 1 node like web-0."


def test_a_daemonsets_long_rollout_is_simulated_to_its_end():
    nodes = o.nodes("web", 300)
    workload = c.daemon_set(on=[node["metadata"]["name"] for node in nodes], waiting=["small"], cpu="2")

    first = c.explain(nodes, o.node("small", cpu="1"), workload)["fixes"][0]

    assert (first["summary"], first["checked"]) == ("Lower its cpu request from 2 to 1.", True)
    assert "serving" not in first["cost"]


def test_a_rollout_is_not_left_to_creep_through_a_full_quota():
    workload = c.deployment(["web-0", None, None, None], unavailable=2, pool="wbe", cpu="1")

    first = c.explain(WEB, c.quota({"pods": "4"}, {"pods": "4"}), workload)["fixes"][0]

    assert ("raise the quota budget" in first["summary"], first["checked"]) == (True, True)


def test_a_refused_member_is_made_from_the_corrected_template():
    message = "exceeded quota: budget, requested: pods=1, used: pods=0, limited: pods=0"
    workload = c.refused(c.stateful_set([None], pool="wbe"), message)

    first = c.explain(WEB, c.quota({"pods": "0"}, {"pods": "0"}), workload)["fixes"][0]

    assert c.verbs(first) == ["patch statefulset", "patch resourcequota", "annotate statefulset"]
    assert first["checked"]


@pytest.mark.parametrize(("in_the_way", "is_checked"), [("100m", False), ("3", True)])
def test_a_moved_pods_replacement_may_come_back(in_the_way, is_checked):
    replica_set = c.named("ReplicaSet", "proxy", spec=o.deployment("proxy", 1, cpu=in_the_way)["spec"])
    others = [o.node("spare"), c.pod_of(replica_set, "proxy-0", "web-0")]

    move = c.fix(c.explain(WEB, others, c.deployment([None], pool="web", cpu="4")), "Stop or move")

    assert move["checked"] == is_checked


def test_new_nodes_are_not_taken_to_offer_more_of_a_device_than_was_asked_for():
    workload = c.deployment([None] * 3, pool="web", devices={o.GPU: "1"})

    answer = c.explain(o.nodes("web", 3, taints=[o.NOT_READY]), workload)

    offer = next(each for each in answer["fixes"] if "offer" in each["summary"] and "add" in each["summary"])
    assert offer["summary"].endswith("add 3 nodes like web-0.")
    assert "Each needs at least 1." in offer["steps"][0]["text"]


def test_preemption_is_not_relied_on_to_remove_a_pod_that_repels():
    loner = c.running("loner", "web-0", cpu="4", affinity=o.apart_from("stuck"))

    answer = c.explain(WEB, loner, c.daemon_set(waiting=["web-0"], cpu="1"))

    assert [each.split()[0] for each in c.summaries(answer)] == ["Stop"]


def test_a_finished_simulation_is_freed_without_the_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        c.explain(FULL, c.deployment([None], cpu="1"))
        assert not [each for each in gc.get_objects() if type(each) is State]
    finally:
        gc.enable()
