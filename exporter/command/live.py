"""`explain` on a cluster: reads once what the server watches, and diagnoses it with the same code."""

import asyncio
import time
from http import HTTPStatus
from typing import Any

from exporter.command.answer import Answers
from exporter.decode.pods import PodObject
from exporter.errors import CommandError
from exporter.explain.model import Report, WorkloadExplanation
from exporter.explain.shortage import has_shortage, nodes_to_read, shortage, unread_note
from exporter.settings import ExplainSettings
from exporter.values import Cluster, Reference
from exporter.watch import resources
from exporter.watch.api import Api, ApiError, connect
from exporter.watch.collection import decode
from exporter.watch.credentials import Credentials
from exporter.watch.lookups import read_object
from exporter.watch.loop import State, Watch
from exporter.watch.room import read_rooms
from exporter.watch.source import Scope, Source

_TIMEOUT = 30


async def explain_live(settings: ExplainSettings) -> Report | WorkloadExplanation:
    credentials = Credentials(settings.kubeconfig, settings.context, kubeconfig_first=True)
    async with connect(credentials, _TIMEOUT) as (api, current_namespace):
        namespace = "" if settings.all_namespaces else settings.namespace or current_namespace
        try:
            return await _explain(api, namespace, settings)
        except ApiError as error:
            hint = " Log in again." if error.status == HTTPStatus.UNAUTHORIZED else ""
            raise CommandError(f"cannot read the cluster: {error}{hint}") from error


async def _explain(api: Api, namespace: str, settings: ExplainSettings) -> Report | WorkloadExplanation:
    source = Source(api, Scope(namespaces=(namespace,) if namespace else (), pod=settings.pod))
    cluster, notes = await _read_once(source)
    answers = Answers(cluster, settings.conventions, time.time())
    if namespace and answers.may_be_shared():
        notes += await _compare_with_other_namespaces(api, answers)
    if not settings.pod:
        return answers.report(fresh=not notes, notes=notes)
    if not answers.cases:
        raise CommandError(await _why_not_pending(api, namespace, settings.pod))

    [case] = answers.cases
    explanation = answers.explanation(case, notes)
    if case.pod and answers.index and has_shortage(case.diagnosis):
        candidates, tainted = nodes_to_read(case.pod, case.diagnosis, answers.index)
        try:
            rooms, behind_taints = await read_rooms(api, candidates), await read_rooms(api, tainted)
        except ApiError as error:
            rooms, behind_taints = [], []
            explanation.notes.append(_left_out("list pods in all namespaces", error))
        explanation.shortage = shortage(case.pod, case.diagnosis, answers.index, rooms, behind_taints)
        explanation.notes += unread_note(case.diagnosis, rooms)
    return explanation


async def _compare_with_other_namespaces(api: Api, answers: Answers) -> list[str]:
    """What three namespaces lack is the platform's, and the server's answer says so too."""
    try:
        answers.compare_with((await _read_once(Source(api, Scope(pod_events=False))))[0])
    except ApiError as error:
        return [_left_out("see whether other namespaces lack the same thing", error)]
    return []


async def _read_once(source: Source) -> tuple[Cluster, list[str]]:
    """The cluster, and a note for each thing that could not be read. Only pods are indispensable."""

    async def load(watch: Watch[Any]) -> ApiError | None:
        try:
            await watch.load()
        except ApiError as error:
            watch.state = State.FORBIDDEN
            return error
        return None

    errors = await asyncio.gather(*map(load, source.watches))
    notes = []
    for watch, error in zip(source.watches, errors, strict=True):
        if error and watch.collection.resource.name == resources.PODS.name:
            raise error
        if error:
            notes.append(_left_out(f"list {watch.collection.resource.plural}", error))
    cluster = await source.read()
    for lookup in source.lookups:
        notes += [_left_out(f"get {kind.lower()}s", error) for kind, error in lookup.failures.items()]
    return cluster, list(dict.fromkeys(notes))


async def _why_not_pending(api: Api, namespace: str, name: str) -> str:
    try:
        body = await read_object(api, Reference("v1", "Pod", namespace, name))
    except ApiError:
        return f"no Pending pod {name} in namespace {namespace}"
    if body is None:
        return f"no pod {name} in namespace {namespace} (`explain -A` lists every pending workload)"
    pod = decode(PodObject, body)
    state = "being deleted" if pod.metadata.deletion_timestamp else f"{pod.status.phase}, not Pending"
    return f"pod {namespace}/{name} is {state}"


def _left_out(action: str, error: ApiError) -> str:
    why = f"You may not {action}" if error.forbidden else f"Could not {action} ({error})"
    return f"{why}, so this answer leaves that out."
