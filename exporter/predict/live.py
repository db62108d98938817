"""Merges the manifests with the live objects of the same names."""

import asyncio
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from exporter.kube import kinds, queries
from exporter.kube.api import ApiError, unread_note
from exporter.kube.decode.common import WholeObject
from exporter.kube.decode.storage import ClaimObject
from exporter.kube.dump.faults import path_to
from exporter.kube.kinds import WORKLOAD_KINDS, Kind
from exporter.kube.manifests.apply import applied
from exporter.kube.manifests.immutable import changed_immutable
from exporter.kube.manifests.kinds import Input
from exporter.kube.snapshot.reads import Reads
from exporter.model.manifests import Json, Manifest, at
from exporter.model.policies import HorizontalPodAutoscaler
from exporter.model.references import Reference
from exporter.model.storage import ClaimTemplate
from exporter.predict.applied import (
    KEDAS_PREFIX,
    Applied,
    apply,
    compare_with_live,
    controller_in,
    is_created_anew,
    key_of,
    why_not_decoded,
)
from exporter.simulation.workloads import Workloads

_LATER_THAN_ANY_POD = "9999-01-01T00:00:00Z"
"""So that no pod, even a dry run's, counts as having passed a webhook that is yet to be created."""


class Related(NamedTuple):
    """The objects that bear on the workloads, other than claims, which a simulation creates."""

    objects: dict[Kind, list[Json]]
    claims: dict[str, list[ClaimTemplate]]
    """Those that do not exist yet, by namespace."""
    changed: set[tuple[str, str]]
    """The kind and the namespace, or else the name, of each object that is new or gets another spec."""
    notes: list[str]


async def apply_related(given: Input, reads: Reads, *, is_redacted: bool) -> Related:
    found = Related({}, {}, set(), [])
    for kind, manifests in given.related.items():
        for manifest, live in zip(manifests, await _live_ones(kind, manifests, reads), strict=True):
            body = applied(manifest, live, is_whole=not is_redacted)
            if live and not is_redacted and (name := changed_immutable(manifest, live, body)):
                where = manifest.place(name.split("."))
                found.notes.append(
                    f"The {kind.name} at {where} would be refused, since {name} cannot be changed."
                )
                continue
            body["metadata"].setdefault("creationTimestamp", _LATER_THAN_ANY_POD)
            _check_decodes(kind, body, manifest)
            if kind is not kinds.CLAIM:
                found.objects.setdefault(kind, []).append(body)
            elif not live:
                claim = ClaimObject.model_validate(body).value()
                template = ClaimTemplate(manifest.name, claim.storage_class, claim.request, claim.volume)
                found.claims.setdefault(manifest.namespace, []).append(template)
            if any(at(body, *path) != at(live, *path) for path in (["spec"], ["metadata", "labels"])):
                found.changed.add((kind.name, manifest.namespace or manifest.name))
    return found


def scale_target(autoscaler: Manifest) -> tuple[str, str]:
    """Its kind and name. A ScaledObject may leave the kind out."""
    target = at(autoscaler.body, "spec", "scaleTargetRef")
    return str(at(target, "kind") or "Deployment"), str(at(target, "name"))


def autoscalers_in(given: Input) -> Iterator[tuple[str, HorizontalPodAutoscaler]]:
    """What KEDA makes of its ScaledObjects. It names each HorizontalPodAutoscaler after one."""
    for each in given.scaled_objects:
        spec = partial(at, each.body, "spec")
        least, most = (
            n if isinstance(n := spec(name), int) else 0 for name in ("minReplicaCount", "maxReplicaCount")
        )
        name = KEDAS_PREFIX + each.name
        yield (
            f"{each.namespace}/{name}",
            HorizontalPodAutoscaler(name, scale_target(each), frozenset(), least, most or None),
        )


