"""`check` and `what-if` on a cluster with Kueue or Volcano."""

import json
from copy import deepcopy

import pytest

from exporter.kube.dump.record import API_VERSION, KIND
from exporter.kube.kinds import KINDS
from lab import kueue as k
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.situations.predicting import revised, rolling, with_spec
from tests.situations.pruned import pruned

LABEL = f"metadata.labels[{k.QUEUE_LABEL}]"
NODES = [
    o.node("a", labels={"tier": "demand"}, cpu="16"),
    o.node("spot", labels={"tier": "spot"}, taints=["spot"], cpu="2"),
]
SPOT = k.flavor("spot", nodeLabels={"tier": "spot"}, tolerations=o.tolerate("spot"))
MAIN = k.local_queue("main", "team")
ADMITTED = k.condition("QuotaReserved", True), k.condition("Admitted", True)


def team(*groups, used=None, name="team", **spec):
    queue = k.cluster_queue(name, *(groups or [k.group(default={"cpu": 4})]), **spec)
    reserved = [{"name": f, "resources": [{"name": "cpu", "total": str(n)}]} for f, n in (used or {}).items()]
    return k.with_status(queue, k.condition("Active", True), flavorsReservation=reserved) if used else queue


def admitted(owner, *pod_sets, flavor="default", **options):
    admission = {"clusterQueue": "team", "podSetAssignments": [{"name": "main", "flavors": {"cpu": flavor}}]}
    return k.with_status(k.workload(owner, "main", *pod_sets, **options), *ADMITTED, admission=admission)


def queued(workload, queue="main"):
    return c.marked(workload, labels={k.QUEUE_LABEL: queue})


@pytest.fixture
def kueue(cluster):
    """With a Workload and a Cohort, since a dump does not show that a kind it lacks has no objects."""
    other = c.marked(k.workload("other", "none", k.pod_set()), namespace="lab")
    return lambda *objects: cluster(NODES, k.flavor(), SPOT, MAIN, k.cohort("unused"), other, *objects)


def test_a_job_that_would_be_admitted_is_simulated_with_all_its_pods(kueue):
    result = kueue(team()).check(k.job("train", "main", 2, cpu="2"))

    assert (result.verdicts, result.of("train")["pods"]) == ({"train": "fits"}, 2)
    assert "would admit it, in flavor default" in result.notes
    assert "suspended" not in result.notes


@pytest.mark.parametrize(("cpu", "verdict"), [("2", "fits"), ("3", "stuck")])
def test_its_pods_get_the_labels_and_tolerations_of_the_first_flavor_with_room(kueue, cpu, verdict):
    queue = team(k.group(default={"cpu": 4}, spot={"cpu": 4}), used={"default": 4})

    result = kueue(queue).check(k.job("train", "main", cpu=cpu))

    assert result.verdicts == {"train": verdict}
    assert not any(fix["checked"] for fix in result.of("train")["fixes"])


@pytest.mark.parametrize(
    ("objects", "spec", "cause", "fact"),
    [
        ([], {}, "queue_missing", "ClusterQueue team, which does not exist"),
        ([team(stopPolicy="Hold")], {}, "queue_inactive", "stopPolicy: Hold"),
        ([team(k.group(gone={"cpu": 4}))], {}, "queue_inactive", "ResourceFlavor gone"),
        ([team()], {"cpu": "5"}, "queue_too_small", "quota of cpu in flavor default is 4"),
        ([team()], {"memory": "1Gi"}, "queue_too_small", "does not cover memory"),
        ([team(k.group(spot={"cpu": 4}))], {"nodeSelector": {"tier": "demand"}}, "queue_too_small", "tier="),
        (
            [k.flavor("gpu", nodeTaints=[o.taint("gpu")]), team(k.group(gpu={"cpu": 4}))],
            {},
            "queue_too_small",
            "taint gpu",
        ),
        ([team(namespaceSelector={"matchLabels": {"team": "ml"}})], {}, "queue_too_small", "team in (ml)"),
        ([team(namespaceSelector=None)], {}, "queue_too_small", "no namespaceSelector"),
        (
            [team(), c.limit_range("Container", defaultRequest={"cpu": "5"})],
            {"cpu": None},
            "queue_too_small",
            "5 CPU",
        ),
    ],
)
def test_what_no_wait_admits_is_stuck(kueue, objects, spec, cause, fact):
    result = kueue(team(name="another"), objects).check(k.job("train", "main", **{"cpu": "1"} | spec))

    assert (result.status, result.verdicts, result.causes("train")) == (3, {"train": "stuck"}, [cause])
    assert fact in result.blockers("train")
    assert "kubectl" not in json.dumps(result.of("train")["fixes"])


