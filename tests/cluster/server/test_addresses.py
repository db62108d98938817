"""Where a name leads, and what is said of a workload that has no pending pod."""

import html
import json
import re
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from lab import objects as o
from lab.kubelet import Kubelet
from lab.processes import assert_becomes, wait_for
from lab.scenario import create_quota
from tests.cluster.browsing import paste


def leads_to(exporter, address):
    with build_opener(ProxyHandler({})).open(f"{exporter.url}/workload/{address}", timeout=30) as reply:
        return reply.url.removeprefix(f"{exporter.url}/workload/")


def absence(exporter, address):
    assert exporter.status(f"/workload/{address}") == exporter.status(f"/api/v1/workload/{address}") == 404
    return json.loads(exporter.text(f"/api/v1/workload/{address}"))


def near(answer):
    return ["{namespace}/{workload_type}/{workload}".format(**each) for each in answer["near_matches"]]


def test_any_name_of_a_pending_workload_leads_to_its_page(plane, kube, exporter):
    space, refusing = kube.namespace, kube.within(f"{kube.namespace}-refusing")
    create_quota(refusing, {"pods": "0"})
    kube.create(o.node("only"), o.deployment("cart", 2, cpu="3"), o.pod("alone", cpu="9"))
    for client in (kube, refusing):
        client.create(o.cron_job("nightly", cpu="9"))
        plane.kubectl("-n", client.namespace, "create", "job", "by-hand", "--from=cronjob/nightly")
    with Kubelet(kube):
        counts = {
            f"{space}/cart": 1,
            f"{space}/alone": 1,
            f"{space}/nightly": 1,
            f"{space}-refusing/nightly": 1,
        }
        assert_becomes(lambda: exporter.by("namespace", "workload"), counts)
        wait_for(lambda: kube.list("Pod", fieldSelector="status.phase=Running"))
    pods = [pod["metadata"] for pod in kube.list("Pod", labelSelector="app=cart")]
    names = {
        f"{space}/deployment/cart": [
            *(
                "deploy/cart",
                "Deployments.apps/CART",
                "deployment/cart/",
                "cart",
                "cart/",
                "statefulset/cart",
            ),
            *(f"pod/{pod['name']}" for pod in pods),
            f"rs/{pods[0]['ownerReferences'][0]['name']}",
        ],
        f"{space}/barepod/alone": ["pod/alone", "po/alone", "alone"],
        f"{space}/cronjob/nightly": ["cj/nightly", "job/by-hand", "job/nightly", "jobs/nightly-29000000"],
        f"{space}-refusing/cronjob/nightly": ["job/by-hand"],
    }

    for page, spellings in names.items():
        addresses = [f"{page.partition('/')[0]}/{name}" for name in spellings]
        assert [leads_to(exporter, address) for address in addresses] == [page] * len(addresses)
        answers = [json.loads(exporter.text(f"/api/v1/workload/{address}")) for address in addresses]
        assert {"{namespace}/{workload_type}/{workload}".format(**each) for each in answers} == {page}


def test_a_name_that_is_mistyped_shared_or_out_of_sight(kube, start_exporter):
    space = kube.namespace
    kube.create(o.deployment("checkout", 1), o.deployment("db", 1), o.stateful_set("db", 1))
    exporter = start_exporter(f"--namespaces={space},other").ready()
    assert_becomes(exporter.reasons, {"node-state": 3})
    addresses = [
        f"{space}/deploy/chekout",
        "other/deploy/checkout",
        f"{space}/db",
        f"{space}/job/x",
        "far/ds/x",
    ]

    answers = [absence(exporter, address) for address in addresses]

    assert [(answer["state"], near(answer)) for answer in answers] == [
        ("unknown", [f"{space}/deployment/checkout"]),
        ("unknown", [f"{space}/deployment/checkout"]),
        ("ambiguous", [f"{space}/deployment/db", f"{space}/statefulset/db"]),
        ("unknown", []),
        ("not_watched", []),
    ]
    assert f'href="../../workload/{space}/statefulset/db"' in exporter.text(f"/workload/{space}/db")


