"""Blockers that only other pods show: the other party is named, and the fix binds the pods."""

import pytest

from lab import objects as o
from lab.scenario import bring_up
from tests.cluster.fixes.stuck import blocker_text, commands, start_what_is_bound, summaries
from tests.situations.case import blockers_of, on


def evict(kube, pod):
    """It keeps its room while it stops, so its successor goes elsewhere."""
    kube.request("DELETE", kube.path("Pod", pod))


def test_a_spread_counts_the_control_plane_as_an_empty_domain(kube, stuck):
    kube.create(o.node("master", taints=[o.CONTROL_PLANE]), *o.nodes("web", 2))
    kube.create(o.deployment("stuck", 4, topologySpreadConstraints=o.spread("stuck", o.HOSTNAME)))
    start_what_is_bound(kube, 2)

    answer = stuck.answer("Deployment", "topology_spread", pods=2)

    assert "master has 0, web-0 has 1, web-1 has 1" in blocker_text(answer)
    assert "nodeTaintsPolicy: Honor" in summaries(answer)[0]
    assert "master" in answer["fixes"][0]["steps"][0]["text"]
    assert not any("tolerations" in command for command in commands(answer))
    assert stuck.is_placed_by(answer["fixes"][0])


def test_fewer_zones_than_min_domains(kube, stuck):
    kube.create(o.node("a", zone="a"), o.node("b", zone="b"))
    kube.create(
        o.deployment("stuck", 4, topologySpreadConstraints=[o.spread("stuck")[0] | {"minDomains": 3}])
    )
    start_what_is_bound(kube, 2)

    answer = stuck.answer("Deployment", "topology_spread", pods=2)

    assert "minDomains 3, and there are 2" in blocker_text(answer)
    assert stuck.is_placed_by(answer["fixes"][0])


@pytest.mark.parametrize(
    ("alternative", "summary"),
    [(0, "Lower its cpu"), (1, "priorityClassName"), (2, "(deployment hog, on web-1).")],
)
def test_a_daemonsets_pod_on_a_full_node(kube, stuck, alternative, summary):
    kube.create(o.node("web-1"))
    bring_up(kube, o.deployment("hog", 1, cpu="3900m"))
    [hog] = (pod["metadata"]["name"] for pod in kube.list("Pod"))
    kube.create(o.node("web-0", cpu="8"), o.daemon_set("stuck", cpu="200m"))
    start_what_is_bound(kube, 2)

    answer = stuck.answer("DaemonSet", "insufficient")

    assert summary in summaries(answer)[alternative]
    assert f"evicts pods of lower priority for it: {kube.namespace}/hog" in answer["fixes"][1]["cost"]
    assert answer["more_nodes_help"] == "no"
    assert stuck.is_placed_by(answer["fixes"][alternative], lambda _: evict(kube, hog))


def test_a_host_network_port_that_another_namespaces_daemonset_holds(kube, stuck):
    def listening(name):
        container = o.container() | {"ports": [{"containerPort": 9100}]}
        return o.daemon_set(name, hostNetwork=True, containers=[container])

    kube.create(*o.nodes("web", 2))
    bring_up(kube.within("monitoring"), listening("node-exporter"))
    kube.create(listening("stuck"))

    answer = stuck.answer("DaemonSet", "host_port", pods=2)

    assert "monitoring/node-exporter-" in blocker_text(answer)
    assert "daemonset node-exporter" in blocker_text(answer)
    assert summaries(answer)[0] == "Use the host port 9101 in place of 9100."
    assert "must listen there" in answer["fixes"][0]["cost"]
    assert stuck.is_placed_by(answer["fixes"][0])


def test_what_hides_behind_a_taint(kube, stuck):
    other = kube.within("other")
    rule = o.apart_from("stuck")
    rule["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]["namespaceSelector"] = {}
    kube.create(o.node("only", pool="web", taints=["dedicated=secret"]))
    other.run(on("only", "loner", affinity=rule))
    other.run(on("only", "listener", port=80, cpu="3"))
    kube.create(o.deployment("stuck", 1, port=80, cpu="2"))

    answer = stuck.answer("Deployment", "untolerated")

    assert blockers_of(answer) == [
        *("taint/untolerated/dedicated", "resource/insufficient/cpu"),
        *("resource/host_port", "affinity/pod_anti_affinity"),
    ]
    assert "taken, by other/listener" in blocker_text(answer)
    assert "anti-affinity of other/loner" in blocker_text(answer)
    assert "secret" not in str(answer)
    assert stuck.is_placed_by(answer["fixes"][0])


def test_a_pod_that_is_being_resized_keeps_what_it_was_granted(kube, stuck):
    kube.create(o.node("only"))
    kube.run(on("only", "shrinking", cpu="1"))
    granted = {"allocatedResources": {"cpu": "3"}, "resources": {"requests": {"cpu": "3"}}}
    status = {"name": "app", "image": "", "imageID": "", "ready": True, "restartCount": 0}
    kube.set_status("Pod", "shrinking", containerStatuses=[status | granted | {"state": {"running": {}}}])
    kube.create(o.deployment("stuck", 1, cpu="2"))

    answer = stuck.answer("Deployment", "insufficient")

    assert answer["shortage"]["nodes"][0]["free"] == {"cpu": "1"}
    assert summaries(answer)[1] == "Lower its cpu request from 2 to 1."
    assert stuck.is_placed_by(answer["fixes"][1])


def test_nodes_to_add_leave_room_for_their_daemonsets(kube, stuck):
    kube.create(o.node("web-0"))
    bring_up(kube, o.daemon_set("agent", cpu="1500m"))
    kube.create(o.deployment("stuck", 7, cpu="1"))
    start_what_is_bound(kube, 3)

    answer = stuck.answer("Deployment", "insufficient", pods=5)

    assert answer["fixes"][0]["steps"][0]["add_nodes"] == {"like": "web-0", "count": 3}
    assert stuck.is_placed_by(answer["fixes"][0])


def test_once_a_repelling_pod_has_gone_the_scheduler_is_made_to_notice(kube, stuck):
    kube.create(o.node("only", pool="web"), o.node("spare"))
    kube.run(on("only", "loner", affinity=o.apart_from("stuck")))
    kube.create(o.deployment("stuck", 1, pool="web"))

    answer = stuck.answer("Deployment", "pod_anti_affinity")

    assert summaries(answer)[1] == f"Stop or move {kube.namespace}/loner (on only)."
    assert stuck.is_placed_by(answer["fixes"][1], lambda _: kube.delete("Pod", "loner"))


def test_pods_that_follow_each_other_must_fit_in_whichever_zone_the_first_gets(kube, stuck):
    kube.create(o.node("a", pool="web", zone="a", cpu="8"), o.node("b", pool="web", zone="b"))
    kube.run(on("a", cpu="2"))
    affinity = o.inter_pod("podAffinity", "stuck", o.ZONE)
    kube.create(o.deployment("stuck", 3, cpu="2", pool="wbe", affinity=affinity))

    answer = stuck.answer("Deployment", "no_matching_node", pods=3)

    assert summaries(answer)[0].endswith("add 1 node like b.")
    assert stuck.is_placed_by(answer["fixes"][0])
