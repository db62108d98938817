"""Kueue's objects as people write them: with fields left out, with stale conditions, or with none."""

import random
from datetime import datetime

import pytest

from exporter.diagnosis.case import cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.queues.kueue.messages import Clause, parse
from exporter.diagnosis.queues.kueue.turn import heads_in
from exporter.kube.dump import read_dump
from exporter.model.labels import Conventions
from lab import kueue as k
from lab import objects as o
from tests.quick.fixes import cluster as c

GPU, LONG_AGO = "nvidia.com/gpu", "2026-01-01T01:00:00Z"
NO_FLAVOR = "couldn't assign flavors to pod set main: "
IN_USE = f"{NO_FLAVOR}insufficient unused quota for cpu in flavor default, 1 more needed"
NO_CPU = "0/1 nodes are available: 1 Insufficient cpu."
NO_MATCH = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector."


def queues(*groups, **spec):
    team = k.cluster_queue("team", *(groups or [k.group(default={"cpu": 4})]), **spec)
    return [k.flavor(), k.cohort("unused"), team, k.local_queue("main", "team")]


def waiting(*pod_sets, name="stuck", queue="main", **spec):
    return k.workload(name, queue, *(pod_sets or [k.pod_set(cpu="1")]), **spec)


def told(message, workload=None, **status):
    return k.with_status(
        workload or waiting(), k.condition("QuotaReserved", False, "Pending", message), **status
    )


def admitted(workload):
    return k.with_status(workload, k.condition("Admitted", True, at=c.NOW))


def cases_of(*objects, without=()):
    cluster = read_dump(c.dump_of(*objects, without=without)).cluster
    return {case.labels.workload: case for case in cases(Diagnoser(Conventions()), cluster, 0)}


def cause(*objects, without=()):
    return cases_of(*objects, without=without)["stuck"].labels.cause


def text(*objects):
    return c.texts(c.explain(*objects))[0]


def moment(written):
    return datetime.fromisoformat(written).timestamp()


def test_the_pods_and_requests_of_every_pod_set_count_without_those_that_have_finished():
    workers = k.pod_set(5, "workers", containers=[c.container(limits={GPU: "2"})])
    job_set = waiting(k.pod_set(cpu="1"), workers, kind="JobSet", api="jobset.x-k8s.io/v1alpha2")
    workload = k.with_status(job_set, reclaimablePods=[{"name": "workers", "count": 2}])

    case = cases_of(queues(k.group(default={"cpu": 4, GPU: 6})), workload)["stuck"]

    assert (case.labels.workload_type, case.labels.cause, case.pods) == ("jobset", "queued", 4)
    assert case.in_queue == ("kueue", "main", "team", (("cpu", 1000), (GPU, 6000)))


@pytest.mark.parametrize(
    "workload",
    [
        waiting(active=False),
        c.terminating(waiting()),
        admitted(waiting()),
        k.with_status(waiting(), admission={"clusterQueue": "team"}),
        k.with_status(waiting(), k.condition("Finished", True)),
        k.with_status(waiting(), k.condition("QuotaReserved", False, "OnHold")),
        k.with_status(waiting(), reclaimablePods=[{"name": "main", "count": 9}]),
        c.marked(waiting(), annotations={"kueue.x-k8s.io/workload-slice-replacement-for": "shop/earlier"}),
        waiting(kind="StatefulSet", api="apps/v1"),
        k.job("stuck", "main"),
    ],
)
def test_what_does_not_wait_or_has_pods_of_its_own_counts_for_nothing(workload):
    assert cases_of(queues(), workload) == {}


def test_a_cron_jobs_runs_count_under_it_and_a_workload_without_an_owner_under_its_own_name():
    run = waiting(name=f"nightly-{int(moment(c.NOW)) // 60}")
    alone = c.marked(waiting(), name="alone", ownerReferences=[])

    found = cases_of(queues(), run, alone)

    assert {case.labels[1:3] for case in found.values()} == {("cronjob", "nightly"), ("workload", "alone")}


