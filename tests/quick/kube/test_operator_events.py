"""Which events of operators prove a refused pod, and for how long. The wordings are from their sources."""

import json
import random

import pytest

from exporter.kube.decode.operator_events import refusal_in
from exporter.kube.watch.operator_refusals import MOST_OWNERS, OperatorRefusals
from exporter.model.events import Creation, Event
from exporter.model.references import Reference

QUOTA = 'pods "a-0" is forbidden: exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2'
SECURITY = 'pods "a-0" is forbidden: violates PodSecurity "baseline:latest": privileged (container "app")'
DENIED = 'admission webhook "w.example" denied the request: no "latest" tag'
DOWN = 'Internal error occurred: failed calling webhook "w.example": connection refused'
INVALID = 'Pod "a-0" is invalid: spec.containers[0].image: Required value'
NO_RIGHT = 'pods is forbidden: User "op" cannot create resource "pods" in API group "" in the namespace "x"'


def in_go(pod, error):
    status = f'v1.Status{{Status:"Failure", Message:{json.dumps(error)}, Reason:"Forbidden", Code:403}}'
    return f"failed to create pod {pod}, err: &errors.StatusError{{ErrStatus:{status}}}"


WORDINGS = {
    "Volcano": ("FailedCreate", lambda error: f"Error creating pods: [{in_go('a-0', error)}]"),
    "Kubeflow": ("FailedCreatePod", "Error creating: {}".format),
    "KubeRay's head": ("FailedToCreateHeadPod", "Failed to create head Pod shop/a-0, {}".format),
    "KubeRay's worker": (
        "FailedToCreateWorkerPod",
        "Failed to create worker Pod for the cluster shop/update, {}".format,
    ),
    "CloneSet": ("FailedCreate", 'failed to create pod: {}, pod: {{"metadata":{{"name":"a-0"}}}}'.format),
    "Advanced StatefulSet": ("FailedCreate", "create Pod a-0 in StatefulSet a failed error: {}".format),
    "BroadcastJob": ("FailedCreate", "Error creating: {}".format),
    "KubeVirt": ("FailedCreate", "Error creating attachment pod: {}".format),
    "Spark": (
        "SparkApplicationSubmissionFailed",
        "failed to submit SparkApplication a: failed to run spark-submit: Exception: Failure executing: POST "
        "at: https://10.0.0.1/api/v1/namespaces/shop/pods. Message: {}. Received status: Status(code=403)\n"
        "\tat io.fabric8".format,
    ),
}


@pytest.mark.parametrize("error", [QUOTA, SECURITY, DENIED, DOWN, INVALID, NO_RIGHT])
@pytest.mark.parametrize("operator", WORDINGS)
def test_the_api_servers_error_is_found_in_each_operators_words(operator, error):
    reason, wording = WORDINGS[operator]

    refusal = refusal_in("Thing", "Warning", reason, wording(error))

    assert refusal == (error, 1)
    assert refusal_in("Thing", "Warning", reason, refusal.message) == refusal


def test_only_tektons_refusal_may_have_the_type_normal():
    message = f"TaskRun Pod exceeded available resources: {QUOTA}"

    assert refusal_in("TaskRun", "Normal", "ExceededResourceQuota", message) == (QUOTA, 1)
    assert refusal_in("TaskRun", "Normal", "Synced", message) is None


@pytest.mark.parametrize(
    ("reason", "message"),
    [
        ("FailedCreateService", 'Error creating: services "a" is forbidden: exceeded quota: q'),
        ("FailedCreateService", f"Error creating: {DENIED}"),
        ("FailedCreate", 'failed to create pvc: persistentvolumeclaims "a" is forbidden: exceeded quota: q'),
        ("FailedCreate", f"create Claim d for Pod a-0 in StatefulSet a failed error: {DENIED}"),
        ("FailedCreate", f"create Pod a-0 in StatefulSet a failed error: failed to create PVC d: {DENIED}"),
        ("FailedCreate", 'Error creating job: jobs.batch "a" is forbidden: exceeded quota: q'),
        ("FailedCreate", f"Error creating virtual machine instance: {DENIED}"),
        ("FailedCreatePodGroup", f"failed to create pod group: {DENIED}"),
        ("FailedCreate", f"failed to create PodDisruptionBudget: {DENIED}"),
        ("FailedCreate", "Error creating: etcdserver: request timed out"),
        ("FailedCreate", 'Error creating: pods "a-0" already exists'),
        ("FailedCreate", 'Error creating: Operation cannot be fulfilled on resourcequotas "q": modified'),
        ("FailedCreate", "Error creating: Internal error occurred: resource quota evaluation timed out"),
        ("FailedCreate", 'Error creating: pods "a-0" is forbidden: etcdserver: leader changed'),
        ("FailedUpdate", INVALID),
        ("Error", f"failed to patch pod: {DENIED}"),
        ("Error", 'Pod "a-0" is invalid: spec: Forbidden: pod updates may not change fields'),
        ("Error", 'pods "a-0" is forbidden: User "op" cannot get resource "pods"'),
        ("WorkflowNodeError", f"Error node a: {SECURITY}"),
        ("Failed", f'failed to create task run pod "a": {SECURITY}'),
    ],
)
def test_what_is_no_refusal_of_a_pod_that_is_still_wanted(reason, message):
    assert refusal_in("Thing", "Warning", reason, message) is None