def scaled_by(autoscalers: Mapping[Manifest, tuple[str, str]], given: Input) -> Iterator[Manifest]:
    """A manifest that changes nothing, for each workload of which only the autoscaler is among the input."""
    known = {key_of(each) for each in given.workloads}
    for autoscaler, (kind, name) in autoscalers.items():
        if (target := WORKLOAD_KINDS.get(kind.lower())) and (
            autoscaler.namespace,
            kind.lower(),
            name,
        ) not in known:
            known.add((autoscaler.namespace, kind.lower(), name))
            body = {"apiVersion": target.api_version, "kind": target.name, "metadata": {"name": name}}
            yield Manifest(autoscaler.file, body, partial(_at_its_top, autoscaler), autoscaler.namespace)


async def apply_workloads(
    manifests: Sequence[Manifest], only_scaled: Collection[Manifest], reads: Reads, *, is_redacted: bool
) -> list[Applied]:
    async def one(manifest: Manifest) -> Applied | None:
        doubts = list[str]()
        live = None if is_created_anew(manifest) else await _get(manifest.reference, reads, doubts)
        if manifest in only_scaled:
            if live is None:
                return None
            manifest.body["spec"] = live["spec"]
        found = apply(manifest, live, is_redacted=is_redacted and manifest not in only_scaled)
        found.is_only_scaled = manifest in only_scaled
        found.doubts += doubts
        found.hopes += doubts
        return found

    return list(filter(None, await asyncio.gather(*map(one, (*manifests, *only_scaled)))))


async def add_pods(workload: Applied, pods: Workloads, reads: Reads, *, is_redacted: bool) -> None:
    manifest, (namespace, _, name) = workload.manifest, workload.key
    members, children = pods.members.get(workload.key, []), list[Json]()
    if manifest.kind == "Pod":
        members = [each for each in pods.in_namespace[namespace] if each.name == name]
    if workload.live is None or manifest.kind == "CronJob":
        if members and not is_created_anew(manifest) and not workload.doubts:
            workload.doubts.append(f"It has pods, and its live {manifest.kind} was not read.")
            workload.hopes += workload.doubts
        return
    workload.members = members
    for child in sorted({each.owner[1] for each in members if each.owner and manifest.kind == "Deployment"}):
        reference = WORKLOAD_KINDS["replicaset"].reference(namespace, child)
        if body := await _get(reference, reads, workload.doubts):
            children.append(body)
            workload.controllers.append(
                controller_in(body, manifest)._replace(
                    reference=reference._replace(uid=body["metadata"].get("uid", ""))
                )
            )
        else:
            workload.doubts.append(f"Its ReplicaSet {child} was not read.")
            workload.hopes += workload.doubts
    compare_with_live(workload, children, is_redacted=is_redacted)


async def _get(reference: Reference, reads: Reads, doubts: list[str]) -> Json | None:
    try:
        body = await reads.shared.get(reference)
    except ApiError as error:
        doubts.append(unread_note(f"get the live {reference.kind} {reference.name}", error))
        return None
    return dict(json.loads(body), kind=reference.kind) if body else None


async def _live_ones(kind: Kind, manifests: Sequence[Manifest], reads: Reads) -> list[Json | None]:
    """By listing, since that is all that reading the cluster needs to be allowed."""
    names = {each.name for each in manifests}
    query = queries.query(
        kind, WholeObject, convert=lambda each: each.value() if each.metadata.name in names else None
    )
    live: dict[str, Json] = {}
    for namespace in {each.namespace for each in manifests}:
        live |= await Reads(reads.shared).list(query, namespace) or {}
    return [live.get(f"{each.namespace}/{each.name}".removeprefix("/")) for each in manifests]


def _check_decodes(kind: Kind, body: Json, manifest: Manifest) -> None:
    query = queries.query(kind)

    def decode(written: bytes) -> object:
        return query.convert(query.decoder.model_validate_json(written))

    try:
        decode(written := json.dumps(body).encode())
    except ValueError as error:
        raise manifest.invalid(path_to(error, decode, written), why_not_decoded(error)) from error


def _at_its_top(manifest: Manifest, _: object) -> int:
    return manifest.line_of(())