def test_the_templates_annotation_and_labels_are_its_pods():
    pods = k.pod_set()
    pods["template"]["metadata"] = {
        "annotations": {"pending-pods-exporter/overdue-after": "2h"},
        "labels": {"team": "ml"},
    }

    case = cases_of(queues(), waiting(pods))["stuck"]

    assert (case.overdue_after.seconds, case.pod_labels) == (7200, (("team", "ml"),))


def test_a_workload_priority_class_is_not_its_pods():
    own = cases_of(queues(), waiting(priority=2_000_000_000, priorityClassRef={"name": "first"}))["stuck"]
    pods = waiting(k.pod_set(priorityClassName="high"), priority=7, priorityClassName="high", version=k.V1)

    assert (own.labels.priority_class, own.priority) == ("", 0)
    assert cases_of(queues(), pods)["stuck"].priority == 7


@pytest.mark.parametrize(
    ("queue", "others", "said"),
    [
        ("mian", ["batch"], "The nearest name is main. The namespace has batch, main."),
        ("team", ["batch"], "The nearest name is main. The namespace has batch, main."),
        ("research", ["batch"], "in the namespace shop. The namespace has batch, main."),
        ("", [], "Kueue holds it, and it names no LocalQueue. The namespace has main."),
    ],
)
def test_a_missing_local_queue_has_the_one_that_was_meant(queue, others, said):
    assert text(queues(), [k.local_queue(each, "other") for each in others], waiting(queue=queue)).endswith(
        said
    )


def test_a_missing_cluster_queue_is_the_platforms_with_a_near_name():
    answer = c.explain(queues(), k.local_queue("other", "taem"), waiting(queue="other"))

    assert (answer["cause"], answer["detail"], answer["responsible"]) == ("queue_missing", "taem", "platform")
    assert c.texts(answer)[0].endswith("The nearest name is team.")


@pytest.mark.parametrize(
    "stale",
    [
        "LocalQueue main doesn't exist",
        "LocalQueue main is inactive",
        "ClusterQueue team doesn't exist",
        "ClusterQueue team is inactive",
        "workload namespace doesn't match ClusterQueue selector",
        f"{NO_FLAVOR}resource cpu unavailable in ClusterQueue",
        f"{NO_FLAVOR}insufficient quota for cpu in flavor default, request > maximum capacity (1 > 500m)",
    ],
)
def test_a_message_that_the_queues_have_outlived_pages_nobody(stale):
    *rest, team, main = queues()

    assert cause(rest, k.with_status(team, k.condition("Active", True)), main, told(stale)) == "queued"
    assert cause(told(stale)) != "queued"


def test_a_verdict_on_an_earlier_spec_is_dropped():
    workload = told(IN_USE, resourceRequests=[{"name": "main", "resources": {"cpu": "9"}}])
    workload["status"]["conditions"][0]["observedGeneration"] = 1
    written = [{"manager": "kueue-admission", "subresource": "status", "time": c.NOW}]

    found = [cause(queues(), c.marked(workload, generation=n, managedFields=written)) for n in (1, 2)]

    assert found == ["queue_too_small", "queued"]


def test_a_missing_flavor_counts_only_if_nothing_shows_that_the_queue_is_active():
    *rest, team, main = queues(k.group(a100={"cpu": 4}))

    assert cause(rest, team, main, waiting()) == "queue_inactive"
    assert cause(rest, team, main, waiting(), without=["ResourceFlavor"]) == "queued"
    assert cause(rest, team, main, told(IN_USE)) == "queued"
    assert cause(rest, k.with_status(team, k.condition("Active", True)), main, waiting()) == "queued"


def test_a_queue_that_is_being_deleted_or_is_in_a_cycle_admits_nothing():
    *rest, team, main = queues(cohort="a")
    cycle = [k.cohort("a", parent="b"), k.cohort("b", parent="a")]

    assert text(rest, c.terminating(team), main, waiting()).startswith(
        "Its ClusterQueue team is being deleted"
    )
    assert text(rest, team, main, cycle, waiting()).endswith("its cohorts (a, b) form a cycle.")


