"""The annotation that replaces --overdue-after."""

import json

from lab import objects as o
from lab.processes import assert_becomes, assert_stays

KEY = "pending-pods-exporter/overdue-after"


def annotated(item, value):
    metadata = item["spec"].get("template", item)["metadata"]
    metadata["annotations"] = {KEY: value}
    return item


def annotate_namespace(kube, value):
    kube.patch("Namespace", kube.namespace, {"metadata": {"annotations": {KEY: value}}})


def overdue(exporter):
    return lambda: exporter.by("workload", metric="pending_pods_overdue")


def test_a_pod_goes_by_its_own_annotation_and_else_by_its_namespaces(kube, exporter):
    kube.create(
        annotated(o.pod("checkout"), "2s"),
        annotated(o.pod("nightly"), "12h"),
        annotated(o.deployment("refused", 2, priorityClassName="missing"), "2s"),
        o.pod("plain"),
    )
    assert_becomes(overdue(exporter), {"checkout": 1, "refused": 2})

    annotate_namespace(kube, "1s")
    assert_becomes(overdue(exporter), {"checkout": 1, "refused": 2, "plain": 1})

    annotate_namespace(kube, None)
    kube.patch("Pod", "checkout", {"metadata": {"annotations": {KEY: "1h"}}})
    assert_becomes(overdue(exporter), {"refused": 2})


def test_a_value_that_cannot_be_read_leaves_the_default_and_a_note(kube, start_exporter):
    kube.create(annotated(o.pod("vague"), "soon"), annotated(o.pod("patient"), "1h"))
    exporter = start_exporter("--overdue-after=1s").ready()

    assert_becomes(overdue(exporter), {"vague": 1})
    answer = json.loads(exporter.text(f"/api/v1/workload/{kube.namespace}/barepod/vague"))
    assert [note for note in answer["notes"] if KEY in note] == [
        f"Its pods' annotation {KEY} is not a duration such as 90s, 15m or 1h30m, so it is ignored."
    ]


def test_a_role_is_enough_to_read_the_namespaces_annotation(kube, account, start_exporter):
    annotate_namespace(kube, "1s")
    kube.create(o.pod("plain"))
    kubeconfig = account.may_read(kind="Role").kubeconfig()

    exporter = start_exporter("--namespaced", f"--namespaces={kube.namespace}", kubeconfig=kubeconfig).ready()

    assert_becomes(overdue(exporter), {"plain": 1})


def test_roles_that_leave_out_namespaces_cost_no_freshness(kube, account, start_exporter):
    kube.create(o.pod("plain"))
    exporter = start_exporter(kubeconfig=account.may_read(without=["namespaces"]).kubeconfig()).ready()

    assert_becomes(exporter.fresh, 1)
    assert_stays(exporter.fresh, 1, seconds=2)
    assert exporter.value("pending_pods_exporter_watch_up", resource="namespaces") == 0
