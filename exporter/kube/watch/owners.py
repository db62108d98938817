"""Looks up what pods refer to: their top-level workload, its revisions, and their ResourceClaims."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable

from exporter.kube.api import Api
from exporter.kube.decode.controllers import ControllerObject
from exporter.kube.kinds import POD_CREATORS
from exporter.kube.reader import read_object
from exporter.kube.watch.device_claims import DeviceClaims
from exporter.kube.watch.lookups import Lookup
from exporter.model.events import ControllerStatus
from exporter.model.pods import Pod
from exporter.model.references import Reference, Workload

_OWNER_IS_READ = {"deployment", "replicaset", "job"}
"""A pod's owner is read for its revision, or because it may have an owner of its own."""
_MOST_PODS_START_WITHIN = 2


async def read_controller(api: Api, reference: Reference) -> ControllerStatus | None:
    """`None` if the controller is gone, even if another has taken its name."""
    body = await read_object(api, reference)
    found = ControllerObject.model_validate_json(body) if body else None
    return found.value() if found and reference.uid in {"", found.metadata.uid} else None


class Owners:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.parents = Lookup(self._parent)
        # A rollback gives an old ReplicaSet a new number.
        self.revisions = Lookup(self._revision, keeps_for=lambda _: 15)
        self._device_claims = DeviceClaims(api)
        self.device_claims = self._device_claims.lookup
        self._pods_of: Counter[Reference] = Counter()
        self._replica_sets: dict[tuple[str, str], set[Reference]] = defaultdict(set)

    def saw(self, old: Pod | None, new: Pod | None) -> None:
        self._device_claims.saw(old, new, _patience(new) if new and new.device_claims else 0)
        if new:  # Add before removing, so that a reference in both versions is never dropped.
            for reference in _references(new):
                pods = self._pods_of[reference] = self._pods_of[reference] + 1
                if pods == 1:
                    self._want(reference, new)
        if old:
            for reference in _references(old):
                self._pods_of[reference] -= 1
                if not self._pods_of[reference]:
                    del self._pods_of[reference]
                    self._drop(reference, old)

    def _want(self, reference: Reference, pod: Pod) -> None:
        patience = _patience(pod)
        if pod.workload.type == "deployment":
            siblings = self._replica_sets[pod.namespace, _stem(reference)]
            siblings.add(reference)
            for each in siblings if len(siblings) == 2 else [reference] if len(siblings) > 2 else ():
                self.revisions.want(each, patience)
        else:
            self.parents.want(reference, patience)

    def _drop(self, reference: Reference, pod: Pod) -> None:
        for lookup in self.parents, self.revisions:
            lookup.drop(reference)
        if siblings := self._replica_sets.get(deployment := (pod.namespace, _stem(reference))):
            siblings.discard(reference)
            if len(siblings) == 1:
                self.revisions.drop(*siblings)
            elif not siblings:
                del self._replica_sets[deployment]

    async def _parent(self, owner: Reference) -> Workload | None:
        return found.workload if (found := await read_controller(self._api, owner)) else None

    async def _revision(self, owner: Reference) -> int | None:
        return found.revision if (found := await read_controller(self._api, owner)) else None


def _references(pod: Pod) -> Iterable[Reference]:
    is_known = pod.owner and pod.owner[:2] in POD_CREATORS
    if pod.owner and is_known and pod.workload.type in _OWNER_IS_READ:
        yield pod.owner


def _patience(pod: Pod) -> float:
    return min(pod.created - time.time(), 0) + _MOST_PODS_START_WITHIN


def _stem(replica_set: Reference) -> str:
    return replica_set.name.rpartition("-")[0]