def test_a_selector_of_namespaces_by_name_needs_no_verdict():
    def only(name):
        return queues(namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": name}})

    assert (cause(only("ml"), waiting()), cause(only("shop"), waiting())) == ("queue_too_small", "queued")
    assert cause(queues(namespaceSelector=None), waiting()) == "queued"


def test_a_resource_that_kueue_may_be_set_to_ignore_pages_only_while_nothing_speaks_against_that():
    pods = k.pod_set(cpu="1", devices={"example.com/nic": "1"})
    twin = waiting(pods, name="twin")

    assert cause(queues(), waiting(pods)) == "queue_too_small"
    assert cause(queues(), told(IN_USE, waiting(pods))) == "queued"
    assert cause(queues(), waiting(pods), told(IN_USE, twin)) == "queued"
    assert cause(queues(), waiting(pods), admitted(twin)) == "queued"
    assert text(queues(queueingStrategy="StrictFIFO"), waiting(pods)).endswith(
        "The queue does not cover example.com/nic, which matters unless Kueue is set to ignore that."
    )


def test_a_limit_stands_for_a_request_unless_kueue_counts_otherwise():
    workload = waiting(k.pod_set(containers=[c.container(limits={"cpu": "8"})]))

    assert cause(queues(), workload) == "queue_too_small"
    assert cause(queues(), told(IN_USE, workload)) == "queued"
    assert cause(queues(), told("", workload, resourceRequests=[{"resources": {"cpu": "1"}}])) == "queued"


@pytest.mark.parametrize(
    ("own", "lender", "cohorts", "most"),
    [
        (2, 10, [], 12),
        ((2, 3), 10, [], 5),
        (2, (10, None, 4), [], 6),
        ((2, None, 1), (10, None, 0), [], 2),
        (2, 10, [k.cohort("a", k.group(default={"cpu": 5}))], 17),
        (2, 1, [k.cohort("a", parent="top"), k.cohort("top", k.group(default={"cpu": 5}))], 8),
        (
            2,
            1,
            [
                k.cohort("a", k.group(default={"cpu": (0, 1)}), parent="top"),
                k.cohort("b", k.group(default={"cpu": 9}), parent="top"),
            ],
            4,
        ),
        (
            2,
            1,
            [
                k.cohort("a", parent="top"),
                k.cohort("b", k.group(default={"cpu": (9, None, 2)}), parent="top"),
            ],
            5,
        ),
    ],
)
def test_a_queue_can_admit_its_quota_and_all_that_it_can_borrow(own, lender, cohorts, most):
    other = k.cluster_queue("other", k.group(default={"cpu": lender}), cohort="a", version=k.V1)
    objects = [*queues(k.group(default={"cpu": own}), cohort="a"), other, *cohorts]

    found = [cause(objects, waiting(k.pod_set(pods, cpu="1"))) for pods in (most, most + 1)]

    assert found == ["queued", "queue_too_small"]


def test_a_cohort_that_is_not_wholly_known_bounds_a_queue_only_by_its_borrowing_limit():
    large, odd = (
        waiting(k.pod_set(9, cpu="1")),
        k.cluster_queue("odd", k.group(default={"cpu": "999E"}), cohort="a"),
    )

    assert cause(queues(cohort="a"), large, without=["Cohort"]) == "queued"
    assert cause(queues(cohort="a"), odd, large) == "queued"
    assert cause(queues(k.group(default={"cpu": (4, 4)}), cohort="a"), odd, large) == "queue_too_small"


def test_pod_sets_share_a_flavor_or_take_one_each():
    both = waiting(k.pod_set(3, cpu="1"), k.pod_set(3, "workers", cpu="1"), k.pod_set(1, "extra", cpu="1"))
    two = k.group(default={"cpu": 4}, spot={"cpu": 4})

    assert "It asks for 7 CPU" in text(queues(), both)
    assert cause(queues(two), k.flavor("spot"), both) == "queued"


def test_all_of_a_groups_resources_come_from_one_flavor():
    split = k.group(default={"cpu": 8, GPU: 0}, spot={"cpu": 1, GPU: 8})

    said = text(queues(split), k.flavor("spot"), waiting(k.pod_set(cpu="2", devices={GPU: "1"})))

    assert f"quota of {GPU} in flavor default is 0" in said
    assert "quota of cpu in flavor spot is 1" in said


@pytest.mark.parametrize(("least", "expected"), [(4, "queued"), (5, "queue_too_small")])
def test_partial_admission_goes_by_the_fewest_pods(least, expected):
    message = f"{NO_FLAVOR}insufficient quota for cpu in flavor default, request > maximum capacity (9 > 4)"

    assert cause(queues(), told(message, waiting(k.pod_set(9, cpu="1") | {"minCount": least}))) == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"nodeSelector": {"disk": "ssd"}}, "queued"),
        ({"nodeSelector": {"gen": "4"}}, "queue_too_small"),
        ({"affinity": o.matching(o.expression("gen", "Gt", "4"))}, "queued"),
        ({"affinity": o.matching(o.expression("gen", "Lt", "5"))}, "queue_too_small"),
        ({"affinity": o.matching(o.expression("gen", "DoesNotExist"))}, "queue_too_small"),
        (
            {
                "affinity": o.node_affinity(
                    *({"matchExpressions": [o.expression(key, "In", "4")]} for key in ("gen", "x"))
                )
            },
            "queued",
        ),
    ],
)
def test_a_flavor_is_matched_only_by_the_labels_that_it_has(spec, expected):
    taint = {"key": "new", "effect": "NoSchedule"}
    flavor = k.flavor("new", nodeLabels={"gen": "5"}, nodeTaints=[taint], tolerations=[taint])

    assert cause(queues(k.group(new={"cpu": 4})), flavor, waiting(k.pod_set(cpu="1", **spec))) == expected