def test_it_says_what_became_of_a_workload_that_was_pending(kube, account, start_exporter):
    kube.create(o.node("only", cordoned=True), o.pod("bare"), o.pod("bare-gone"), o.job("late"))
    kube.create(*(o.deployment(name, 1) for name in ("repaired", "gone", "scaled")))
    exporter = start_exporter().ready()
    unprivileged = start_exporter(kubeconfig=account.may_read(without=["deployments"]).kubeconfig()).ready()
    for each in (exporter, unprivileged):
        assert_becomes(each.diagnoses, {"node-state/cordoned": 6})
    [pod] = kube.list("Pod", labelSelector="app=repaired")

    kube.delete("Deployment", "gone")
    kube.delete("Pod", "bare-gone")
    kube.patch("Deployment", "scaled", {"spec": {"replicas": 0}})
    kube.patch("Job", "late", {"spec": {"activeDeadlineSeconds": 1}})
    assert_becomes(exporter.reasons, {"node-state": 2})
    with Kubelet(kube):
        kube.patch("Node", "only", {"spec": {"unschedulable": False}})
        wait_for(lambda: kube.get("Deployment", "repaired")["status"].get("readyReplicas"))
        wait_for(lambda: not exporter.reasons() and not unprivileged.reasons())

    expected = {
        "deploy/repaired": ("recovered", "None of its pods is pending. It has 1 of 1 replica ready."),
        f"pod/{pod['metadata']['name']}": (
            "recovered",
            "None of its pods is pending. It has 1 of 1 replica ready.",
        ),
        "pod/bare": ("recovered", "None of its pods is pending."),
        "deploy/gone": ("deleted", "It has been deleted."),
        "pod/bare-gone": ("deleted", "It has been deleted."),
        "deploy/scaled": ("ended", "None of its pods is pending any more. It is scaled to zero."),
        "job/late": ("ended", "None of its pods is pending any more. It has failed."),
    }
    answers = {name: absence(exporter, f"{kube.namespace}/{name}") for name in expected}
    assert {name: (answer["state"], answer["error"]) for name, answer in answers.items()} == expected
    assert {answer["last_wait"]["findings"][0]["cause"] for answer in answers.values()} == {"cordoned"}
    text = exporter.text(f"/workload/{kube.namespace}/deployment/repaired")
    assert re.search(r"Recovered.+node-state/cordoned.+\d\d:\d\d:\d\d UTC, \d+s ago", text, re.DOTALL)
    assert absence(unprivileged, f"{kube.namespace}/deploy/gone")["state"] == "ended"


def commands(page, cause):
    article = page.partition(f'<h3 id="{cause}">')[2].partition("</article>")[0]
    return [html.unescape(command) for command in re.findall(r"<pre>(.*?)</pre>", article)]


def test_from_an_alerts_link_the_runbooks_commands_run_as_they_are(plane, kube, exporter, start_exporter):
    kube.create(o.node("only"), o.deployment("web", 1, pool="wbe"), o.deployment("web-api", 1, pool="other"))
    kube.create(o.deployment("refused", 1, priorityClassName="absent"))
    assert_becomes(exporter.reasons, {"affinity": 2, "admission": 1})
    without_pages = start_exporter("--no-page").ready()
    [pod] = kube.list("Pod", labelSelector="app=web")

    def runbook(server, workload):
        names = {"namespace": kube.namespace, "workload_type": "deployment", "workload": workload}
        return server.text(f"/runbook?{urlencode(names)}")

    for server in (exporter, without_pages):
        page = runbook(server, "web")
        assert (pod["metadata"]["name"] in page) == (server is exporter)
        assert json.loads(paste(plane, commands(page, "no_matching_node")[0])) == {o.POOL: "wbe"}
        assert pod["metadata"]["name"] in paste(plane, commands(page, "sandbox")[1])
    page = runbook(exporter, "refused")
    assert not re.search(r"\$(POD|NS)", page)
    assert "no PriorityClass with name absent" in paste(plane, commands(page, "priority_class_missing")[0])
    assert "priority_class_missing" in paste(plane, html.unescape(re.search("<pre>(.*?)</pre>", page)[1]))


def test_the_runbook_takes_only_plain_names_from_its_link(exporter):
    for name in ("namespace", "workload_type", "workload", "pod"):
        for text in ("x;odd", "$(odd)", "x\nodd", "-odd", "x odd", "x'odd", "../odd"):
            names = {"namespace": "shop", "workload_type": "job", "workload": "web", name: text}
            assert not re.search(r"\bodd\b", exporter.text(f"/runbook?{urlencode(names)}"))
