"""The page, in headless Chromium. With SCREENSHOT set, it also saves the README's picture there."""

import json
import os
import re
import shlex

import pytest
from playwright.sync_api import expect, sync_playwright

from lab import objects as o
from lab import programs, scenario
from lab.kubelet import Kubelet
from lab.processes import assert_becomes
from lab.proxy import Proxy
from lab.scenario import give_verdict

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LONG = 40_000


@pytest.fixture(scope="module")
def browser():
    program, variables = programs.chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET, env={**os.environ, **variables})


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1120, "height": 860}) as opened:
        yield opened


def workloads(page):
    return set(page.locator(".list a").all_inner_texts())


def search(page, text):
    page.get_by_label("Search").fill(text)
    with page.expect_navigation():
        page.get_by_role("button", name="Filter").click()


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_list_its_search_and_its_filters(kube, exporter, page):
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
    assert fits_a_phone(page)
    if picture := os.environ.get("SCREENSHOT"):
        page.set_viewport_size({"width": 1120, "height": 700})
        page.goto(f"{exporter.url}/workload/ml/deployment/embeddings")
        page.screenshot(path=picture)


def test_from_the_list_to_the_fix_and_the_workload_leaves(plane, kube, exporter, browser, page):
    kube.create(*o.nodes("web", 2, taints=["dedicated"]), o.deployment("checkout", 2, pool="wbe"))
    assert_becomes(exporter.reasons, {"affinity": 2})
    page.goto(exporter.url)

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        workload = context.new_page()
        workload.goto(exporter.url)
        workload.get_by_role("link", name=f"{kube.namespace}/checkout").click()
        blockers = workload.get_by_role("list", name="Blockers").get_by_role("link")
        expect(blockers).to_have_text(["affinity/no_matching_node", "taint/untolerated"])
        assert fits_a_phone(workload)
        copied = []
        for button in workload.locator(".fix").first.get_by_role("button").all():
            button.click()
            copied.append(workload.evaluate("navigator.clipboard.readText()"))
        with Kubelet(kube):
            assert [plane.kubectl(*shlex.split(command)[1:]).returncode for command in copied] == [0, 0]
            expect(workload.get_by_role("status")).to_contain_text(
                "None of its pods is pending", timeout=LONG
            )

    expect(page.locator("h1")).to_have_text("0 pending pods", timeout=LONG)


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
    assert fits_a_phone(page)
    assert not re.findall(r"\$[A-Z]+", " ".join(page.locator("pre").all_inner_texts()))
    assert len({box.bounding_box()["height"] for box in page.locator("pre").all()}) == 1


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

        assert "stale" in page.get_by_role("alert").inner_text()
        assert workloads(page) == {f"{kube.namespace}/stuck"}
        assert json.loads(exporter.text("/api/v1/pending"))["fresh"] is False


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
