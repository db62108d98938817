"""Watches the whole cluster, and keeps every change."""

import threading
import time
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from lab.informer import Informer

KINDS = (
    *("Pod", "Node", "Namespace", "PersistentVolumeClaim", "PodDisruptionBudget", "HorizontalPodAutoscaler"),
    *("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "PriorityClass"),
)


class Change(NamedTuple):
    item: dict
    gone: bool


class History(NamedTuple):
    """By kind: the objects at one moment, and the changes since, in the API server's order."""

    start: dict
    changes: dict

    def states(self, kind):
        """All of the kind's objects, at the start and after each change."""
        state = {uid(item): item for item in self.start[kind]}
        yield list(state.values())
        for item, gone in self.changes[kind]:
            state[uid(item)] = item
            if gone:
                del state[uid(item)]
            yield list(state.values())

    def versions(self, kind):
        return [*self.start[kind], *(change.item for change in self.changes[kind])]

    def deleted(self, kind):
        """Each object whose deletion began after the start, as it was just then."""
        seen = {uid(item) for item in self.start[kind] if is_deleted(item)}
        for item, gone in self.changes[kind]:
            if (gone or is_deleted(item)) and uid(item) not in seen:
                seen.add(uid(item))
                yield item


class Observer(ExitStack):
    def __init__(self, kube):
        super().__init__()
        self._lock, self._changed_at = threading.Lock(), time.monotonic()
        self._objects, self._changes = {kind: {} for kind in KINDS}, {kind: [] for kind in KINDS}
        self._informers = [Informer(kube, kind, partial(self._note, kind), everywhere=True) for kind in KINDS]

    def __enter__(self):
        for informer in self._informers:
            self.enter_context(informer)
        return self

    def objects(self, kind, namespace=None):
        with self._lock:
            found = list(self._objects[kind].values())
        return [item for item in found if namespace in {None, item["metadata"].get("namespace")}]

    def begin(self):
        """A function that gives the history from now until it is called."""
        with self._lock:
            start = {kind: list(objects.values()) for kind, objects in self._objects.items()}
            changes = self._changes = {kind: [] for kind in KINDS}
        relists = self._relists()

        def history():
            assert self._relists() == relists, "a watch broke, so harm may have gone unseen"
            with self._lock:
                return History(start, {kind: list(each) for kind, each in changes.items()})

        return history

    def wait(self, condition, *, quiet=0.0, patience=10.0, timeout=90):
        """Whether it came to hold, with `quiet` seconds of no change, before `patience` seconds of none."""
        began = time.monotonic()
        while (now := time.monotonic()) < began + timeout:
            idle = now - max(began, self._changed_at)
            if idle >= quiet and condition():
                return True
            if idle >= patience:
                break
            time.sleep(0.03)
        return False

    def _relists(self):
        return sum(informer.relists for informer in self._informers)

    def _note(self, kind, item, gone):
        item["kind"] = kind  # A list's items have none.
        with self._lock:
            self._objects[kind][uid(item)] = item
            if gone:
                del self._objects[kind][uid(item)]
            self._changes[kind].append(Change(item, gone))
            self._changed_at = time.monotonic()


def uid(item):
    return item["metadata"]["uid"]


def name_of(item):
    return item["metadata"]["name"]


def full_name(item):
    return f"{item['metadata']['namespace']}/{name_of(item)}"


def is_deleted(item):
    return "deletionTimestamp" in item["metadata"]


def condition(item, kind):
    """Its status: "True", "False", or None without it."""
    return next(
        (each["status"] for each in item["status"].get("conditions", ()) if each["type"] == kind), None
    )


def owner_uid(item, kind=None):
    owners = item["metadata"].get("ownerReferences", ())
    return next((each["uid"] for each in owners if kind in {None, each["kind"]}), None)
