"""Each verdict of `what-if` is followed by the real `kubectl drain`, which must bear it out."""

import pytest

from lab import objects as o
from lab.processes import wait_for
from tests.situations.predicting import budget, with_spec

pytestmark = pytest.mark.usefixtures("two_nodes")

ONE_A_NODE = {"affinity": o.apart_from("web")}


def drain(user, node="web-0"):
    flags = "--ignore-daemonsets", "--delete-emptydir-data", "--force", "--timeout=2s"
    return user.kubectl("drain", node, *flags)


def on_the_first_node(user, kube, *objects):
    kube.patch("Node", "web-1", {"spec": {"unschedulable": True}})
    user.bring_up(*objects)
    kube.patch("Node", "web-1", {"spec": {"unschedulable": False}})
    wait_for(lambda: not kube.get("Node", "web-1")["spec"].get("taints"))


def test_only_affected_workloads_are_listed_with_what_they_lose(user, kube):
    scratch = o.deployment("scratch", 1, volumes=[{"name": "cache", "emptyDir": {}}])
    jobs = with_spec(o.job("once"), backoffLimit=0), o.job("patient")
    on_the_first_node(user, kube, scratch, o.pod("bare"), *jobs)
    user.bring_up(o.daemon_set("agent"), o.deployment("elsewhere", 1, affinity=o.pinned_to("web-1")))

    result = user.what_if("--drain", "web-0")

    assert result.status == 3
    assert result.verdicts == {"scratch": "fits", "bare": "lost", "once": "lost", "patient": "fits"}
    assert "scratch: It loses the data in its emptyDir cache." in result.notes
    drain(user)
    wait_for(
        lambda: any(
            each["type"] == "Failed" for each in kube.get("Job", "once")["status"].get("conditions", ())
        )
    )
    assert not kube.exists("Pod", "bare")


def test_the_nodes_that_it_asks_for_make_the_drain_safe(user, kube):
    user.bring_up(web := o.deployment("web", 2, **ONE_A_NODE))

    result = user.what_if("--drain", f"{o.POOL}=web")

    assert (result.verdicts, result.of("web")["unplaced"]) == ({"web": "stuck"}, 2)
    assert result.answer["nodes_needed"] == [{"like": "web-0", "count": 2}]
    assert "2 more nodes like web-0 would make it safe." in result.notes
    kube.create(*o.nodes("new", 2))
    assert user.what_if("--drain", f"{o.POOL}=web").verdicts == {"web": "fits"}
    user.kubectl("cordon", "web-0", "web-1")
    assert [drain(user, node).returncode for node in ("web-0", "web-1")] == [0, 0]
    user.bring_up(web)


@pytest.mark.parametrize(
    ("budgets", "said"),
    [
        ([budget("web", minAvailable=2)], "with minAvailable: 2, it wants 2 ready pods, and would have 2"),
        ([budget("web", maxUnavailable=0)], "with maxUnavailable: 0"),
        (
            [budget("web", minAvailable=1), budget("web", minAvailable=1) | {"metadata": {"name": "too"}}],
            "too, web all select",
        ),
    ],
)
def test_a_budget_that_would_block_for_ever_is_named_and_protects_nothing_from_a_loss(
    user, kube, budgets, said
):
    on_the_first_node(user, kube, o.deployment("web", 2), *budgets)

    result = user.what_if("--drain", "web-0")

    assert (result.verdicts, result.causes("web")) == ({"web": "stuck"}, ["disruption_budget"])
    assert said in result.blockers("web")
    assert user.what_if("--lose", "web-0").verdicts == {"web": "fits"}
    assert drain(user).returncode


def test_a_budget_only_slows_the_drain_unless_a_replacement_has_no_place(user, kube):
    on_the_first_node(user, kube, o.deployment("web", 3, cpu="1"), budget("web", maxUnavailable=1))
    assert user.what_if("--drain", "web-0").verdicts == {"web": "fits"}
    kube.run(o.pod("filler", nodeName="web-1", cpu="3"))

    result = user.what_if("--drain", "web-0")

    assert result.causes("web") == ["insufficient", "disruption_budget"]
    assert result.answer["nodes_needed"] == [{"like": "web-0", "count": 1}]
    assert drain(user).returncode


@pytest.mark.parametrize(("policy", "verdict"), [("IfHealthyBudget", "stuck"), ("AlwaysAllow", "fits")])
def test_a_pod_that_is_not_ready_goes_only_if_its_budget_says_so(user, kube, policy, verdict):
    on_the_first_node(
        user, kube, o.deployment("web", 1), budget("web", minAvailable=1, unhealthyPodEvictionPolicy=policy)
    )
    [pod] = kube.list("Pod")
    kube.set_status("Pod", pod["metadata"]["name"], conditions=[{"type": "Ready", "status": "False"}])
    wait_for(lambda: not kube.get("PodDisruptionBudget", "web")["status"]["currentHealthy"])

    assert user.what_if("--drain", "web-0").verdicts == {"web": verdict}
    assert bool(drain(user).returncode) == (verdict == "stuck")


def test_a_replacement_is_made_from_the_template_and_admitted_as_the_namespace_is_now(user, kube):
    on_the_first_node(user, kube, o.deployment("web", 1, cpu="2"))
    limits = [{"type": "Container", "max": {"cpu": "1"}}]
    kube.create({"kind": "LimitRange", "metadata": {"name": "bounds"}, "spec": {"limits": limits}})

    result = user.what_if("--drain", "web-0")

    assert result.verdicts == {"web": "stuck"}
    assert result.answer["nodes_needed"] == []
    drain(user)
    wait_for(lambda: kube.list("Event", fieldSelector="reason=FailedCreate"))


def test_a_local_volume_strands_its_pod_and_no_node_helps(user, kube):
    disk = o.volume_with_claim("disk", o.expression(o.HOSTNAME, "In", "web-0"))
    user.bring_up(*disk, o.stateful_set("db", 1, claim="disk"))

    drained, lost = user.what_if("--drain", "web-0"), user.what_if("--lose", "web-0")

    assert drained.verdicts == lost.verdicts == {"db": "stuck"}
    assert "uncordon" not in drained.output
    assert "claim disk is lost with the node" in lost.notes
    assert "No number of new nodes" in lost.notes
    drain(user)
    user.refused("db")


def test_a_workload_that_a_replacement_would_preempt_is_affected_too(user, kube):
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 1000}
    on_the_first_node(user, kube, high, web := o.deployment("web", 1, cpu="3", priorityClassName="high"))
    user.bring_up(o.deployment("batch", 1, cpu="3"))

    result = user.what_if("--drain", "web-0")

    assert result.verdicts == {"web": "fits", "batch": "stuck"}
    assert result.answer["nodes_needed"] == [{"like": "web-0", "count": 1}]
    drain(user)
    user.bring_up(web)
    user.refused("batch")


def test_what_may_not_be_read_is_unknown_or_an_error(user, kube, account):
    on_the_first_node(user, kube, o.deployment("web", 1))

    def asked(*without):
        kubeconfig = account.may_read(without=without).kubeconfig()
        return lambda *flags: user.what_if(*flags, "web-0", kubeconfig=kubeconfig)

    ask = asked("poddisruptionbudgets")
    wait_for(lambda: ask("--lose").status == 0)
    assert (ask("--lose").verdicts, ask("--drain").verdicts) == ({"web": "fits"}, {"web": "unknown"})
    assert [ask("--drain").status, ask("--strict", "--drain").status] == [0, 3]
    ask = asked("pods")
    assert "what-if needs all pods. You may not list pods" in wait_for(lambda: ask("--drain").errors)
