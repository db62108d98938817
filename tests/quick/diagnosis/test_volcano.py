"""Volcano's PodGroups and Queues: who is counted, why they wait, and what is to be done."""

import json
import random
from datetime import datetime

import pytest

from exporter.diagnosis.messages import volcano as said
from exporter.kube.dump import read_dump
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.situations import volcano as v
from tests.situations.case import advice_of, blockers_of, explain_dump, label, words_of
from tests.situations.counted import results_of
from tests.situations.pruned import differences

NODES = o.nodes("cpu", 2)
QUEUED, TOO_SMALL = "gated/queued/research", "quota/queue_too_small/research"
NO_POOL = "affinity/no_matching_node/karpenter.sh/nodepool"


def counted(*objects, **options):
    report = explain_dump(c.dump_of(*objects, **options))
    return {f"{w['workload_type']}/{w['workload']} {label(w)}": w["pods"] for w in report["workloads"]}


def groups_of(items):
    return [group for groups in results_of(items).workloads.values() for group in groups]


@pytest.mark.parametrize(
    ("name", "pods", "finding", "advice", "words"),
    [
        ("full", 2, QUEUED, "no/application", "for 2 CPU. The queue uses 3 of its capability of 4 CPU."),
        ("full_deployment", 2, QUEUED, "no/application", "uses 3 of its capability of 4 CPU"),
        ("busy_cluster", 2, QUEUED, "maybe/application", "queues together use 8 of the nodes' 8 CPU"),
        ("over_share", 1, QUEUED, "no/application", "has let it in, and it waits its turn for 2 CPU"),
        ("over_weight", 3, QUEUED, "maybe/application", "uses 0 of its share by weight of 4 CPU"),
        ("missing_deployment", 2, "quota/queue_missing/reserch", "no/application", "one named research"),
        ("closing_full", 2, "quota/queue_inactive/research", "no/platform", "research is Closing"),
        ("too_small", 3, TOO_SMALL, "no/application", "needs 6 CPU to start, and the Volcano queue"),
        ("too_few_gpus", 2, TOO_SMALL, "no/application", "a capability of 2 nvidia.com/gpu."),
        ("own_group_held", 3, TOO_SMALL, "no/application", "a capability of 4 CPU."),
        ("gang_over_capability", 3, TOO_SMALL, "no/application", "needs 6 CPU"),
        ("small_cluster", 6, TOO_SMALL, "yes/platform", "all the nodes together have 8 CPU."),
        ("guaranteed", 3, TOO_SMALL, "yes/platform", "other queues' guarantees leave it 4 CPU"),
        ("gang_no_room", 3, "resource/insufficient", "yes/platform", "finds a node for only 2"),
        ("gang_ports", 4, "resource/host_port", "yes/application", "host port 8080/TCP"),
        ("gang_selector", 3, NO_POOL, "no/application", "waits for the pod stuck-worker-0"),
        ("gpu_too_large", 1, "resource/too_large/nvidia.com/gpu", "no/application", "6 nvidia.com/gpu"),
        ("incomplete", 2, "scheduler/gang_incomplete", "no/application", "2 pods and a minMember of 3"),
        ("elastic", 1, "resource/insufficient/cpu", "yes/platform", "2500m CPU left"),
        ("admitted_late", 1, NO_POOL, "no/application", "No node has"),
    ],
)
def test_what_the_real_programs_wrote(name, pods, finding, advice, words):
    items = v.recorded(name)

    [group], answer = groups_of(items), explain_dump(items, pod="stuck")

    assert (group.pods, group.alerts) == (pods, finding != QUEUED)
    assert (answer["pods"], blockers_of(answer), advice_of(answer)) == (pods, [finding], advice)
    assert words in words_of(answer)
    assert answer["state"] == "stuck"
    assert not c.checked(answer)
    assert not differences(answer, items)


@pytest.mark.parametrize("name", ["scaled_to_zero", "completed", "closed"])
def test_a_real_pod_group_that_is_left_over_or_runs_counts_nothing(name):
    items = v.recorded(name)

    assert any(each["kind"] == "PodGroup" for each in items)
    assert groups_of(items) == []


