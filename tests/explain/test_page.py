"""The page, in headless Chromium. With SCREENSHOT set, it also saves the README's picture there."""

import json
import os

import pytest
from playwright.sync_api import sync_playwright

from lab import objects as o
from lab import programs, scenario
from lab.processes import assert_becomes
from lab.proxy import Proxy
from lab.scenario import give_verdict

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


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
    return {text.split()[0] for text in page.locator("article h2").all_inner_texts()}


def test_it_shows_the_stuck_workloads_and_filters_them(kube, exporter, page):
    scenario.populate(kube)
    assert_becomes(lambda: exporter.by(*scenario.LABELS), scenario.EXPECTED)
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    page.goto(exporter.url)

    assert requests == [f"{exporter.url}/"]
    assert page.locator("h1").inner_text() == "21 pending pods"
    assert page.get_by_role("alert").count() == 0
    checkout = page.locator("article", has_text="shop/checkout")
    funnel = ["12 nodes", "3 match the selector", "3 tolerated", "3 in service", "0 with 500m CPU free"]
    assert checkout.locator("ol li").all_inner_texts() == funnel
    assert "(web-0, web-1, web-2) do not have 500m CPU" in checkout.locator(".blockers li").inner_text()
    assert "Add nodes in pool web" in checkout.inner_text()
    assert (
        "The PriorityClass nightly does not exist" in page.locator("article", has_text="exports").inner_text()
    )

    page.get_by_label("Namespace").fill(" Shop")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**/?namespace=*")
    assert workloads(page) == {"shop/checkout", "shop/search", "shop/thumbnails", "shop/storefront"}
    if picture := os.environ.get("SCREENSHOT"):
        page.screenshot(path=picture)
    page.get_by_role("link", name="4 resource").click()
    page.wait_for_url("**reason=resource")
    assert workloads(page) == {"shop/checkout", "shop/search"}
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("link", name="resource/too_large").click()
    assert page.locator(":target").inner_text() == "too_large"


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

    page.goto(exporter.url)

    assert markup in page.locator("article", has_text="marked").inner_text()
    assert "hunter2" not in page.content() + exporter.text("/api/v1/pending") + exporter.text("/metrics")
    assert page.locator("img, script").count() == 0
    page.goto(f'{exporter.url}/?namespace="><img src=x>')
    assert page.locator("img, script").count() == 0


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


def test_output_is_bounded_and_the_counts_are_whole(kube, exporter, page):
    kube.create_many([o.pod(f"stuck-{number}", schedulerName="nobody") for number in range(230)])
    assert_becomes(exporter.reasons, {"scheduler": 230})

    page.goto(exporter.url)

    assert page.locator("article").count() == 200
    assert "And 30 more workloads" in page.inner_text("main")
    report = json.loads(exporter.text("/api/v1/pending?reason=scheduler"))
    assert (report["pods"], len(report["workloads"]), report["omitted_workloads"]) == (230, 200, 30)
    assert exporter.status("/api/v1/pending?reason=typo") == 400


def test_a_flag_turns_both_routes_off(start_exporter):
    exporter = start_exporter("--no-page").ready()

    assert [exporter.status(route) for route in ("/", "/api/v1/pending", "/metrics")] == [404, 404, 200]