def test_a_message_that_rules_out_only_some_flavors_pages_nobody():
    message = f'{NO_FLAVOR}Flavor "spot" supports only TopologyAwareScheduling'
    alone, beside = k.group(spot={"cpu": 4}), k.group(default={"cpu": 4}, spot={"cpu": 4})

    found = [cause(queues(each), k.flavor("spot"), told(message)) for each in (alone, beside)]

    assert found == ["queue_too_small", "queued"]


def test_a_flavor_that_only_kueue_rules_out_leaves_the_others_to_their_quota():
    message = f"{NO_FLAVOR}flavor default doesn't match node affinity"
    workload = told(message, waiting(k.pod_set(9, cpu="1") | {"minCount": 5}))

    said = text(queues(k.group(default={"cpu": 9}, spot={"cpu": 4})), k.flavor("spot"), workload)

    assert (
        "Kueue rules out flavor default. It asks for 5 CPU, and the quota of cpu in flavor spot is 4" in said
    )


def test_a_message_of_another_kind_is_quoted():
    message = f'{NO_FLAVOR}topology "racks" allows to fit only 3 out of 4 pod(s)'

    assert text(queues(), told(message)).endswith(f"Kueue says: {message}.")


def test_the_head_of_a_strict_queue_goes_by_priority_and_then_by_age():
    older, urgent = c.created(c.EARLIER, waiting(name="older")), waiting(name="urgent", priority=5)
    strict = queues(queueingStrategy="StrictFIFO")

    assert "the job shop/older, which is ahead of it" in text(strict, waiting(), older)
    assert "the job shop/urgent" in text(strict, waiting(), older, urgent)
    assert "head" not in text(queues(), waiting(), older)


def test_an_evicted_job_waits_from_then_on_and_its_backoff_is_named():
    evicted = k.condition("Evicted", True, "PodsReadyTimeout", "Exceeded the PodsReady timeout", c.EARLIER)
    workload = k.with_status(waiting(), evicted, requeueState={"requeueAt": "2026-01-01T12:30:00Z"})

    answer = c.explain(queues(), c.created(LONG_AGO, workload))

    assert answer["since"] == c.EARLIER
    assert c.texts(answer)[0].endswith("PodsReady timeout. Its backoff lasts until 2026-01-01 12:30:00 UTC.")


@pytest.mark.parametrize(
    ("reason", "step"),
    [("PodsReadyTimeout", "Find why its pods were not ready"), ("AdmissionCheck", "Wait for its backoff")],
)
def test_waiting_is_no_cure_for_a_job_whose_pods_are_never_ready(reason, step):
    requeued = {"count": 7, "requeueAt": "2026-01-01T12:30:00Z"}
    workload = k.with_status(waiting(), k.condition("Evicted", True, reason, "Over"), requeueState=requeued)

    answer = c.explain(queues(), workload)

    assert answer["next_step"].startswith(step)
    assert ("back in the queue 7 times" in c.texts(answer)[0]) == (reason == "PodsReadyTimeout")