@pytest.mark.parametrize(("name", "unplaced"), [("gang_no_room", 1), ("gang_ports", 2), ("elastic", 1)])
def test_only_the_members_without_a_place_need_new_nodes(name, unplaced):
    [group] = groups_of(v.recorded(name))

    assert sum(group.classes.values()) == unplaced


def test_the_clock_starts_with_the_first_event_of_being_tried_on_the_nodes():
    items = v.recorded("admitted_late")
    [tried] = [e for e in items if e["kind"] == "Event" and e["message"].startswith("all nodes are")]

    [group] = groups_of(items)

    assert group.since == datetime.fromisoformat(tried["firstTimestamp"]).timestamp()
    assert group.since > group.representative.pod.created + 3


SCHEDULED = [{"type": "Scheduled", "status": "True"}]
SPARK = {"kind": "SparkApplication", "version": "sparkoperator.k8s.io/v1beta2"}
PYTORCH = {"kind": "PyTorchJob", "version": "kubeflow.org/v1"}


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        (v.pod_group(), {"job/stuck": 3}),
        (v.pod_group() | {"status": {}}, {"job/stuck": 3}),
        (v.pod_group(conditions=SCHEDULED, succeeded=1), {"job/stuck": 2}),
        (v.owned(v.pod_group(), **PYTORCH), {"pytorchjob/stuck": 3}),
        (c.marked(v.pod_group(), ownerReferences=[]), {"podgroup/stuck-group": 3}),
        (c.marked(v.pod_group(conditions=SCHEDULED), ownerReferences=[]), {}),
        (v.owned(v.pod_group(conditions=SCHEDULED), **SPARK), {}),
        (v.owned(v.pod_group(), version="batch/v1"), {}),
        (v.owned(v.pod_group(), kind="Pod", version="v1"), {}),
        (v.pod_group(phase="Completed"), {}),
        (v.pod_group(phase="Inqueue"), {}),
        (v.pod_group(0), {}),
        (c.terminating(v.pod_group()), {}),
        (v.pod_group() | {"apiVersion": "scheduling.x-k8s.io/v1alpha1"}, {}),
    ],
)
def test_which_pod_groups_count_pods_that_do_not_exist(group, expected):
    assert counted(NODES, v.queue(), group) == {f"{name} {QUEUED}": n for name, n in expected.items()}


def test_another_projects_queue_is_not_volcanos():
    other = v.queue(state="Closed") | {"apiVersion": "scheduling.run.ai/v2"}

    assert counted(other, v.pod_group()) == {f"job/stuck {QUEUED}": 3}


@pytest.mark.parametrize("existing", range(6))
def test_each_pod_counts_once(existing):
    pods = [v.owned(v.member(n, v.not_ready()), **PYTORCH) for n in range(existing)]

    found = counted(NODES, v.queue(), v.owned(v.pod_group(), **PYTORCH), pods)

    assert found == {f"pytorchjob/stuck {QUEUED}": max(3, existing)}


def test_what_is_asked_for_leaves_out_a_resource_quotas_names():
    needs = {"cpu": 2, "requests.cpu": 2, "limits.cpu": 9, "pods": 3, "count/pods": 3, f"requests.{v.GPU}": 1}

    [group] = groups_of(c.dump_of(v.queue(), v.pod_group(needs=needs | {v.GPU: 1})))

    assert dict(group.queued[0].where.requests) == {"cpu": 2000, v.GPU: 1000}


def org(**fields):
    return [v.queue("org", **fields), v.queue(parent="org")]


