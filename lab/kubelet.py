"""Does what controllers wait for a kubelet to do: starts the bound pods, and ends the deleted ones."""

import threading
from contextlib import suppress

from lab import objects as o
from lab.client import ApiError


class Kubelet:
    def __init__(self, kube, only=""):
        self._kube, self._only, self._stop = kube, only, threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _run(self):
        while not self._stop.wait(0.2):
            for pod in self._kube.list("Pod", fieldSelector="spec.nodeName!=", labelSelector=self._only):
                with suppress(ApiError):  # It has gone meanwhile.
                    self._tend(pod)

    def _tend(self, pod):
        name = pod["metadata"]["name"]
        if "deletionTimestamp" in pod["metadata"]:
            self._kube.delete("Pod", name)
        elif pod["status"]["phase"] == "Pending":
            start(self._kube, name)


def start(kube, name):
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": o.timestamp(5)}
    kube.set_status("Pod", name, phase="Running", conditions=[ready])