def test_volcano_proves_as_many_pods_as_admission_refused():
    chance = random.Random(1)
    for _ in range(50):
        refused = [in_go(f"a-{n}", QUOTA) for n in range(chance.randint(1, 300))]
        errors = refused + [
            in_go(f"b-{n}", "etcdserver: leader changed") for n in range(chance.randint(0, 5))
        ]
        chance.shuffle(errors)

        refusal = refusal_in("Job", "Warning", "FailedCreate", f"Error creating pods: [{' '.join(errors)}]")

        assert refusal == (QUOTA, len(refused))
        assert refusal_in("Job", "Warning", "FailedCreate", refusal.message) == refusal


def test_any_mixture_of_words_gives_a_short_error_or_none():
    chance, found = random.Random(2), 0
    parts = [QUOTA, DENIED, in_go("a", SECURITY), "create pod ", 'Message:"', "\\", '"', "\n", "x" * 3000]
    for _ in range(500):
        message = "".join(chance.choices(parts, k=chance.randint(1, 12)))
        if refusal := refusal_in("Thing", "", "FailedCreate", message):
            found += 1
            assert 0 < len(refusal.error) <= 2000
            assert 1 <= refusal.pods <= 12
    assert found > 100


class Watch:
    """Began at the time 1, and is in sync."""

    def __init__(self):
        self.store, self.refusals = {}, OperatorRefusals(None, lambda _, key: self.store.pop(key))

    def refuse(self, last, *, first=None, key=None, namespace="shop", name="a", uid="1"):
        subject = Reference("example.com/v1", "Thing", namespace, name, uid)
        key, event = (
            key or f"{namespace}/{name}/{last}",
            Event(subject, "", QUOTA, "", first or last, last, 1),
        )
        old, self.store[key] = self.store.get(key), event
        self.refusals.saw_event(key, old, event)
        return self

    def create(self, moment, name="b", owner="a"):
        self.refusals.saw_pod(
            Creation("shop", name, Reference("example.com/v2", "Thing", "shop", owner), moment)
        )
        return self

    def at(self, now):
        return self.refusals.current(now, pods_listed_at=1, watched_until=now - 1)

    def waited(self, now):
        return [min(now, each.known_until) - each.first_refused for each in self.at(now)]


def test_one_refusal_counts_for_six_minutes_and_its_wait_does_not_grow():
    watch = Watch().refuse(100)

    assert [watch.waited(now) for now in (100, 450, 470, 1300)] == [[0], [0], [], []]
    assert not watch.store


def test_retries_that_double_their_delay_count_without_a_gap_until_they_stop():
    watch, retries = Watch(), [100, 121, 427, 755, 1410, 2410, 3410]
    for now in range(100, 3410 + 1080):
        if now in retries:
            watch.refuse(now)
        assert len(watch.at(now)) == 1

    assert watch.waited(3410 + 1080) == [3310 + 60]
    assert watch.at(3410 + 1081) == []


@pytest.mark.parametrize(
    ("pod", "is_counted"),
    [
        pytest.param({"moment": 101}, False, id="a later pod"),
        pytest.param({"moment": 100}, False, id="in the same second, once the refusal was known"),
        pytest.param({"moment": 99}, True, id="an earlier pod"),
        pytest.param({"moment": 101, "owner": "other"}, True, id="another's pod"),
        pytest.param({"moment": 101, "owner": "other", "name": "a-0"}, False, id="the very pod"),
    ],
)
def test_a_pod_that_is_created_ends_it(pod, is_counted):
    watch = Watch().refuse(100)
    watch.at(100)

    assert bool(watch.create(**pod).at(102)) is is_counted


def test_the_rest_of_a_batch_is_refused_in_the_second_of_its_first_pod():
    assert Watch().create(100).refuse(100).waited(101) == [0]


def test_an_event_that_is_reused_after_a_pod_starts_the_wait_again():
    watch = Watch().refuse(100, key="same")
    watch.at(100)
    watch.create(160).at(160)

    assert watch.refuse(1100, first=100, key="same").waited(1101) == [1]


def test_an_object_that_is_made_again_takes_the_old_ones_place():
    watch = Watch().refuse(100)
    watch.at(100)
    watch.refuse(900).at(900)

    assert watch.refuse(1000, uid="2").waited(1001) == [0]


def test_a_flood_is_bounded_and_costs_only_its_own_namespace():
    watch = Watch().refuse(100)
    for number in range(3 * MOST_OWNERS):
        watch.refuse(100, namespace="flood", name=f"n{number}")
    for moment in range(200):
        watch.refuse(100, key=f"again-{moment}")

    namespaces = [each.event.subject.namespace for each in watch.at(101)]

    assert (len(namespaces), namespaces.count("shop")) == (MOST_OWNERS, 1)
    assert len(watch.store) < MOST_OWNERS + 10
    assert (watch.at(2000), watch.store) == ([], {})