@pytest.mark.parametrize(
    ("others", "finding", "words"),
    [
        (
            org(capability={"cpu": 6}, allocated={"cpu": 4}),
            QUEUED,
            "parent queue org uses 4 of its capability",
        ),
        (org(capability={"cpu": 3}), TOO_SMALL, "org, the parent of the Volcano queue research, has a"),
        (
            [*org(capability={"cpu": 6}), v.queue("ops", parent="org", guarantee={"resource": {"cpu": 3}})],
            TOO_SMALL,
            "6 CPU, of which other queues' guarantees leave it 3 CPU (see ops)",
        ),
        (
            [v.queue(capability={"cpu": 6}), v.pod_group(needs={"cpu": 3}, name="first", phase="Inqueue")],
            QUEUED,
            "uses 0 of its capability of 6 CPU, and keeps 3 for jobs that it has let in",
        ),
        (
            [v.queue(deserved={"cpu": 2}, allocated={"cpu": 1}), v.queue("ops", allocated={"cpu": 6})],
            QUEUED,
            "uses 1 of its deserved share of 2 CPU",
        ),
        ([v.queue(capability={"cpu": 0, "memory": "1Gi"})], QUEUED, "No capability is in its way"),
        ([v.queue(capability={"cpu": "much"})], QUEUED, "No capability is in its way"),
        ([v.queue("root", capability={"cpu": 3}), v.queue(parent="root")], TOO_SMALL, "root, the parent"),
        ([v.queue(parent="ring"), v.queue("ring", parent="ring")], QUEUED, "waits its turn"),
        ([v.queue(state="Closed")], "quota/queue_inactive/research", "is Closed"),
        (
            [v.queue("org", state="Closed"), v.queue(parent="org", state="Closed")],
            "quota/queue_inactive/research",
            "whoever closed the queue org",
        ),
        (
            [v.queue(), v.queue("vision", parent="research")],
            "quota/queue_inactive/research",
            "parent of vision",
        ),
        (
            [v.queue("ops"), v.queue("old", state="Closed")],
            "quota/queue_missing/research",
            "queues are: ops.",
        ),
        ([], QUEUED, "The queue was not read."),
    ],
)
def test_why_a_pod_group_is_not_let_in(others, finding, words):
    answer = c.explain(NODES, v.pod_group(needs={"cpu": "4"}), others)

    assert (blockers_of(answer), answer["pods"], answer["pod"]) == ([finding], 3, "")
    assert words in words_of(answer)


@pytest.mark.parametrize(
    ("nodes", "allocated", "finding"),
    [(NODES, None, TOO_SMALL), ([], None, QUEUED), (NODES, {"cpu": "50"}, QUEUED)],
    ids=["too small", "unread", "not all seen"],
)
def test_the_cluster_is_too_small_only_if_its_nodes_are_known(nodes, allocated, finding):
    root = v.queue("root", capability={"cpu": "8"})
    objects = nodes, root, v.queue(parent="root", allocated=allocated), v.pod_group(needs={"cpu": "9"})

    assert blockers_of(c.explain(*objects)) == [finding]


def test_a_closed_queue_is_timed_from_its_closing():
    manager = {"manager": "vc", "time": c.NOW, "fieldsV1": {"f:status": {"f:state": {}}}}
    closed = c.marked(v.queue(state="Closed"), managedFields=[manager])

    assert c.explain(closed, c.created(c.EARLIER, v.pod_group()))["since"] == c.NOW


def test_a_pod_groups_annotation_sets_its_clock():
    group = c.marked(v.pod_group(queue="none"), annotations={"pending-pods-exporter/overdue-after": "2h"})

    [found] = groups_of(c.dump_of(v.queue(), group))

    assert [wait.overdue_after for wait in found.waits] == [7200]


def test_parents_are_raised_first_and_their_gitops_tool_is_named():
    parent = c.marked(v.queue("org", capability={"cpu": 3}), labels={"argocd.argoproj.io/instance": "queues"})
    child = v.queue(parent="org", capability={"cpu": 2, "memory": "1Gi"})

    raising, lowering = c.explain(NODES, parent, child, v.pod_group(needs={"cpu": "4"}))["fixes"]

    patch = """kubectl patch queues.scheduling.volcano.sh {} --type=merge -p '{}'"""
    body = '{"spec":{"capability":{"cpu":"4"}}}'
    assert c.commands(raising) == [f"{patch.format('org', body)} && {patch.format('research', body)}"]
    assert "Argo CD will undo this" in raising["cost"]
    assert lowering["summary"] == "Ask for no more than 2 CPU at once."


@pytest.mark.parametrize(
    "queue", [v.queue(state="Closed"), v.queue(capability={v.GPU: "0"})], ids=["closed", "barred"]
)
def test_no_command_undoes_a_guard(queue):
    answer = c.explain(o.node("gpu", offers={v.GPU: "8"}), queue, v.pod_group(needs={v.GPU: "1"}))

    assert "on purpose" in answer["fixes"][0]["steps"][0]["text"]
    assert c.commands(*answer["fixes"]) == []


