"""Fixes for a job that Kueue holds, and for the pods of one that it has admitted."""

import shlex

import pytest

from lab import kueue as k
from lab import objects as o
from tests.quick.diagnosis.test_kueue import GPU, gated_deployment, queues, waiting
from tests.quick.fixes import cluster as c

LABEL = f"{k.QUEUE_LABEL}=main --overwrite"


@pytest.mark.parametrize(
    ("owner", "command"),
    [
        ({}, f"kubectl -n shop label job stuck {LABEL}"),
        ({"kind": "RayJob", "api": "ray.io/v1"}, f"kubectl -n shop label rayjob.ray.io stuck {LABEL}"),
        ({"kind": "--all", "api": "v1"}, None),
    ],
)
def test_a_suspended_job_is_relabelled(owner, command):
    [fix] = c.explain(queues(), waiting(queue="mian", **owner))["fixes"]

    assert (fix["summary"], fix["checked"]) == ("Send it to the LocalQueue main.", False)
    assert [step["command"] for step in fix["steps"]] == [command]


def test_the_tool_that_would_undo_the_label_is_named():
    job = c.marked(k.job("stuck", "mian"), annotations={"argocd.argoproj.io/tracking-id": "x"})

    assert "Argo CD will undo this" in c.explain(queues(), job, waiting(queue="mian"))["fixes"][0]["cost"]


def test_a_deployment_is_relabelled_and_not_its_pods():
    *deployment, workload = gated_deployment()
    workload["spec"]["queueName"] = "mian"

    [fix] = c.explain(o.node("n"), queues(), deployment, workload)["fixes"]

    assert c.commands(fix) == [f"kubectl -n shop label deployment stuck {LABEL}"]


def test_no_queue_is_guessed_among_several():
    answer = c.explain(queues(), k.local_queue("batch", "team"), waiting(queue="research"))

    assert c.commands(*answer["fixes"]) == []


def test_a_stop_policy_gets_no_command_and_no_way_round():
    other = [k.cluster_queue("other", k.group(default={"cpu": 4})), k.local_queue("other", "other")]

    [fix] = c.explain(queues(stopPolicy="Hold"), other, waiting())["fixes"]

    assert c.commands(fix) == []
    assert "stopPolicy may be None again. It was set on purpose." in fix["summary"]


def test_the_nearest_flavors_quota_is_raised_by_what_it_lacks_beyond_what_it_can_borrow():
    own = k.group(default={"cpu": 1, GPU: 0}, spot={"cpu": 9, GPU: (2, 1)})
    lender = k.cluster_queue("lender", k.group(spot={GPU: 8}), cohort="a")
    workload = waiting(k.pod_set(4, cpu="1", devices={GPU: "2"}))

    raised, less = c.explain(queues(own, cohort="a"), k.flavor("spot"), lender, workload)["fixes"]

    path = "/spec/resourceGroups/0/flavors/1"
    assert raised["summary"] == f"Raise the ClusterQueue team's quota of {GPU} in flavor spot from 2 to 7."
    assert c.edits(raised) == [
        ("test", f"{path}/name", "spot"),
        ("test", f"{path}/resources/1/name", GPU),
        ("replace", f"{path}/resources/1/nominalQuota", "7"),
    ]
    assert less["summary"].endswith(f"at most 3 {GPU} in all.")


@pytest.mark.parametrize(
    ("cpu", "spec", "offered"),
    [
        (8, {}, True),
        (4, {}, False),
        (8, {"stopPolicy": "Hold"}, False),
        (8, {"namespaceSelector": None}, False),
    ],
)
def test_another_queue_is_offered_only_if_it_could_admit_the_job(cpu, spec, offered):
    other = [k.cluster_queue("big", k.group(default={"cpu": cpu}), **spec), k.local_queue("big", "big")]

    answer = c.explain(queues(), other, waiting(k.pod_set(8, cpu="1")))

    assert ("Send it to the LocalQueue big." in c.summaries(answer)) == offered


def admitted_job(selector, flavors_tier="spot", **status):
    job, pod = c.job([None], nodeSelector=selector | {"tier": flavors_tier})
    admission = {"clusterQueue": "team", "podSetAssignments": [{"name": "main", "flavors": {"cpu": "spot"}}]}
    workload = k.with_status(waiting(), k.condition("Admitted", True), admission=admission, **status)
    nodes = o.node("n", labels={"tier": "spot", "disk": "ssd"})
    flavor = k.flavor("spot", nodeLabels={"tier": flavors_tier})
    return [nodes, *queues(), flavor, c.marked(job, labels={k.QUEUE_LABEL: "main"}), pod, workload]


def test_the_copy_of_an_admitted_job_is_suspended_and_names_no_workload():
    fix = c.fix(c.explain(admitted_job({"disk": "sdd"})), "Change")

    words = shlex.split(c.commands(fix)[0])
    merged = words[words.index("--type=merge") + 2]
    assert '"suspend":true' in merged
    assert '"annotations":{"kueue.x-k8s.io/workload":null}' in merged
    assert (fix["checked"], fix["notes"]) == (
        False,
        ["Its new pods go through Kueue's queue again, which is not simulated."],
    )


@pytest.mark.parametrize(
    ("status", "without"),
    [({"admissionChecks": [{"name": "a", "state": "Ready", "podSetUpdates": [{}]}]}, []), ({}, ["Workload"])],
)
def test_a_job_is_not_copied_unless_all_that_kueue_wrote_into_it_can_be_taken_out(status, without):
    fix = c.fix(c.explain(admitted_job({"disk": "sdd"}, **status), without=without), "Change")

    assert c.commands(fix) == []
    assert "Submit it again from its manifest" in fix["steps"][0]["text"]


def test_a_label_that_its_flavor_adds_is_not_edited_in_the_job():
    answer = c.explain(admitted_job({}, "spott"))

    assert c.commands(*answer["fixes"]) == []
    assert answer["notes"][0].startswith("The ResourceFlavor spot makes its pods select tier=spott.")


def test_a_fix_that_makes_no_new_pod_can_be_checked():
    node, *rest = admitted_job({})
    node["spec"]["unschedulable"] = True

    assert "Uncordon n." in c.checked(c.explain(node, rest))
