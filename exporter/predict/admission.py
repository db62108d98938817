"""Sends each workload's pod to the API server as a dry run, and decides what of the reply counts."""

import asyncio
import json
import re
from collections.abc import Collection, Mapping, Sequence

from exporter.diagnosis.refusals import refusal_blocker
from exporter.kube.api import Api, ApiError
from exporter.kube.kinds import plural_of
from exporter.kube.manifests.defaults import without_defaults
from exporter.kube.manifests.dry_run import ask, ask_about_controller, pod_of
from exporter.kube.manifests.kinds import Input
from exporter.model import causes
from exporter.model.manifests import Path, at
from exporter.model.policies import Policies, Request
from exporter.model.references import WorkloadKey
from exporter.model.text import quoted
from exporter.predict import rejections
from exporter.predict.applied import Applied
from exporter.predict.source import ClusterSource
from exporter.rules.admission.refused import Refused
from exporter.rules.admission.resource_quota import NoQuota
from exporter.rules.framework.evidence import Blocker
from exporter.simulation.admission import admit, set_defaults
from exporter.simulation.snapshot import DryRun

_AT_ONCE = 4
_OF_QUOTAS = {causes.QUOTA_EXCEEDED, causes.REQUEST_UNSPECIFIED, causes.USAGE_UNKNOWN}
_OF_THE_NAMESPACE = {causes.LIMIT_RANGE, causes.POD_SECURITY, causes.INVALID}


async def dry_runs(
    workloads: Sequence[Applied], policies: Mapping[str, Policies], given: Input, source: ClusterSource
) -> dict[WorkloadKey, DryRun | str]:
    """For each workload the reply, or else why the API server was not asked."""
    source.progress("Asking the API server about each pod")
    turns, api = asyncio.Semaphore(_AT_ONCE), source.api

    async def one(workload: Applied) -> tuple[WorkloadKey, DryRun | str]:
        namespace = workload.manifest.namespace
        near = (
            each for found in given.related.values() for each in found if each.namespace in {"", namespace}
        )
        async with turns:
            await _of_the_controller(api, workload, policies[namespace])
            if api is None:
                return (
                    workload.key,
                    "a dump has no API server" if source.reader.is_dump else "dry runs are turned off",
                )
            return workload.key, await _of_its_pod(
                api, workload, policies[namespace], {(m.kind, m.name) for m in near}
            )

    wanted = (each for each in workloads if each.manifest.namespace in policies and not each.is_existing_pod)
    return dict(await asyncio.gather(*map(one, wanted)))


async def _of_the_controller(api: Api | None, workload: Applied, policies: Policies) -> None:
    """Only if a webhook or a policy is about its kind. Kueue's are modelled."""
    manifest, body = workload.manifest, workload.body
    labels, resource = tuple((at(body, "metadata", "labels") or {}).items()), plural_of(manifest.kind)
    hooks = policies.webhooks_for(
        labels, Request(manifest.group, resource, "UPDATE" if workload.live else "CREATE")
    )
    hooks = [each for each in hooks if not each.configuration.startswith("kueue")]
    is_unchanged = without_defaults(body["spec"]) == without_defaults(at(workload.live, "spec"))
    if not hooks or is_unchanged or workload.immutable or manifest.kind == "Pod":
        return
    path = (*manifest.template_path, "spec")
    stored, error = (
        await ask_about_controller(api, manifest, body, is_live=bool(workload.live)) if api else (None, None)
    )
    if error:
        blocker = refusal_blocker(error.message) or Blocker(causes.REFUSED, Refused(error.message))
        text = f"The API server would refuse the {manifest.kind} itself: {quoted(error.message)}"
        step = f"Change what that names at {manifest.place()}, or ask the owners of the webhook or policy."
        workload.held = rejections.stuck(workload, blocker.cause, text, step, blocker.detail)
    elif stored is None:
        workload.doubts += (
            f"The {each.name} was not asked about the {manifest.kind} itself." for each in hooks
        )
    elif any(each.mutates for each in hooks) and without_defaults(at(stored, *path)) != without_defaults(
        at(body, *path)
    ):
        workload.doubts.append(f"A webhook would change the template of the {manifest.kind}.")


async def _of_its_pod(
    api: Api, workload: Applied, policies: Policies, to_come: Collection[tuple[str, str]]
) -> DryRun | str:
    """Raises `CommandError` if the API server finds the pod not valid."""
    manifest, template = workload.manifest, workload.controller.template
    owner = workload.controllers[-1].reference if workload.controllers else None
    is_its_owner = owner and owner.uid and owner.kind != "Deployment"
    pod = json.loads(json.dumps(pod_of(manifest, workload.body, owner if is_its_owner else None)))
    if policies.is_changed:
        set_defaults(pod["spec"], policies)
    admitted, error, why_not = await ask(api, manifest.namespace, pod, to_come)
    if error is None:
        return why_not or DryRun(template, admitted)
    blocker = refusal_blocker(error.message) or Blocker(causes.REFUSED, Refused(error.message))
    foreseen = {each.cause for each in admit(template, policies, None).refusals}
    # A quota's use is about to change, and the model knows which edit would cure what it foresees.
    is_left_to_the_model = (
        blocker.cause in foreseen
        or (blocker.cause in _OF_QUOTAS and not _needs_a_quota(blocker, to_come))
        or (blocker.cause in _OF_THE_NAMESPACE and policies.is_changed)
    )
    if is_left_to_the_model:
        return DryRun(template, None)
    if blocker.cause is causes.INVALID:
        _blame_the_manifest(error, workload)
    return DryRun(template, None, blocker)


def _needs_a_quota(blocker: Blocker, to_come: Collection[tuple[str, str]]) -> bool:
    return isinstance(blocker.evidence, NoQuota) and all(kind != "ResourceQuota" for kind, _ in to_come)


def _blame_the_manifest(error: ApiError, workload: Applied) -> None:
    manifest = workload.manifest
    for name, why in error.fields.items():
        path = (*manifest.template_path, *_path_of(name))
        raise manifest.invalid(manifest.own_path(path, workload.body), why)


def _path_of(name: str) -> Path:
    steps = (key or word for key, word in re.findall(r"\[([^\]]*)\]|([^.\[\]]+)", name))
    return [int(step) if step.isdecimal() else step for step in steps]