def test_a_volcano_job_is_never_taken_for_the_batch_job_of_its_name():
    finished = c.job([], status={"succeeded": 1})
    pods = [
        v.member(0, "0/2 nodes are unavailable: 2 node(s) didn't match Pod's node affinity.", pool="cpus")
    ]

    held = c.explain(NODES, v.queue(), v.pod_group(queue="reserch"), finished)
    let_in = c.explain(NODES, v.queue(), v.pod_group(1, phase="Inqueue"), pods, finished)

    assert "Volcano Job stuck cannot be changed" in c.fix(held, "Use the queue research")["steps"][0]["text"]
    assert blockers_of(let_in) == [NO_POOL]
    assert c.commands(*held["fixes"], *let_in["fixes"]) == []


def test_a_mistyped_queue_is_corrected_where_it_is_written():
    own = c.explain(v.queue(), c.marked(v.pod_group(queue="reserch"), ownerReferences=[], name="stuck"))
    made = explain_dump(v.recorded("missing_deployment"), pod="stuck")

    assert c.commands(own["fixes"][0])[0].startswith("kubectl -n shop patch podgroups.scheduling.volcano.sh")
    assert c.patches(own["fixes"][0]) == [{"spec": {"queue": "research"}}]
    [patch] = c.patches(made["fixes"][0])
    assert patch["spec"]["template"]["metadata"]["annotations"] == {
        "scheduling.volcano.sh/queue-name": "research"
    }


ORIGIN = v.not_ready(origin=f"stuck-2: {v.FULL}")
SKIPPED = "Task stuck-2 with role spec worker has already predicated failed, skip"


@pytest.mark.parametrize(
    ("messages", "says"),
    [
        ([v.placed(), v.placed(), v.FULL], ""),
        ([v.placed(), v.FULL, SKIPPED], ""),
        ([v.placed(), v.placed(), ORIGIN], ""),
        ([v.placed(), v.placed(), v.not_ready()], f"1/3 tasks in gang unschedulable: {ORIGIN}"),
        ([v.placed()] * 3, v.FULL),
        (["", "", ""], f"In hyperNode rack-1: {v.FULL}"),
        ([v.not_ready()] * 3, ""),
    ],
)
def test_every_member_has_the_blocker_wherever_it_is_written(messages, says):
    pods = [v.member(n, message) for n, message in enumerate(messages)]

    [group] = groups_of(c.dump_of(NODES, v.queue(), v.pod_group(phase="Inqueue", says=says), pods))

    assert group.representative.labels[4:8] == ("resource", "insufficient", "cpu", "cpu")
    assert (group.pods, group.alerts, group.advice.more_nodes_help) == (3, True, "yes")


def test_a_member_in_another_workload_has_the_blocker_of_the_one_that_is_refused():
    launcher = v.owned(v.member("launcher", v.placed(), cpu="1"), version="batch/v1")
    worker = v.owned(
        v.member("worker", v.not_ready(2, 2), pool="gpu"), "workers", "MPIJob", "kubeflow.org/v2"
    )
    objects = NODES, v.queue(), v.pod_group(2, phase="Inqueue"), launcher, worker

    answer = c.explain(*objects)

    assert counted(*objects) == {f"job/stuck {NO_POOL}": 1, f"mpijob/workers {NO_POOL}": 1}
    assert c.texts(answer)[0].startswith("It waits for the pod stuck-worker of its PodGroup")
    assert answer["state"] == "stuck"


