"""What the page and `explain` say after each step of a fix, while pods are still stopping and starting."""

import json
import math
import re

import pytest
from playwright.sync_api import expect

from lab import objects as o
from lab.exporter import run_command
from lab.kubelet import Kubelet
from lab.processes import assert_becomes, wait_for
from lab.scenario import create_quota, roll_out
from tests.cluster.browsing import accessible_names, copy, is_readable, paste, refresh


def comes_to_say(page, heading):
    def said():
        refresh(page)
        return page.locator("#answer article h2").all_inner_texts()

    assert_becomes(said, [heading])


def steps(page):
    """Of the first fix that has commands."""
    return page.locator(".fix:has(pre)").first.get_by_role("listitem")


def a_misspelt_pool(kube):
    kube.create(*o.nodes("web", 2), o.deployment("stuck", 2, pool="wbe"))
    return "affinity/no_matching_node"


def a_rollout_that_needs_an_old_pods_node(kube):
    kube.create(*o.nodes("web", 3))
    roll_out(kube, o.deployment("stuck", 3, affinity=o.apart_from("stuck")))
    return "affinity/pod_anti_affinity"


def a_full_quota(kube):
    create_quota(kube, {"pods": "0"})
    kube.create(o.node("only"), o.deployment("stuck", 2))
    return "quota/exceeded"


def open_its_page(page, exporter, kube, kind, cause):
    assert_becomes(lambda: list(exporter.by("workload_type", "reason", "cause")), [f"{kind}/{cause}"])
    page.goto(f"{exporter.url}/workload/{kube.namespace}/{kind}/stuck")


@pytest.mark.parametrize("break_up", [a_misspelt_pool, a_rollout_that_needs_an_old_pods_node, a_full_quota])
def test_it_is_recovering_until_its_pods_run_and_then_recovered(plane, kube, exporter, page, break_up):
    cause = break_up(kube)
    open_its_page(page, exporter, kube, "deployment", cause)
    explain = ["explain", "--kubeconfig", plane.kubeconfig, "-n", kube.namespace]

    with Kubelet(kube, start_after=math.inf, stop_after=math.inf) as kubelet:
        for step in steps(page).all():
            paste(plane, copy(step))
        comes_to_say(page, "Recovering")
        awaited = page.get_by_role("list", name="Awaited").get_by_role("listitem").all_inner_texts()
        in_terminal = run_command(*explain, "-l", "app=stuck").stdout

        assert awaited
        assert "\nWaiting for   " in in_terminal
        assert f"deployment {kube.namespace}/stuck is recovering." in in_terminal
        for text in (page.inner_text("main"), in_terminal):
            assert not [
                words for words in (cause, "Adding nodes", "kubectl", "This looks like") if words in text
            ]
        kubelet.start_after = kubelet.stop_after = 0
        comes_to_say(page, "Recovered")

    assert cause in page.inner_text("#answer")
    assert "fix that you began" in page.inner_text("main")
    page.reload()
    assert "fix that you began" not in page.inner_text("main")


def test_a_cronjobs_steps_stay_while_it_has_no_pod_and_across_a_reload(plane, kube, exporter, page):
    kube.create(*o.nodes("web", 1), o.cron_job("stuck", pool="wbe"))
    plane.kubectl("-n", kube.namespace, "create", "job", "stuck-1", "--from=cronjob/stuck")
    open_its_page(page, exporter, kube, "cronjob", "affinity/no_matching_node")
    patch, run_again, _ = steps(page).all()
    offered = steps(page).locator("pre").all_inner_texts()

    paste(plane, copy(patch))
    kube.delete("Job", "stuck-1")
    comes_to_say(page, "No longer pending")
    expect(patch.get_by_role("button")).to_be_focused()
    expect(steps(page).locator("pre")).to_have_text(offered)

    patch.get_by_role("checkbox").check()
    page.reload()
    expect(patch.get_by_role("checkbox")).to_be_checked()
    paste(plane, copy(run_again))
    comes_to_say(page, "Recovering")
    with Kubelet(kube):
        comes_to_say(page, "Recovered")
    assert (steps(page).locator("pre").all_inner_texts(), is_readable(page)) == (offered, True)

    page.get_by_role("button", name="Dismiss").click()
    assert page.locator(".fix").count() == 0
    page.reload()
    assert page.locator(".fix").count() == 0


def test_what_is_left_of_a_begun_fix_is_not_offered_again_with_other_numbers(plane, kube, exporter, page):
    kube.create(*o.nodes("web", 1, cordoned=True), o.deployment("stuck", 1, pool="wbe"))
    open_its_page(page, exporter, kube, "deployment", "affinity/no_matching_node")
    first, second = steps(page).locator("pre").all_inner_texts()

    steps(page).first.locator("pre").select_text()
    page.keyboard.press("Control+C")
    expect(page.locator("#begun pre")).to_have_text([first, second])
    assert page.evaluate("getSelection().toString()") == first
    paste(plane, page.evaluate("navigator.clipboard.readText()"))

    blockers = page.get_by_role("list", name="Blockers").get_by_role("listitem")
    assert_becomes(lambda: refresh(page) or blockers.count(), 1)
    assert page.evaluate("getSelection().toString()") == first
    assert page.locator("#begun pre").all_inner_texts() == [first, second]
    assert second not in page.locator("#fixes pre").all_inner_texts()
    assert len(set(accessible_names(page))) == len(accessible_names(page))
    page.get_by_role("button", name="Dismiss").click()
    expect(steps(page).locator("pre")).to_have_text([second])


def test_a_job_is_copied_and_then_deleted(plane, kube, exporter, page):
    kube.create(*o.nodes("web", 1), o.job("stuck", pool="wbe"))
    open_its_page(page, exporter, kube, "job", "affinity/no_matching_node")
    create, *rest = steps(page).all()

    paste(plane, copy(create))
    wait_for(lambda: kube.list("Pod", fieldSelector="spec.nodeName!="), what="the copy's pod")
    for step in rest:
        paste(plane, copy(step))

    comes_to_say(page, "Deleted")
    page.get_by_role("list", name="Near matches").get_by_role("link").click()
    comes_to_say(page, "Recovering")


def test_each_note_stands_beside_its_own_fix(plane, kube, exporter, page):
    kube.create(o.node("only"), o.pod("stuck", schedulerName="in-house"))
    open_its_page(page, exporter, kube, "barepod", "scheduler/waiting")
    fixes = json.loads(exporter.text(f"/api/v1/workload/{kube.namespace}/barepod/stuck"))["fixes"]

    printed = run_command("explain", "--kubeconfig", plane.kubeconfig, "-n", kube.namespace, "stuck").stdout

    first, second = notes = [fix["notes"] for fix in fixes]
    assert first != second
    assert [fix.locator(".note").all_inner_texts() for fix in page.locator(".fix").all()] == notes
    assert not [note for note in (*first, *second) if note in page.inner_text("#answer")]
    paragraphs = printed.split("\n\n")[1:]
    assert [re.findall(r"^ *Note +(.+)", each, re.MULTILINE) for each in paragraphs] == [[], *notes]