def test_without_a_verdict_a_namespace_selector_that_may_exclude_it_is_named():
    selective, team = queues(namespaceSelector={"matchLabels": {"team": "ml"}}), queues()[2]
    del team["spec"]["namespaceSelector"]

    assert "does not select" in text(selective, c.namespace(team="web"), waiting())
    assert "namespaceSelector" not in text(selective, c.namespace(team="ml"), waiting())
    assert "shows no namespaceSelector" in text(queues(), team, waiting())
    assert "namespaceSelector" not in text(queues(), team, told(IN_USE))


def test_a_local_queue_that_was_not_read_is_not_said_to_exist():
    assert "may not exist" in c.texts(c.explain(queues(), waiting(), without=["LocalQueue"]))[0]
    assert "may not exist" not in text(queues(), waiting())


def test_what_a_cohort_has_is_named_where_no_cohort_object_was_read():
    other = k.cluster_queue("other", k.group(default={"cpu": 2}), cohort="all")

    answer = c.explain(queues(cohort="all"), other, waiting(k.pod_set(cpu="9")), without=["Cohort"])

    assert "It asks for 9 CPU" in c.texts(answer)[0]
    assert "use 0 of their 2. No Cohort was read, and one may add" in c.texts(answer)[0]


def edited(item):
    return c.marked(item, generation=2, managedFields=[{"manager": "kubectl", "time": c.EARLIER}])


def inactive(item, reason):
    return k.with_status(item, k.condition("Active", False, reason, at=c.EARLIER))


@pytest.mark.parametrize(
    "changed",
    [
        [inactive(queues(stopPolicy="Hold")[2], "Stopped"), queues()[3]],
        [edited(queues(stopPolicy="Hold")[2]), queues()[3]],
        [queues()[2], inactive(k.local_queue("main", "team", stopPolicy="Hold"), "Stopped")],
        [queues()[2], edited(k.local_queue("main", "team", stopPolicy="Hold"))],
        [queues()[2], inactive(k.local_queue("main", "gone"), "ClusterQueueDoesNotExist")],
        [edited(queues(k.group(default={"cpu": 0}))[2]), queues()[3]],
    ],
)
def test_the_time_spent_waiting_its_turn_does_not_count_once_its_queue_is_broken(changed):
    case = cases_of(queues()[:2], changed, c.created(LONG_AGO, told(IN_USE)))["stuck"]

    assert (case.labels.reason, case.since) == ("quota", moment(c.EARLIER))


def test_the_wait_for_a_local_queue_that_was_deleted_begins_when_kueue_said_so():
    written = [{"manager": "kueue-admission", "subresource": "status", "time": c.EARLIER}]
    workload = c.marked(
        told("LocalQueue main doesn't exist"), creationTimestamp=LONG_AGO, managedFields=written
    )

    assert cases_of(workload)["stuck"].since == moment(c.EARLIER)


def gated_deployment(**spec):
    top, *rest, pod = c.deployment([None], **spec)
    pod["spec"] = pod["spec"] | {"schedulingGates": [{"name": k.GATE}]}
    return [top, *rest, pod, waiting(name=pod["metadata"]["name"], kind="Pod", api="v1")]


def test_a_gated_pod_counts_once_with_what_would_stop_it_next():
    answer = c.explain(o.node("n"), queues(), gated_deployment(cpu="64"))

    assert (answer["workload_type"], answer["pods"], c.causes(answer)) == (
        "deployment",
        1,
        ["queued", "too_large"],
    )


def test_a_pod_group_has_no_workload_until_it_is_whole():
    pod = o.pod("stuck", schedulingGates=[{"name": k.GATE}]) | {"status": {"phase": "Pending"}}
    pod = c.marked(pod, annotations={"kueue.x-k8s.io/pod-group-name": "trio"})
    whole = c.marked(waiting(kind="Pod", name="another"), name="trio")

    assert "Its pod group trio has no active Workload." in text(queues(), waiting(name="other"), pod)
    assert cause(queues(), whole, pod) == "queued"