RELEASED = v.placed(once="resource is released and minAvailable is satisfied")
OF_KUBE_SCHEDULER = "0/2 nodes are available: 2 Insufficient cpu."
GATE = [{"name": "example.com/hold"}]


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([v.queue(), v.pod_group(1, phase="Inqueue"), v.member(0)], {"scheduler/waiting/volcano": 1}),
        (
            [v.queue(), v.pod_group(1, phase="Inqueue", says="1/0 tasks in gang unschedulable"), v.member(0)],
            {"scheduler/waiting/volcano": 1},
        ),
        ([v.queue(), v.pod_group(1, {"cpu": 3}), v.member(0)], {"scheduler/waiting/volcano": 1}),
        (
            [v.queue(capability={"cpu": 4}, allocated={"cpu": 2}), v.pod_group(1, {"cpu": 3}), v.member(0)],
            {QUEUED: 1},
        ),
        (
            [v.queue("ops"), v.pod_group(1, phase="Running"), v.member(0, v.FULL)],
            {"quota/queue_missing/research": 1},
        ),
        (
            [v.queue(state="Closing"), v.pod_group(1, phase="Inqueue"), v.member(0, v.not_ready(1, 1))],
            {"quota/queue_inactive/research": 1},
        ),
        (
            [v.queue(state="Closing"), v.pod_group(1, phase="Inqueue"), v.member(0, v.FULL)],
            {"resource/insufficient/cpu": 1},
        ),
        (
            [
                v.queue(capability={"cpu": 4}, allocated={"cpu": 3}),
                v.pod_group(1, phase="Running", running=1, says=ORIGIN),
                v.member(0, "pod group is ready, 1 Pending, 1 Running, 1 minAvailable"),
            ],
            {QUEUED: 1},
        ),
        (
            [v.queue(), v.pod_group(1, phase="Inqueue"), v.member(0, RELEASED)],
            {"resource/awaiting_preemption": 1},
        ),
        (
            [v.queue(), v.pod_group(phase="Unknown", running=1), v.member(0, v.not_ready(1))],
            {"scheduler/gang_incomplete": 1},
        ),
        (
            [
                *(v.queue(), v.pod_group(2, phase="Inqueue")),
                *(v.member(0, v.not_ready(2, 2)), v.member(1, schedulingGates=GATE)),
            ],
            {"gated/gang": 1, "gated/scheduling_gate/example.com/hold": 1},
        ),
        (
            [v.queue(), v.pod_group(1), v.member(0, OF_KUBE_SCHEDULER, schedulerName="default-scheduler")],
            {"resource/insufficient/cpu": 1},
        ),
        ([v.member(0, v.placed()), v.member(1, v.not_ready())], {"gated/gang": 2}),
        ([v.member(0, ORIGIN)], {"resource/insufficient/cpu": 1}),
    ],
    ids=[
        *("no scheduler", "a condition from before its pods", "no scheduler to let it in", "full in silence"),
        *("its queue was deleted", "closed since", "closed, and tried even so", "elastic", "preempting"),
        *("a member was lost", "a member is gated", "kube-scheduler's", "unread", "unread, with the origin"),
    ],
)
def test_pods_that_exist(objects, expected):
    found = {}
    for group in groups_of(c.dump_of(NODES, objects)):
        found[label(group.representative.labels._asdict())] = group.pods

    assert found == expected


@pytest.mark.parametrize("is_read", [True, False])
def test_a_pod_group_that_does_not_exist_is_named(is_read):
    answer = c.explain(NODES, v.queue(), [v.pod_group(name="other")] * is_read, v.member(0))

    assert blockers_of(answer) == ["scheduler/waiting/volcano"]
    assert ("the PodGroup stuck-group, which does not exist" in words_of(answer)) == is_read


@pytest.mark.parametrize(
    "change",
    [
        {"spec": {"minMember": 10**12}},
        {"spec": {"minMember": "many"}},
        {"spec": {"minMember": 1, "queue": "q" * 5000}},
        {"spec": {"minMember": 1, "minResources": {f"example.com/r{n}": "1" for n in range(500)}}},
        {"spec": {"minMember": -4}},
        {"spec": [], "status": "none"},
    ],
)
def test_an_odd_pod_group_costs_only_itself(change):
    assert counted(NODES, v.queue(), v.pod_group(), v.pod_group(name="odd") | change) == {
        f"job/stuck {QUEUED}": 3
    }


def test_no_secret_or_taint_value_in_a_condition_is_shown():
    says = "0/2 nodes are unavailable: 2 odd plugin said password=hunter2hunter2 of taint {team: s3cr3t}."
    group = v.pod_group(1, phase="Inqueue", says=v.not_ready(1, 1, origin=f"stuck-0: {says}"))

    answer = json.dumps(c.explain(NODES, v.queue(), group, v.member(0, v.not_ready(1, 1))))

    assert "odd plugin" in answer
    assert "hunter2" not in answer
    assert "s3cr3t" not in answer