def test_a_misspelt_queue_is_mended_where_each_kind_names_it(kueue):
    nightly = o.cron_job("nightly", cpu="1")
    nightly["spec"]["jobTemplate"]["metadata"] = {"labels": {k.QUEUE_LABEL: "mian"}}
    others = o.deployment("web", 1, cpu="1"), o.stateful_set("db", 1, cpu="1"), o.pod("one", cpu="1")

    result = kueue(team()).check(k.job("train", "mian"), nightly, *(queued(each, "mian") for each in others))

    assert set(result.verdicts.values()) == {"stuck"}
    assert result.edits("nightly") == {f"spec.jobTemplate.{LABEL}": "main"}
    assert all(result.edits(name) == {LABEL: "main"} for name in ("train", "web", "db", "one"))


def test_jobs_share_the_quota_and_one_that_waits_takes_no_room(kueue):
    jobs = k.job("first", "main", cpu="2"), k.job("second", "main", cpu="2"), k.job("small", "main", cpu="1")

    result = kueue(team(used={"default": 1})).check(*jobs, o.deployment("web", 1, cpu="13"))

    assert result.verdicts == {"first": "fits", "second": "unknown", "small": "fits", "web": "fits"}
    assert result.causes("second") == ["queued"]
    assert "3 of the quota of 4 in flavor default is in use" in result.blockers("second")
    assert "would have 1 CPU unused, of 4 CPU" in result.notes


def test_no_job_passes_another_in_a_strict_queue(kueue):
    queue = team(used={"default": 3}, queueingStrategy="StrictFIFO")

    result = kueue(queue).check(k.job("large", "main", cpu="2"), k.job("small", "main", cpu="1"))

    assert result.verdicts == {"large": "unknown", "small": "unknown"}
    assert "cannot pass the job shop/large" in result.blockers("small")


@pytest.mark.parametrize(
    ("own", "theirs", "used", "cpu", "verdict"),
    [
        (4, 4, 1, "7", "fits"),
        (4, 4, 2, "7", "unknown"),
        (4, 4, 7, "2", "unknown"),
        ((4, None, 1), 4, 5, "3", "fits"),
        ((4, 1), 4, 1, "6", "stuck"),
        (4, (4, None, 2), 2, "6", "fits"),
        (4, (4, None, 2), 3, "6", "unknown"),
    ],
)
def test_a_cohort_lends_and_borrows(kueue, own, theirs, used, cpu, verdict):
    other = team(k.group(default={"cpu": theirs}), name="other", cohort="all", used={"default": used})
    queues = team(k.group(default={"cpu": own}), cohort="all"), other, k.cohort("all", parent="root")

    assert kueue(*queues).check(k.job("train", "main", cpu=cpu)).verdicts == {"train": verdict}


@pytest.mark.parametrize(
    ("objects", "note"),
    [
        ([team(admissionChecks=["provision"])], "admission check provision"),
        ([team(admissionChecksStrategy={"admissionChecks": [{"name": "scale"}]})], "admission check scale"),
        ([team(k.group(racks={"cpu": 4})), k.flavor("racks", topologyName="hall")], "Topology hall"),
        (
            [
                team(
                    k.group(default={"cpu": 4}, spot={"cpu": 4}),
                    flavorFungibility={"whenCanBorrow": "TryNextFlavor"},
                )
            ],
            "flavorFungibility",
        ),
        ([], "clusterqueues"),
    ],
)
def test_what_cannot_be_told_is_unknown(kueue, objects, note):
    result = kueue(objects).check(k.job("train", "main", cpu="1"))

    assert result.verdicts == {"train": "unknown"}
    assert note in result.notes


def test_a_job_that_may_start_in_part_is_not_stuck(kueue):
    job = c.marked(
        k.job("train", "main", 8, cpu="1"), annotations={"kueue.x-k8s.io/job-min-parallelism": "2"}
    )

    assert kueue(team()).check(job).verdicts == {"train": "unknown"}


def test_the_default_queue_takes_a_job_and_perhaps_other_pods(kueue):
    workloads = o.job("train", cpu="5"), o.deployment("web", 1, cpu="5"), o.deployment("small", 1, cpu="1")

    result = kueue(team(), k.local_queue("default", "team")).check(*workloads)

    assert result.verdicts == {"train": "stuck", "web": "unknown", "small": "fits"}


def test_queues_among_the_manifests_count(kueue):
    stopped = k.with_status(team(stopPolicy="Hold"), k.condition("Active", False, "Stopped"))
    new = k.flavor("new"), team(k.group(new={"cpu": 2}), name="new"), k.local_queue("new", "new")
    jobs = k.job("one", "new", cpu="2"), k.job("large", "new", cpu="3"), k.job("resumed", "main", cpu="1")

    result = kueue(stopped).check(*jobs, *new, team(stopPolicy="None"))

    assert result.verdicts == {"one": "fits", "large": "stuck", "resumed": "fits"}


