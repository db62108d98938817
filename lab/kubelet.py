"""Does what controllers wait for a kubelet to do: starts the bound pods, and ends the deleted ones."""

import http.client
import threading
import time
from contextlib import suppress

from lab import objects as o
from lab.client import ApiError
from lab.informer import Informer

_BACKDATE = 5


class Kubelet:
    """Tends the pods of the client's namespace, or of all with `everywhere`. `only` is a label selector.

    A pod starts `start_after` seconds after it is bound, but not while `skip(pod)` is true, and is removed
    `stop_after` seconds after it is deleted. A Job's pod succeeds after running for `finish_after` seconds,
    or never. These four may be changed while it runs. What it reports is dated `backdate` seconds ago, which
    controllers count towards minReadySeconds and a Job's back-off.
    """

    def __init__(
        self,
        kube,
        only="",
        *,
        everywhere=False,
        start_after=0,
        stop_after=0,
        finish_after=None,
        skip=None,
        backdate=_BACKDATE,
    ):
        self.start_after, self.stop_after, self.finish_after = start_after, stop_after, finish_after
        self.skip = skip or (lambda _: False)
        self._kube, self._stop, self._thread = kube, threading.Event(), threading.Thread(target=self._run)
        self._pods = Informer(
            kube,
            "Pod",
            self._note,
            everywhere=everywhere,
            fieldSelector="spec.nodeName!=",
            labelSelector=only,
        )
        self._since, self._done, self._backdate = {}, {}, backdate

    def __enter__(self):
        self._pods.__enter__()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self._pods.__exit__()

    def _note(self, pod, gone):
        uid = pod["metadata"]["uid"]
        if gone:
            self._since.pop(uid, None)
            self._done.pop(uid, None)
        elif self._since.get(uid, ("",))[0] != _stage(pod):
            self._since[uid] = _stage(pod), time.monotonic()

    def _run(self):
        while not self._stop.wait(0.02):
            for pod in self._pods.objects():
                # The pod has changed meanwhile, or the API server is down. The next turn tries again.
                with suppress(ApiError, OSError, http.client.HTTPException):
                    self._tend(pod)

    def _tend(self, pod):
        uid, name = pod["metadata"]["uid"], pod["metadata"]["name"]
        stage, since = self._since.get(uid, ("", 0))
        if stage != _stage(pod) or self._done.get(uid) == stage:
            return
        kube, waited = self._kube.at(pod["metadata"]["namespace"]), time.monotonic() - since
        if stage == "Terminating" and waited >= self.stop_after:
            _remove(kube, pod, self._backdate)
        elif stage == "Pending" and waited >= self.start_after and not self.skip(pod):
            start(kube, name, uid, self._backdate)
        elif stage == "Running" and _is_of_a_job(pod) and _is_due(self.finish_after, waited):
            finish(kube, name, uid)
        else:
            return
        self._done[uid] = stage


def start(kube, name, uid=None, backdate=_BACKDATE):
    _report(kube, name, uid, "Running", backdate, startTime=o.timestamp())  # Preemption spares the older pod.


def finish(kube, name, uid=None):
    _report(kube, name, uid, "Succeeded")


def _report(kube, name, uid, phase, backdate=_BACKDATE, kept=(), **status):
    """With a `uid`, it is refused for a later pod of the same name, such as a StatefulSet makes."""
    ready = {"type": "Ready", "status": str(phase == "Running"), "lastTransitionTime": o.timestamp(backdate)}
    status |= {"phase": phase, "conditions": [ready, *kept]}
    kube.patch("Pod", f"{name}/status", {"metadata": {"uid": uid} if uid else {}, "status": status})


def _remove(kube, pod, backdate):
    name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
    if _is_of_a_job(pod) and pod["status"]["phase"] in {"Pending", "Running"}:
        # A Job's podFailurePolicy may go by this condition.
        kept = [each for each in pod["status"].get("conditions", ()) if each["type"] == "DisruptionTarget"]
        _report(
            kube, name, uid, "Failed", backdate, kept
        )  # A Job may wait for this before it replaces the pod.
    kube.request("DELETE", kube.path("Pod", name), {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})


def _stage(pod):
    return "Terminating" if "deletionTimestamp" in pod["metadata"] else pod["status"]["phase"]


def _is_of_a_job(pod):
    return any(owner["kind"] == "Job" for owner in pod["metadata"].get("ownerReferences", ()))


def _is_due(after, waited):
    return after is not None and waited >= after