def test_a_condition_that_is_only_written_again_changes_nothing():
    def at(moment):
        group = v.pod_group(phase="Inqueue", says=ORIGIN)
        group["status"]["conditions"][0] |= {"lastTransitionTime": moment, "transitionID": moment}
        return read_dump(c.dump_of(group)).cluster.objects

    assert at(c.NOW) == at(c.EARLIER)


@pytest.mark.parametrize("seed", range(5))
def test_messages_are_read_whatever_their_names_and_counts(seed):
    dice = random.Random(seed)
    for _ in range(100):
        pod = "".join(dice.choices("abc019.-", k=dice.randint(1, 20)))
        working = {each: dice.randint(1, 999) for each in dice.sample(["Pending", "Running", "Bound"], 2)}
        counts = [f"{n} {each}" for each, n in (working | {"minAvailable": 7, "Failed": 2}).items()]
        gang = f"pod group is not ready, {', '.join(sorted(counts))}; Pending: 5 Unschedulable"
        gang = dice.choice(["", "3/9 tasks in gang unschedulable: "]) + gang
        refusal = dice.choice([v.FULL, "all nodes are unavailable: 2 node(s) resource fit failed."])
        whole = f"{gang}. Origin reason is {pod}: {refusal}"

        assert said.pods_counted(gang) == said.pods_counted(whole) == sum(working.values())
        assert (said.origin_in(gang), said.origin_in(whole)) == (None, (pod, refusal))
        assert list(map(said.is_refusal, [gang, whole, v.placed(pod), refusal])) == [
            False,
            False,
            False,
            True,
        ]
        assert not said.has_a_place(whole[: dice.randrange(len(whole))])


@pytest.mark.parametrize(
    ("hard", "used", "step"),
    [
        (
            {"requests.cpu": "4"},
            {"requests.cpu": "3"},
            "Raise requests.cpu in the quota budget, or free some",
        ),
        ({"cpu": "1"}, {"cpu": "0"}, "Raise cpu in the quota budget, or ask for less"),
        ({"requests.cpu": "4"}, {"requests.cpu": "2"}, "If this lasts"),
    ],
)
def test_a_resource_quota_without_room_for_its_pods_is_named(hard, used, step):
    answer = c.explain(NODES, v.queue(), c.quota(hard, used), v.pod_group(needs={"cpu": "2"}))

    assert answer["next_step"].startswith(step)
    assert ("The ResourceQuota budget has too little" in c.texts(answer)[0]) == step.startswith("Raise")
    assert ("waits its turn" in c.texts(answer)[0]) != step.startswith("Raise")


@pytest.mark.parametrize(("used", "words"), [("4", "uses 4 of its capability"), ("3", "no minResources")])
def test_a_pod_group_without_min_resources_does_not_wait_for_nodes(used, words):
    answer = c.explain(NODES, v.queue(capability={"cpu": "4"}, allocated={"cpu": used}), v.pod_group())

    assert words in c.texts(answer)[0]
    assert answer["more_nodes_help"] == "no"


def test_a_gang_that_was_let_in_has_its_real_blocker_before_volcano_writes_on_its_pods():
    pods = [v.member(n, pool="gpu") for n in range(3)]

    assert counted(NODES, v.queue(), v.pod_group(phase="Inqueue"), pods) == {f"job/stuck {NO_POOL}": 3}


def test_a_gang_that_the_nodes_refuse_does_not_wait_its_turn_whatever_its_phase():
    pods = [v.member(n, v.FULL) for n in range(3)]

    assert counted(NODES, v.queue(), v.pod_group(), pods) == {"job/stuck resource/insufficient/cpu": 3}


@pytest.mark.parametrize(("most", "finding"), [("8", TOO_SMALL), ("9", QUEUED)])
def test_without_min_resources_its_pods_show_that_its_queue_is_too_small(most, finding):
    pods = [v.member(n, v.not_ready()) for n in range(3)]

    assert counted(NODES, v.queue(capability={"cpu": most}), v.pod_group(), pods) == {
        f"job/stuck {finding}": 3
    }