def test_a_gated_pod_that_no_queue_holds_is_told_what_became_of_its_workload():
    pod = o.pod("stuck", schedulingGates=[{"name": k.GATE}]) | {"status": {"phase": "Pending"}}
    member = c.marked(pod, labels={"kueue.x-k8s.io/pod-group-name": "trio"})

    assert "It has no active Workload" in text(queues(), waiting(name="other"), pod)
    assert "has admitted its Workload pod-stuck-1a2b3" in text(queues(), admitted(waiting(kind="Pod")), pod)
    assert "Its pod group trio may have no Workload." in text(queues(), member)


def deactivated(reason, *others):
    message = "The workload is deactivated due to Admission check(s): capacity, were rejected"
    evicted = k.condition("Evicted", True, reason, message, at=c.EARLIER)
    return c.created(LONG_AGO, k.with_status(waiting(active=False), evicted, *others))


@pytest.mark.parametrize("why", ["AdmissionCheck", "RequeuingLimitExceeded"])
def test_a_job_that_kueue_has_given_up_on_counts_from_then_on_and_is_ahead_of_nobody(why):
    objects = queues(queueingStrategy="StrictFIFO"), deactivated(f"DeactivatedDueTo{why}")

    case, answer = cases_of(*objects)["stuck"], c.explain(*objects)

    assert (case.labels.cause, case.labels.detail, case.since) == (
        "queue_too_small",
        "main",
        moment(c.EARLIER),
    )
    assert "capacity, were rejected" in c.texts(answer)[0]
    assert not c.commands(*answer["fixes"])
    behind = deactivated(f"DeactivatedDueTo{why}")[0], waiting(name="next")
    assert heads_in(read_dump(c.dump_of(objects[0], *behind)).cluster)["team"].job.workload.name == "next"


@pytest.mark.parametrize(
    "workload",
    [
        deactivated("Deactivated"),
        deactivated("DeactivatedDueToMaximumExecutionTimeExceeded"),
        deactivated("DeactivatedDueToAdmissionCheck", k.condition("Requeued", True, "Reactivated")),
    ],
)
def test_a_job_that_a_person_or_its_run_time_has_deactivated_counts_nothing(workload):
    assert cases_of(queues(), workload) == {}


@pytest.mark.parametrize(
    ("message", "step"),
    [
        (f'{NO_FLAVOR}topology "racks" allows to fit only 1 out of 2 pod(s)', "a wider topology"),
        (f"{NO_FLAVOR}no topology domains at level: rack", "the labels of its Topology"),
        ("waiting for all admitted workloads to be in PodsReady condition", "whose pods are not ready"),
    ],
)
def test_a_wait_that_is_not_for_quota_has_its_own_step(message, step):
    assert step in c.explain(queues(), told(message))["next_step"]


def test_a_pod_that_was_let_in_waits_from_then_on():
    workload = [*c.created(LONG_AGO, c.unschedulable(c.job([None], cpu="64"), NO_CPU)), admitted(waiting())]

    answer = c.explain(o.node("n"), queues(), workload)

    assert (answer["cause"], answer["pods"], answer["since"]) == ("too_large", 1, c.NOW)


def test_an_old_pod_that_is_stuck_is_not_hidden_behind_a_new_one_that_waits_for_its_quota():
    top, new, pod, *old = c.deployment([None], old=[None], was={"pool": "gone"})
    pod["spec"] = pod["spec"] | {"schedulingGates": [{"name": k.GATE}]}
    objects = [
        o.node("n"),
        queues(),
        top,
        new,
        pod,
        c.created(LONG_AGO, c.unschedulable(old, NO_MATCH)),
        waiting(name="stuck-new-0", kind="Pod"),
    ]

    listed, answer = c.explain_dump(c.dump_of(*objects))["workloads"], c.explain(*objects)

    assert {each["cause"] for each in listed} == {"no_matching_node", "queued"}
    assert answer["state"] == "stuck"
    assert "The count includes 1 pod that a queue holds." in " ".join(answer["notes"])