def test_new_quota_goes_to_the_jobs_that_wait_already(kueue):
    live = kueue(team(used={"default": 4}), k.workload("earlier", "main", k.pod_set(cpu="2")))

    result = live.check(team(k.group(default={"cpu": 6})), k.job("train", "main", cpu="2"))

    assert result.verdicts == {"train": "unknown"}


def started(job):
    """As Kueue leaves it in the flavor spot."""
    live = with_spec(deepcopy(job), suspend=False) | {"status": {"startTime": c.NOW, "active": 1}}
    spec = live["spec"]["template"]["spec"]
    spec |= {
        "nodeSelector": {"tier": "spot"},
        "tolerations": [*spec.get("tolerations", ()), *o.tolerate("spot")],
    }
    queue = team(k.group(spot={"cpu": 2}), used={"spot": 2})
    return [
        live,
        c.pod_of(live, "train-0", "spot"),
        admitted("train", k.pod_set(cpu="2"), flavor="spot"),
        queue,
    ]


@pytest.mark.parametrize(("spec", "verdict"), [({}, "fits"), ({"tolerations": o.tolerate("own")}, "unknown")])
def test_an_admitted_job_may_be_applied_again(kueue, spec, verdict):
    job = k.job("train", "main", cpu="2", **spec)

    assert kueue(started(job)).check(job).verdicts == {"train": verdict}


def test_what_dump_writes_gives_the_same_verdicts(kueue):
    job = k.job("train", "main", cpu="2")
    checked = team(name="checked", admissionChecks=["provision"]), k.local_queue("checked", "checked")
    live = kueue(started(job), *checked, team(name="open"), k.local_queue("open", "open"))
    jobs = job, k.job("new", "open", cpu="1"), k.job("later", "checked", cpu="1")
    covers = {kind.name: ["*"] for kind in KINDS}
    record = {"apiVersion": API_VERSION, "kind": KIND, "takenAt": c.NOW, "covers": covers}
    live.dump.write_text(json.dumps(record | {"items": pruned(json.loads(live.dump.read_text()))}))

    assert live.check(*jobs).verdicts == {"train": "fits", "new": "fits", "later": "unknown"}


def test_an_admitted_jobs_own_template_is_still_immutable(kueue):
    result = kueue(started(k.job("train", "main", cpu="2"))).check(k.job("train", "main", cpu="1"))

    assert "spec.template of a live Job cannot be changed" in result.blockers("train")


def test_a_job_that_waits_keeps_its_place_or_moves_to_another_queue(kueue):
    job = k.job("train", "mian", cpu="2")
    live = kueue(team(), job, k.workload("train", "mian", k.pod_set(cpu="2")))

    assert live.check(job).edits("train") == {LABEL: "main"}
    assert live.check(queued(job)).verdicts == {"train": "fits"}


def test_a_live_job_without_an_active_workload_is_unknown(kueue):
    job = k.job("train", "main", cpu="2")
    live = kueue(team(), job, k.workload("train", "main", k.pod_set(cpu="2"), active=False))

    assert live.check(job).verdicts == {"train": "unknown"}


def serving(replicas):
    """A Deployment whose pods, of 1 CPU, each have an admitted Workload."""
    top, replica_set, *pods = c.deployment(["a"] * replicas, cpu="1")
    for pod in pods:
        pod["metadata"]["labels"] |= {k.QUEUE_LABEL: "main", "kueue.x-k8s.io/managed": "true"}
    own = [admitted(each["metadata"]["name"], k.pod_set(cpu="1"), kind="Pod", api="v1") for each in pods]
    return [queued(top), replica_set, *pods, *own]


def test_a_deployment_needs_quota_only_for_its_new_pods(kueue):
    top, *_ = objects = serving(4)
    live = kueue(objects, team(used={"default": 4}))

    assert live.check(top).verdicts == {"stuck": "fits"}
    assert live.check(with_spec(top, replicas=5)).causes("stuck") == ["queue_too_small"]
    assert live.check(queued(top, "mian")).causes("stuck") == ["queue_missing"]
    assert "needs maxUnavailable over 0" in live.check(revised(top)).notes
    assert live.check(with_spec(revised(top), strategy=rolling(1, 1))).verdicts == {"stuck": "fits"}


def test_a_live_pod_behind_kueues_gate_needs_its_quota_too(kueue):
    top, replica_set, pod = c.deployment([None], cpu="1")
    pod["spec"]["schedulingGates"] = [{"name": k.GATE}]

    result = kueue(queued(top), replica_set, pod, team(used={"default": 4})).check(queued(top))

    assert (result.verdicts, result.causes("stuck")) == ({"stuck": "unknown"}, ["queued"])


