"""The page, in headless Chromium. With SCREENSHOT set, it also saves the README's picture there."""

import json
import os
import re
import signal

from playwright.sync_api import expect

from lab import objects as o
from lab import scenario
from lab.kubelet import Kubelet
from lab.processes import assert_becomes
from lab.proxy import Proxy
from lab.scenario import give_verdict
from tests.cluster.browsing import LONG, accessible_names, copy, is_readable, paste, refresh


def workloads(page):
    return set(page.locator(".list a").all_inner_texts())


def search(page, text):
    page.get_by_label("Search").fill(text)
    with page.expect_navigation():
        page.get_by_role("button", name="Filter").click()


def test_the_list_its_search_and_its_filters(plane, kube, exporter, start_exporter, page):
    scenario.populate(kube)
    assert_becomes(lambda: exporter.by(*scenario.LABELS), scenario.EXPECTED)
    shop = {"shop/cart", "shop/checkout", "shop/search", "shop/thumbnails", "shop/storefront"}
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    page.goto(exporter.url)

    assert requests == [f"{exporter.url}/"]
    assert page.locator("h1").inner_text() == "23 pending pods"
    assert page.get_by_role("alert").count() == 0
    assert "+2 more" in page.get_by_role("row", name="ml/embeddings").inner_text()
    for text in (
        "shop/checkout",
        "checkout",
        " Checkout ",
        "shop/deployment/checkout",
        "checkout-586d6b-b5fgk",
    ):
        search(page, text)
        assert workloads(page) == {"shop/checkout"}
    search(page, "nothing")
    assert "No match; 23 pods are pending elsewhere." in page.inner_text("main")
    search(page, "sho")
    assert workloads(page) == shop
    page.get_by_label("Reason", exact=True).select_option("resource")
    search(page, "s")
    assert workloads(page) == {"shop/checkout", "shop/search"}
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("sho")
    expect(page.get_by_label("Reason", exact=True)).to_have_value("")
    assert workloads(page) == shop
    page.goto(f"{exporter.url}/?namespace=Shop")
    assert workloads(page) == shop
    page.goto(f"{exporter.url}/?reason=gated")
    assert "1 pod is held on purpose" in page.inner_text("main")
    page.goto(f"{exporter.url}/?reason=cordoned")
    assert workloads(page) == {"data/indexer"}
    assert is_readable(page)
    if picture := os.environ.get("SCREENSHOT"):
        without_flags = start_exporter(kubeconfig=None, KUBECONFIG=str(plane.kubeconfig)).ready()
        assert_becomes(without_flags.fresh, 1)
        page.set_viewport_size({"width": 1120, "height": 668})
        page.goto(f"{without_flags.url}/workload/ml/deployment/embeddings")
        page.screenshot(path=picture)


def test_from_the_list_to_the_fix_and_the_workload_leaves(plane, kube, exporter, page):
    kube.create(*o.nodes("web", 2, taints=["dedicated"]), o.deployment("checkout", 2, pool="wbe"))
    assert_becomes(exporter.reasons, {"affinity": 2})
    page.goto(exporter.url)
    workload = page.context.new_page()
    workload.goto(exporter.url)

    workload.get_by_role("link", name=f"{kube.namespace}/checkout").click()

    blockers = workload.get_by_role("list", name="Blockers").get_by_role("link")
    expect(blockers).to_have_text(["affinity/no_matching_node", "taint/untolerated"])
    assert is_readable(workload)
    names = accessible_names(workload)
    assert len(set(names)) == len(names) > 1
    with Kubelet(kube):
        for step in workload.locator(".fix").first.get_by_role("listitem").all():
            paste(plane, copy(step))
        expect(workload.get_by_role("status")).to_contain_text("Recovered", timeout=LONG)
    expect(page.locator("h1")).to_have_text("0 pending pods", timeout=LONG)


def test_the_table_of_nodes_shows_what_is_free_at_either_width(kube, exporter, page):
    node = "gke-production-europe-west4-general-purpose-n2d-1a2b3c4d-x7k9.c.example-project.internal"
    kube.create(o.node(node, labels={o.HOSTNAME: "short"}))
    kube.run(o.pod("large", nodeName=node, cpu="3800m"))
    kube.create(o.pod("stuck", cpu="1"))
    assert_becomes(exporter.reasons, {"resource": 1})

    page.goto(f"{exporter.url}/workload/{kube.namespace}/barepod/stuck")

    expect(page.locator("[data-name=Free]")).to_have_text("200m")
    assert is_readable(page)


