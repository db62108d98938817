"""Asks the exporter about a stuck workload, follows a fix to the letter, and says what came of it."""

import json
import math
import re
from contextlib import suppress
from typing import NamedTuple

from accuracy.harm import by_hand
from accuracy.harm.checks import unstated_harm
from accuracy.harm.describe import cluster_in_words, waiting_in_words
from accuracy.harm.live_cluster import JOB_QUIET, QUIET, LiveCluster
from accuracy.harm.observer import uid
from accuracy.harm.workload import BATCH
from lab.fixes import add_nodes, paste
from lab.processes import fetch, wait_for

KUBECTL, ADD_NODES, MOVED, CURED, NOT_FOLLOWED = WAYS = (
    "Run with kubectl",
    "Nodes added",
    "Pods evicted as told",
    "Cured by the test",
    "Not followed",
)
# Starting takes longer than stopping, as it does on a real node, so that a dip in service shows.
_START_AFTER, _STOP_AFTER = 0.15, 0.05
_PATIENCE = {True: 12, False: 3}
"""Seconds with no change, by `checked`. A Job waits 10 s before it replaces a pod that was deleted."""
_WAITS = re.compile(r" (wait|rollout status) ")


class Attempt(NamedTuple):
    fix: dict
    hasty: bool
    ways: list
    """How each step was taken."""
    failure: str
    """Why the workload does not run. Empty if it does."""
    harm: list
    """What the fix did not state: each kind, and what happened."""
    cluster: str
    """As it was before the first step."""

    @property
    def was_followed(self):
        return NOT_FOLLOWED not in self.ways


class Judge(LiveCluster):
    def __init__(self, plane, exporter):
        super().__init__(plane)
        self._exporter = exporter

    def runs(self, workload, patience=3, quiet=QUIET):
        def runs():
            return workload.runs(self.observer) and self._is_at_rest()

        return self.observer.wait(runs, quiet=quiet, patience=patience)

    def is_stuck(self, workload):
        def stuck():
            return self._is_at_rest() and not workload.runs(self.observer) and self._is_refused(workload)

        return self.observer.wait(stuck, quiet=_quiet_for(workload), patience=2.5)

    def ask(self, workload):
        """The server's explanation, once it has seen the pods that wait. A refusal has no fixes."""
        kind, namespace, name = workload

        def has_caught_up():
            listed = json.loads(self._exporter.text(f"/api/v1/pending?namespace={namespace}"))["workloads"]
            own = [
                each for each in listed if (each["workload_type"], each["workload"]) == (kind.lower(), name)
            ]
            counted = sum(each["pods"] for each in own if each["message"] or each["reason"] == "startup")
            # A pod that has just started is still listed until the exporter's next pass.
            existing = sum(each["pods"] for each in own if each["pod"])
            waiting = len(workload.waiting(self.observer))
            return existing <= waiting and counted >= max(1, waiting)

        with suppress(TimeoutError):
            wait_for(has_caught_up, timeout=15)
        status, text = fetch(f"{self._exporter.url}/api/v1/workload/{namespace}/{kind.lower()}/{name}", 60)
        return json.loads(text) if status == 200 else {"fixes": [], "status": status, "body": text}

    def follow(self, workload, fix, *, hasty=False):
        """A `hasty` person pastes each step before any pod has started. Another lets the cluster settle."""
        history = self.observer.begin()
        cluster = cluster_in_words(self.observer, workload)
        self._kubelet.stop_after = _STOP_AFTER
        ways, failure = self._take_steps(workload, fix["steps"], hasty)
        self._kubelet.start_after = _START_AFTER
        if failure:
            self.settle()
        else:
            failure = self._see_it_through(workload, _PATIENCE[fix["checked"]])
        harm = unstated_harm(workload, fix, history())
        if workload.kind == "CronJob" and not failure:
            failure = self._next_run(workload, _PATIENCE[fix["checked"]])
        self._kubelet.start_after, self._kubelet.stop_after = 0, 0
        return Attempt(fix, hasty, ways, failure, harm, cluster)

    def _take_steps(self, workload, steps, hasty):
        """No step is taken after one that fails or cannot be followed."""
        kube, ways, failure = self.plane.client.at(workload.namespace), [], ""
        for step in steps:
            waits = _WAITS.search(step["command"] or "") or not (step["command"] or step["add_nodes"])
            self._kubelet.start_after = math.inf if hasty and not waits else _START_AFTER
            way, failure = self._take(kube, step)
            ways.append(way)
            if failure:
                break
            if not hasty and step is not steps[-1]:
                self.settle()
        return ways + [NOT_FOLLOWED] * (len(steps) - len(ways)), failure

    def _take(self, kube, step):
        if step["command"]:
            try:
                paste(self.plane, step["command"], timeout=20)
            except AssertionError as error:
                return KUBECTL, f"a command failed: {error}"
            return KUBECTL, ""
        if step["add_nodes"]:
            add_nodes(kube, **step["add_nodes"])
            return ADD_NODES, ""
        if names := by_hand.to_move(step):
            try:
                by_hand.move(kube, names)
            except by_hand.BudgetError as error:
                return MOVED, str(error)
            return MOVED, ""
        if by_hand.cure(kube, step):
            return CURED, ""
        return NOT_FOLLOWED, f"the test cannot take this step: {step['text']}"

    def _see_it_through(self, workload, patience):
        """A Job's pods finish only once all are placed, or the first would make room for the rest."""
        if not self.runs(workload, patience):
            return f"it does not run: {self._why_not(workload)}"
        if workload.kind not in BATCH:
            return ""
        self._kubelet.finish_after = 0
        finished = self.observer.wait(lambda: workload.has_finished(self.observer), patience=patience)
        self._kubelet.finish_after = None
        return "" if finished else f"its Job does not finish: {self._why_not(workload)}"

    def _next_run(self, workload, patience):
        start_run(self.plane.client.at(workload.namespace), workload.name, f"{workload.name}-next")
        return "" if self.runs(workload, patience) else f"its next run does not: {self._why_not(workload)}"

    def _why_not(self, workload):
        refusals = [event["message"] for event in self._refusals(workload)][-1:]
        return "; ".join(waiting_in_words(self.observer, workload) or refusals) or "no pod waits"

    def _is_refused(self, workload):
        return bool(workload.waiting(self.observer) or self._refusals(workload))

    def _refusals(self, workload):
        return self.plane.client.at(workload.namespace).list("Event", fieldSelector="reason=FailedCreate")


def start_run(kube, name, job):
    """As the CronJob controller does when a run is due."""
    cron_job = kube.get("CronJob", name)
    owner = {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "name": name,
        "uid": uid(cron_job),
        "controller": True,
    }
    metadata = {"name": job, "ownerReferences": [owner]}
    kube.create({"kind": "Job", "metadata": metadata, "spec": cron_job["spec"]["jobTemplate"]["spec"]})


def _quiet_for(workload):
    return JOB_QUIET if workload.kind in BATCH else QUIET