def test_a_dump_without_kueues_objects_does_not_show_whether_it_runs(cluster):
    assert cluster(NODES).check(k.job("train", "main")).verdicts == {"train": "unknown"}


def test_an_evicted_pod_of_a_job_keeps_its_flavor(kueue):
    live = kueue(started(k.job("train", "main", cpu="2")))
    roomy = o.node("spot-2", labels={"tier": "spot"}, taints=["spot"])

    assert live.what_if("--drain", "spot").verdicts == {"train": "stuck"}
    assert kueue(started(k.job("train", "main", cpu="2")), roomy).what_if("--drain", "spot").verdicts == {
        "train": "fits"
    }


def test_an_evicted_pod_of_a_job_in_a_topology_is_unknown(kueue):
    job = k.job("train", "main", cpu="2", schedulingGates=[{"name": "kueue.x-k8s.io/topology"}])

    assert kueue(started(job)).what_if("--drain", "spot").verdicts == {"train": "unknown"}


@pytest.mark.parametrize(
    ("rivals", "verdict"), [([], "fits"), ([k.workload("next", "main", k.pod_set())], "unknown")]
)
def test_an_evicted_pod_of_a_deployment_goes_through_the_queue_again(kueue, rivals, verdict):
    live = kueue(serving(1), team(used={"default": 4}), o.node("b"), rivals)

    assert live.what_if("--drain", "a").verdicts == {"stuck": verdict}


def volcano_queue(name, state="Open", **spec):
    return c.named(
        "Queue", name, apiVersion="scheduling.volcano.sh/v1beta1", spec=spec, status={"state": state}
    )


def volcano_job(name, queue, replicas=1, **spec):
    tasks = [{"name": "worker", "replicas": replicas, "template": {"spec": o.pod_spec(cpu="2")}}]
    return c.named(
        "Job", name, apiVersion="batch.volcano.sh/v1alpha1", spec={"queue": queue, "tasks": tasks} | spec
    )


def for_volcano(workload, queue):
    workload["spec"]["template"]["spec"]["schedulerName"] = "volcano"
    workload["spec"]["template"]["metadata"]["annotations"] = {"scheduling.volcano.sh/queue-name": queue}
    return workload


QUEUES = [volcano_queue("research", capability={"cpu": "4"}), volcano_queue("old", "Closed")]


def test_a_volcano_job_is_stuck_only_where_that_is_certain(cluster):
    result = cluster(NODES, QUEUES).check(
        volcano_job("misspelt", "reserch"),
        volcano_job("closed", "old"),
        volcano_job("large", "research", 3),
        volcano_job("elastic", "research", 3, minAvailable=2),
        volcano_job("odd", "research", tasks=7),
    )

    assert {name: (verdict, *result.causes(name)) for name, verdict in result.verdicts.items()} == {
        "misspelt": ("stuck", "queue_missing"),
        "closed": ("stuck", "queue_inactive"),
        "large": ("stuck", "queue_too_small"),
        "elastic": ("unknown",),
        "odd": ("unknown",),
    }
    assert result.edits("misspelt") == {"spec.queue": "research"}
    assert "the queue research" in result.notes


def test_pods_for_volcano_go_by_their_annotation(cluster):
    result = cluster(NODES, QUEUES).check(
        for_volcano(o.deployment("misspelt", 1), "reserch"),
        for_volcano(o.deployment("large", 3, cpu="2"), "research"),
        for_volcano(o.job("in-turn", 3, cpu="2"), "research"),
    )

    assert result.verdicts == {"misspelt": "stuck", "large": "stuck", "in-turn": "unknown"}
    assert result.edits("misspelt") == {
        "spec.template.metadata.annotations[scheduling.volcano.sh/queue-name]": "research"
    }


def test_a_closed_queue_does_not_stop_pods_that_run(cluster):
    top, replica_set, pod = c.deployment(["a"])

    result = cluster(NODES, QUEUES, for_volcano(top, "old"), replica_set, pod).check(top)

    assert result.verdicts["stuck"] != "stuck"


@pytest.mark.parametrize("spare", [[], [o.node("b")]])
def test_an_evicted_member_of_a_gang_is_unknown(cluster, spare):
    owner = {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "name": "gang",
        "uid": "1",
        "controller": True,
    }
    pod = c.marked(c.running("gang-0", "a", cpu="1", schedulerName="volcano"), ownerReferences=[owner])

    assert cluster(NODES, QUEUES, pod, spare).what_if("--drain", "a").verdicts == {"gang": "unknown"}