def test_a_refresh_keeps_focus_and_selection_and_says_when_it_pauses(kube, exporter, page):
    kube.create(o.node("only"), o.deployment("web", 1, pool="absent"))
    assert_becomes(exporter.reasons, {"affinity": 1})
    page.goto(exporter.url)
    link, paused = (
        page.get_by_role("link", name=f"{kube.namespace}/web"),
        page.get_by_text("Updates are paused"),
    )
    link.focus()

    kube.create(o.pod("other", cpu="9"))
    assert_becomes(exporter.reasons, {"affinity": 1, "resource": 1})
    refresh(page)
    expect(page.locator(".list a")).to_have_count(2)
    expect(link).to_be_focused()

    link.select_text()
    kube.delete("Pod", "other")
    assert_becomes(exporter.reasons, {"affinity": 1})
    refresh(page)
    expect(paused).to_be_visible()
    assert page.evaluate("getSelection().toString()") == f"{kube.namespace}/web"
    assert (page.inner_text("h1"), len(workloads(page))) == ("2 pending pods", 2)

    page.evaluate("getSelection().removeAllRanges()")
    expect(page.locator("h1")).to_have_text("1 pending pod")
    expect(paused).to_be_hidden()

    link.click()
    button = page.locator(".fix").first.get_by_role("button").first
    button.focus()
    kube.patch("Deployment", "web", {"spec": {"replicas": 2}})
    expect(page.locator("#waiting")).to_contain_text("2 pods", timeout=LONG)
    expect(button).to_be_focused()


def test_an_incident_is_one_line_and_every_workload_can_be_reached(kube, exporter, page):
    kube.create(o.node("only", labels={"nodepool": "on-demand"}))
    for space in (kube.within(f"incident-{number}") for number in range(3)):
        space.create_many([o.pod(f"app-{n}", nodeSelector={"nodepool": "spot-v2"}) for n in range(100)])
    assert_becomes(exporter.reasons, {"affinity": 300})
    fault = "300 workloads in 3 namespaces want nodepool=spot-v2, which no node has."

    for route in ("/?namespace=incident-1", "/"):
        page.goto(exporter.url + route)
        assert page.locator(".faults a").all_inner_texts() == [fault]
        assert "This looks like the platform" in page.inner_text("main")
    assert "Showing 1\N{EN DASH}50 of 300 workloads" in page.locator("#list p").first.inner_text()
    assert page.evaluate("document.documentElement.scrollHeight") < 3000
    seen = workloads(page)
    for _ in range(5):
        with page.expect_navigation():
            page.get_by_role("link", name="Next").first.click()
        seen |= workloads(page)
    assert (len(seen), page.get_by_role("link", name="Next").count()) == (300, 0)

    first, second = (json.loads(exporter.text(f"/api/v1/pending?reason=affinity&page={n}")) for n in (1, 2))
    assert (first["pods"], len(first["workloads"]), first["omitted_workloads"]) == (300, 200, 100)
    assert len(second["workloads"]) == 100
    assert exporter.status("/api/v1/pending?reason=typo") == 400


def test_the_runbook_leads_to_the_workload_and_back_with_its_names_filled_in(kube, exporter, page):
    kube.create(o.node("only", cordoned=True), o.pod("stuck"))
    assert_becomes(exporter.reasons, {"node-state": 1})

    page.goto(f"{exporter.url}/runbook#cordoned")
    page.locator("article:has(:target)").get_by_role("link").click()
    page.get_by_role("link", name=f"{kube.namespace}/stuck").click()
    page.get_by_role("link", name="node-state/cordoned").click()

    expect(page.locator(":target")).to_have_text("cordoned")
    assert is_readable(page)
    assert not re.findall(r"\$[A-Z]+", " ".join(page.locator("pre").all_inner_texts()))
    names = accessible_names(page)
    assert len(set(names)) == len(names)
    page.get_by_role("link", name="Contents").click()
    page.get_by_role("navigation", name="Contents").get_by_role("link", name="sandbox").click()
    expect(page.locator(":target")).to_have_text("sandbox")
    back = page.get_by_role("link", name=f"{kube.namespace}/stuck")
    expect(back).to_be_in_viewport()
    back.click()
    expect(page.locator("h1")).to_contain_text(f"{kube.namespace}/stuck")


