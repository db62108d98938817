"""ResourceQuotas: what they count, whom they cover, and how far they must be raised."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 1, cpu="64")
LIMITED = {"containers": [c.container("app", {"cpu": "1"}, {"cpu": "2"})]}


def over(resource="pods", needed="1", used="1", hard="1"):
    figures = f"requested: {resource}={needed}, used: {resource}={used}, limited: {resource}={hard}"
    return f'pods "stuck-x" is forbidden: exceeded quota: budget, {figures}'


def raised(*objects):
    """The limits that the first fix sets."""
    first = c.explain(WEB, *objects)["fixes"][0]
    assert first["checked"]
    return next((patch["spec"]["hard"] for patch in c.patches(first) if "spec" in patch), None)


@pytest.mark.parametrize(
    ("resource", "each", "in_all"),
    [
        ("pods", "1", "4"),
        ("count/pods", "1", "4"),
        ("cpu", "1", "4"),
        ("requests.cpu", "1", "4"),
        ("limits.cpu", "2", "7"),
    ],
)
def test_a_quota_is_raised_by_what_all_the_refused_pods_need(resource, each, in_all):
    quota = c.quota({resource: "1", "secrets": "1"}, {resource: "1", "secrets": "5"})

    assert raised(quota, c.refused(c.deployment([None] * 3, **LIMITED), over(resource, each))) == {
        resource: in_all
    }


def test_the_blocker_has_the_sum_and_the_controller_is_woken():
    workload = c.refused(c.deployment([None] * 3, cpu="2"), over("cpu", "2", "1", "2"))

    answer = c.explain(WEB, c.quota({"cpu": "2"}, {"cpu": "1"}), workload)

    assert c.texts(answer) == [
        "The quota budget has too little left: cpu has 1 used of 2, and its pods need 6 more (2 each)."
    ]
    assert c.verbs(answer["fixes"][0]) == ["patch resourcequota", "annotate replicaset"]


def test_what_a_webhook_adds_is_taken_from_the_api_servers_message():
    workload = c.refused(c.deployment([None] * 2, cpu="1"), over("cpu", "1500m"))

    assert raised(c.quota({"cpu": "1"}, {"cpu": "1"}), workload) == {"cpu": "4"}


def test_what_would_stop_the_pods_next_is_a_blocker_too():
    answer = c.explain(
        WEB, c.quota({"pods": "1"}, {"pods": "1"}), c.refused(c.deployment([None], pool="wbe"), over())
    )

    assert c.causes(answer) == ["exceeded", "no_matching_node"]
    assert c.verbs(answer["fixes"][0]) == ["patch resourcequota", "patch deployment"]


@pytest.mark.parametrize(
    ("scope", "spec", "covered"),
    [
        (("BestEffort", "Exists"), {}, True),
        (("BestEffort", "Exists"), {"cpu": "1"}, False),
        (("NotBestEffort", "Exists"), {"memory": "1Gi"}, True),
        (("NotBestEffort", "Exists"), {}, False),
        (("Terminating", "Exists"), {}, False),
        (("NotTerminating", "Exists"), {}, True),
        (("PriorityClass", "In", "high"), {"priorityClassName": "high"}, True),
        (("PriorityClass", "In", "low"), {"priorityClassName": "high"}, False),
        (("PriorityClass", "NotIn", "low"), {"priorityClassName": "high"}, True),
        (("PriorityClass", "Exists"), {"priorityClassName": "high"}, True),
        (("PriorityClass", "DoesNotExist"), {"priorityClassName": "high"}, False),
        (("CrossNamespacePodAffinity", "Exists"), {"affinity": o.apart_from("db")}, False),
        (("VolumeAttributesClass", "Exists"), {}, False),
    ],
)
def test_a_quota_covers_only_the_pods_in_its_scope(scope, spec, covered):
    quota, (name, operator, *values) = c.quota({"pods": "1"}, {"pods": "1"}), scope
    quota["spec"]["scopeSelector"] = {
        "matchExpressions": [{"scopeName": name, "operator": operator, "values": values}]
    }

    limits = raised(quota, c.priority_class("high", 1), c.deployment([None], pool="wbe", **spec))

    assert limits == ({"pods": "2"} if covered else None)


@pytest.mark.parametrize(
    ("resource", "spec", "is_admitted"),
    [
        ("limits.cpu", LIMITED, True),
        ("limits.cpu", {"cpu": "1"}, False),
        ("requests.cpu", {"cpu": "1"}, True),
        ("cpu", {"containers": [o.container(cpu="1"), o.container("log")]}, False),
        ("cpu", {"resources": {"requests": {"cpu": "1"}}}, True),
    ],
)
def test_every_container_must_set_what_a_quota_counts(resource, spec, is_admitted):
    answer = c.explain(WEB, c.quota({resource: "9"}, {}), c.deployment([None], pool="wbe", **spec))

    assert answer["fixes"][0]["checked"] == is_admitted


@pytest.mark.parametrize(
    ("resource", "used", "needed"),
    [
        ("persistentvolumeclaims", "1", "3"),
        ("count/persistentvolumeclaims", "1", "3"),
        ("requests.storage", "1Gi", "3Gi"),
        ("fast.storageclass.storage.k8s.io/requests.storage", "1Gi", "3Gi"),
    ],
)
def test_the_claims_of_later_members_count(resource, used, needed):
    storage = [o.storage_class("fast"), *c.disk("data-stuck-0")]
    workload = c.stateful_set([None], replicas=3, claims=[o.claim("data", "fast")], pool="wbe")

    assert raised(c.quota({resource: used}, {resource: used}), storage, workload) == {resource: needed}


def test_an_edit_needs_room_for_another_replica_set():
    counted = {"count/replicasets.apps": "1"}

    assert raised(c.quota(counted, counted), c.deployment([None], pool="wbe")) == {
        "count/replicasets.apps": "2"
    }


def test_a_jobs_copy_needs_room_for_another_job():
    counted = {"count/jobs.batch": "1"}

    first = c.explain(WEB, c.quota(counted, counted), c.job([None], pool="wbe"))["fixes"][0]

    assert first["notes"] == ["A quota leaves no room for another Job."]


def test_a_deleted_pod_gives_back_its_share():
    assert raised(c.quota({"pods": "1"}, {"pods": "1"}), c.stateful_set([None], pool="wbe")) is None


def test_a_refusal_by_a_quota_that_is_gone_is_over():
    other = c.marked(c.quota({"pods": "9"}, {}), name="other")

    assert c.fits(WEB, other, c.refused(c.deployment([None]), over()))


def test_a_controller_that_is_late_is_told_to_try_again():
    *workload, event = c.refused(c.deployment([None]), over())
    long_ago = dict.fromkeys(("firstTimestamp", "lastTimestamp"), "2026-01-01T11:40:00Z")

    answer = c.explain(
        c.created(c.EARLIER, WEB, workload, event | long_ago), c.quota({"pods": "2"}, {"pods": "1"})
    )

    assert c.summaries(answer) == ["Make its controller try again, for the quota budget has room now."]
    assert c.verbs(answer["fixes"][0]) == ["annotate replicaset"]


def test_one_term_that_names_a_namespace_puts_a_pod_in_the_cross_namespace_scope():
    quota, affinity = c.quota({"pods": "1"}, {"pods": "1"}), o.apart_from("db")
    quota["spec"]["scopes"] = ["CrossNamespacePodAffinity"]
    [terms] = affinity["podAntiAffinity"].values()
    terms.append(terms[0] | {"namespaces": ["other"]})

    assert raised(quota, c.deployment([None], pool="wbe", affinity=affinity)) == {"pods": "2"}
