"""Looks up the ResourceClaims of the pods that wait for a node, and the templates of those claims.

One read of a template serves all the replicas that are younger than it. Only the other pods' claims are read.
"""

from collections.abc import Iterator

from exporter.kube import kinds, queries
from exporter.kube.api import Api
from exporter.kube.reader import read_optional
from exporter.kube.watch.lookups import Lookup
from exporter.model.device_claims import is_made_from, reference_to, references_of
from exporter.model.devices import LookedUp, ResourceClaim, ResourceClaimTemplate
from exporter.model.pods import Pod
from exporter.model.references import Reference

_READ_AGAIN_AFTER, _OWN_CLAIM_AFTER = 10, 300
"""In seconds. A pod's own claim is immutable, and changes only as that pod is scheduled."""


class DeviceClaims:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.lookup: Lookup[LookedUp] = Lookup(self._read, keeps_for=_keeps_for)
        self._pods: dict[Reference, dict[str, Pod]] = {}

    def saw(self, old: Pod | None, new: Pod | None, patience: float) -> None:
        kept = set(references_of(new)) if new and new.device_claims and not new.node else set()
        if new and kept:
            self._add(new, kept, patience)
        if old and old.device_claims and not old.node:
            for reference in set(references_of(old)) - kept:
                del self._pods[reference][old.uid]
                if not self._pods[reference]:
                    del self._pods[reference]
                    self.lookup.drop(reference)

    def _add(self, pod: Pod, references: set[Reference], patience: float) -> None:
        for reference in references:
            self._pods.setdefault(reference, {})[pod.uid] = pod
        for name, template in pod.device_claims:
            claim = reference_to(ResourceClaim, pod.namespace, name)
            source = reference_to(ResourceClaimTemplate, pod.namespace, template)
            if template and source not in self.lookup.read_at:
                self.lookup.want(source, patience)
            found = self.lookup.values.get(source)
            # The scheduler gives no verdict while a claim is missing, which its template does not show.
            is_covered = template and pod.message and (found is None or is_made_from(found, pod))
            if name and not is_covered and claim not in self.lookup.read_at:
                self.lookup.want(claim, patience)

    async def _read(self, reference: Reference) -> LookedUp:
        found: LookedUp = "missing"
        is_claim = reference.kind == ResourceClaim.__name__
        try:
            if body := await read_optional(self._api, reference):
                query = queries.query(kinds.RESOURCE_CLAIM if is_claim else kinds.CLAIM_TEMPLATE)
                found = query.convert(query.decoder.model_validate_json(body)) or found
        finally:  # A template that cannot be read stands for no claim.
            for claim in () if is_claim else list(self._claims_unlike(found, reference)):
                self.lookup.want(claim)
        return found

    def _claims_unlike(self, found: LookedUp, template: Reference) -> Iterator[Reference]:
        for pod in self._pods.get(template, {}).values():
            for name, made_from in () if is_made_from(found, pod) else pod.device_claims:
                claim = reference_to(ResourceClaim, pod.namespace, name)
                if name and made_from == template.name and claim not in self.lookup.read_at:
                    yield claim


def _keeps_for(found: LookedUp | None) -> float:
    is_settled = isinstance(found, ResourceClaim) and found.owned and not found.deleting
    return _OWN_CLAIM_AFTER if is_settled else _READ_AGAIN_AFTER