def test_cluster_text_stays_text_and_secrets_stay_out(kube, exporter, page):
    markup = '<img src=x onerror="document.title=1"></pre><script>document.title=1</script>'
    container = o.container() | {"env": [{"name": "PASSWORD", "value": "hunter2"}]}
    kube.create(o.node("n", labels={"team": "hunter2"}, taints=["team=hunter2"]))
    kube.create(o.pod("mistyped", nodeSelector={"team": "x"}), o.pod("marked", schedulerName="in-house"))
    pod = kube.create(o.pod("keyed", schedulerName="in-house", containers=[container]))
    give_verdict(kube, "marked", markup)
    give_verdict(kube, "keyed", "0/1 nodes are available: 1 node(s) had untolerated taint {team: hunter2}.")
    refusal = "Failed to schedule pod, did not tolerate taint (taint=team=hunter2:NoSchedule)"
    kube.create(o.event(pod, "FailedScheduling", refusal, source="karpenter"))
    assert_becomes(
        lambda: exporter.by("reason", "autoscaler"),
        {"unknown/none": 1, "taint/cannot_help": 1, "affinity/none": 1},
    )

    routes = [f"/workload/{kube.namespace}/barepod/{name}" for name in ("mistyped", "keyed", "marked")]

    assert "hunter2" not in exporter.text("/api/v1/pending") + exporter.text("/metrics")
    for route in ("/", '/?q="><img/src=x>&reason=<img>&fault=<img>', "/workload/<img>/<img>/<img>", *routes):
        page.goto(exporter.url + route)
        assert "hunter2" not in page.content() + exporter.text(f"/api/v1{route}")
        assert page.locator("img, main script").count() == 0
    assert markup in page.inner_text("main")


def test_it_warns_before_the_first_sync_and_when_stale(plane, kube, start_exporter, page):
    kube.create(o.pod("stuck"))
    with Proxy(plane) as proxy:
        proxy.refuse(503)
        exporter = start_exporter(kubeconfig=proxy.kubeconfig)
        exporter.wait_until(lambda: exporter.status("/healthz") == 200)
        page.goto(exporter.url)
        assert "No data yet" in page.get_by_role("alert").inner_text()
        assert exporter.status("/api/v1/pending") == 503

        proxy.heal()
        exporter.ready()
        proxy.refuse(503)
        assert_becomes(exporter.fresh, 0)
        page.reload()

        warning = r"cannot read from the API server, so this data is stale.\s+It was last updated \d+s ago"
        expect(page.get_by_role("alert")).to_contain_text(re.compile(warning))
        assert workloads(page) == {f"{kube.namespace}/stuck"}
        assert json.loads(exporter.text("/api/v1/pending"))["fresh"] is False

    page.get_by_role("link", name=f"{kube.namespace}/stuck").click()
    expect(page.get_by_role("alert")).to_contain_text(re.compile(warning))
    assert "Error" not in page.inner_text("main")
    assert "may have pending pods even so" in exporter.text(f"/workload/{kube.namespace}/deployment/new")


def test_it_says_when_the_exporter_hangs_and_when_it_is_back(kube, start_exporter, page):
    exporter = start_exporter().ready()
    page.clock.install()
    page.goto(exporter.url)

    exporter.popen.send_signal(signal.SIGSTOP)
    page.clock.run_for(20_000)

    expect(page.get_by_role("alert")).to_have_text(
        re.compile(r"does not answer.+last updated 2\ds ago", re.DOTALL)
    )
    exporter.popen.send_signal(signal.SIGCONT)
    expect(page.get_by_role("alert")).to_have_count(0, timeout=LONG)


def test_left_open_it_ages_from_the_last_word_heard_and_says_when_the_exporter_is_gone(
    plane, kube, start_exporter, page
):
    with Proxy(plane) as proxy:
        exporter = start_exporter(kubeconfig=proxy.kubeconfig).ready()
        proxy.go_silent()
        page.goto(exporter.url)

        expect(page.locator("#age")).to_have_text(re.compile(r" ([89]|\d\d)s ago"), timeout=LONG)
        exporter.stop()
        expect(page.get_by_role("alert")).to_contain_text("does not answer", timeout=LONG)
