"""Asks the API server what it would make of a workload or its pod. It stores nothing."""

import json
import re
from collections.abc import Collection
from http import HTTPStatus
from typing import NamedTuple

from exporter.kube import kinds
from exporter.kube.api import Api, ApiError
from exporter.kube.decode.workloads import MemberObject
from exporter.kube.kinds import collection_path, plural_of
from exporter.model.controllers import Member
from exporter.model.manifests import Json, Manifest, at
from exporter.model.references import Reference

_NO_UID = "00000000-0000-0000-0000-000000000000"
_OWNERS = {"Deployment": ("apps/v1", "ReplicaSet"), "CronJob": ("batch/v1", "Job")}
_REFERENCES = {
    "ServiceAccount": (re.compile(r"serviceaccount \S+ not found"), ("serviceAccountName", "serviceAccount")),
    "PriorityClass": (re.compile(r"no PriorityClass with name"), ("priorityClassName",)),
    "RuntimeClass": (re.compile(r"RuntimeClass \S+ not found"), ("runtimeClassName",)),
}
_OWNER_NOT_FOUND = "workload owner not found"
"""Kueue's webhook looks up each pod's owner, which need not exist yet."""
_MAY_NOT = re.compile(r'cannot create resource "pods"')
_BY_ADMISSION = re.compile(
    r"admission webhook \S+ denied|failed calling webhook|is forbidden: (?!User )| is invalid: "
)


class Reply(NamedTuple):
    admitted: Member | None = None
    refusal: ApiError | None = None
    why_not_asked: str = ""


def pod_of(manifest: Manifest, applied: Json, owner: Reference | None) -> Json:
    """As its controller would send it. Some policies refuse a pod that has no owner, or go by the owner."""
    template, name = at(applied, *manifest.template_path), manifest.name.rstrip("-")
    metadata = {each: at(template, "metadata", each) or {} for each in ("labels", "annotations")}
    metadata["generateName"] = f"{name[:50].rstrip('.')}-"
    if manifest.kind != "Pod":
        version, kind = _OWNERS.get(manifest.kind, (manifest.api_version, manifest.kind))
        owner = owner or Reference(version, kind, manifest.namespace, name, _NO_UID)
        written = {"apiVersion": version, "kind": kind, "name": owner.name, "uid": owner.uid}
        metadata["ownerReferences"] = [written | {"controller": True}]
    claims = [at(each, "metadata", "name") for each in at(applied, "spec", "volumeClaimTemplates") or ()]
    volumes = [each for each in template["spec"].get("volumes", ()) if each["name"] not in claims]
    volumes += ({"name": each, "persistentVolumeClaim": {"claimName": f"{each}-{name}-0"}} for each in claims)
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": template["spec"] | {"volumes": volumes},
    }


async def ask(api: Api, namespace: str, pod: Json, to_come: Collection[tuple[str, str]]) -> Reply:
    """`to_come` are the kinds and names in the manifests. The pod goes without one that is yet to exist."""
    path, held_back = collection_path("v1", namespace, kinds.POD.plural), dict[str, object]()
    while True:
        spec = {name: value for name, value in pod["spec"].items() if name not in held_back}
        try:
            body = await api.dry_run(path, pod | {"spec": spec})
        except ApiError as error:
            if _OWNER_NOT_FOUND in error.message and "ownerReferences" in pod["metadata"]:
                pod = pod | {"metadata": {k: v for k, v in pod["metadata"].items() if k != "ownerReferences"}}
                continue
            if not (fields := _awaited(error, spec, to_come)):
                return _reply_to(error, namespace)
            held_back |= fields
            continue
        try:
            admitted = MemberObject.model_validate_json(body)
            admitted.written |= held_back
            return Reply(admitted.in_any_phase())
        except ValueError:
            return Reply(why_not_asked="the reply to a dry run could not be decoded")


async def ask_about_controller(
    api: Api, manifest: Manifest, applied: Json, *, is_live: bool
) -> tuple[Json | None, ApiError | None]:
    """The object as it would be stored, or its refusal. Neither, if the API server would not say."""
    path = collection_path(manifest.api_version, manifest.namespace, plural_of(manifest.kind))
    metadata = {name: value for name, value in applied["metadata"].items() if name != "resourceVersion"}
    try:
        path += f"/{manifest.name}" * is_live
        return json.loads(await api.dry_run(path, applied | {"metadata": metadata}, replaces=is_live)), None
    except ApiError as error:
        return None, _reply_to(error, manifest.namespace).refusal


def _awaited(error: ApiError, spec: Json, to_come: Collection[tuple[str, str]]) -> Json:
    for kind, (wording, names) in _REFERENCES.items():
        fields = {name: spec[name] for name in names if spec.get(name)}
        if wording.search(error.message) and any((kind, each) in to_come for each in fields.values()):
            return fields
    return {}


def _reply_to(error: ApiError, namespace: str) -> Reply:
    if error.status == HTTPStatus.UNAUTHORIZED:
        raise error
    if _BY_ADMISSION.search(error.message):
        return Reply(refusal=error)
    if error.forbidden and (_MAY_NOT.search(error.message) or "forbidden" not in error.message):
        return Reply(why_not_asked=f"you may not create pods in {namespace}, which a dry run needs")
    if error.status == HTTPStatus.NOT_FOUND and f'namespaces "{namespace}" not found' in error.message:
        return Reply(why_not_asked=f"the namespace {namespace} does not exist yet")
    return Reply(why_not_asked=f"the dry run failed ({error})")