ODD = [
    None,
    "text",
    -1,
    1 << 70,
    [],
    [None],
    {},
    {"a": {"b": 1}},
    "9" * 100,
    "x" * 100_000,
    "9999-12-31T23:59:59Z",
]


def spoilt(value, dice):
    """With one field, at any depth, replaced."""
    if not (isinstance(value, dict | list) and value) or dice.random() < 0.15:
        return dice.choice(ODD)
    key, copy = dice.choice(list(value) if isinstance(value, dict) else range(len(value))), value.copy()
    copy[key] = spoilt(value[key], dice)
    return copy


@pytest.mark.parametrize("seed", range(4))
def test_an_odd_object_costs_only_itself(seed):
    dice = random.Random(seed)
    usage = [{"name": "default", "resources": [{"name": "cpu", "total": "4"}]}]
    status = {
        "admissionChecks": [{"name": "a", "state": "Retry", "message": "m"}],
        "resourceRequests": [{"name": "main", "resources": {"cpu": "1"}}],
        "requeueState": {"requeueAt": c.NOW},
    }
    pods = k.pod_set(2, containers=[c.container(requests={"cpu": "1"}, limits={"cpu": "2"})]) | {
        "minCount": 1
    }
    others = [
        told(IN_USE, waiting(pods, name="other", queue="other"), **status),
        k.with_status(k.local_queue("other", "other"), k.condition("Active", True, at=c.NOW)),
        k.with_status(
            k.cluster_queue("other", k.group(spot={"cpu": (4, 1, 1)}), cohort="a"), flavorsUsage=usage
        ),
        k.cohort("a", k.group(spot={"cpu": 1}), parent="b"),
        k.flavor("spot", nodeLabels={"a": "b"}, nodeTaints=[{"key": "a", "effect": "NoSchedule"}]),
    ]
    for _ in range(25):
        at, part = dice.randrange(len(others)), dice.choice(["spec", "spec", "status"])
        odd = [*others[:at], others[at] | {part: spoilt(others[at].get(part), dice)}, *others[at + 1 :]]

        assert c.overview(queues(), waiting(), odd)["cause"] == "queued"


def test_a_queue_that_cannot_be_decoded_is_not_missing():
    *rest, team, main = queues()

    assert cause(rest, team | {"spec": {"resourceGroups": "odd"}}, main, waiting()) == "queued"
    assert cause(rest, team, main | {"spec": []}, waiting()) == "queued"


@pytest.mark.parametrize("seed", range(10))
def test_any_list_of_clauses_is_read_back(seed):
    dice = random.Random(seed)

    def clause():
        flavor, resource, most = (
            dice.choice(["a", "spot.v2", "in"]),
            dice.choice(["cpu", GPU]),
            dice.randrange(9),
        )
        of, large = (
            f"quota for {resource} in flavor {flavor}",
            Clause("too large", flavor, resource, most * 1000),
        )
        sums = "previously considered podsets requests (0) + current podset request (9)"
        return dice.choice(
            [
                (f"insufficient {of}, request > maximum capacity (9 > {most})", large),
                (f"insufficient {of}, {sums} > maximum capacity ({most})", large),
                (f"insufficient unused {of}, 1Gi more needed", Clause("in use", flavor, resource)),
                (f"resource {resource} unavailable in ClusterQueue", Clause("uncovered", "", resource)),
                (
                    f"untolerated taint {{k NoSchedule <nil>}} in flavor {flavor}",
                    Clause("unsuitable", flavor),
                ),
                (f"flavor {flavor} doesn't match node affinity", Clause("unsuitable", flavor)),
                (f"flavor {flavor} not found", Clause("other")),
            ]
        )

    pod_sets = [[clause() for _ in range(dice.randint(1, 6))] for _ in range(dice.randint(1, 3))]
    message = "; ".join(NO_FLAVOR + ", ".join(words for words, _ in each) for each in pod_sets)

    assert parse(message).pod_sets == tuple(tuple(read for _, read in each) for each in pod_sets)


def test_a_quota_is_the_cluster_queues_even_where_its_name_is_unknown():
    workload = told(f"{NO_FLAVOR}resource cpu unavailable in ClusterQueue")

    assert text(workload).startswith("Its ClusterQueue behind the LocalQueue main could not admit it")
