"""`explain` on a cluster: reads once what the server watches, and diagnoses it with the same code."""

import asyncio
import time
from http import HTTPStatus
from typing import Any

from exporter.diagnose.census import Case, Group, Labels, add_case, cases
from exporter.diagnose.node_index import NodeIndex
from exporter.diagnose.pods import Diagnostician
from exporter.errors import CommandError
from exporter.explain.model import Report, WorkloadExplanation
from exporter.explain.report import MESSAGE_ONLY, explain_case, report
from exporter.explain.shortage import SHORTAGES, nodes_to_read, shortage
from exporter.settings import ExplainSettings
from exporter.values import Cluster, Pod, Reference
from exporter.watch import resources
from exporter.watch.api import Api, ApiError, connect
from exporter.watch.collection import decode
from exporter.watch.credentials import Credentials
from exporter.watch.decode.pods import PodObject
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
    diagnostician, now = Diagnostician(settings.conventions), time.time()
    groups: dict[Labels, Group] = {}
    for case in cases(diagnostician, cluster, now):
        add_case(groups, case)
    index = diagnostician.index

    if not settings.pod:
        whole = report(groups.values(), cluster, index, as_of=now, fresh=not notes)
        whole.notes += notes
        return whole
    if not groups:
        raise CommandError(await _why_not_pending(api, namespace, settings.pod))
    [group] = groups.values()
    explanation = explain_case(group.oldest, 1, cluster, index)
    explanation.notes += notes if index else [MESSAGE_ONLY, *notes]
    if index and group.oldest.pod and group.oldest.diagnosis.finding.cause in SHORTAGES:
        await _add_shortage(explanation, api, group.oldest, group.oldest.pod, index)
    return explanation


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


async def _add_shortage(
    explanation: WorkloadExplanation, api: Api, case: Case, pod: Pod, index: NodeIndex
) -> None:
    candidates, tainted = nodes_to_read(pod, case.diagnosis, index)
    try:
        rooms = await read_rooms(api, candidates + tainted)
    except ApiError as error:
        rooms = []
        explanation.notes.append(_left_out("list pods in all namespaces", error))
    explanation.shortage = shortage(
        pod, case.diagnosis, index, rooms[: len(candidates)], rooms[len(candidates) :]
    )
    if rooms and len(candidates) < (total := case.diagnosis.candidates.bit_count()):
        explanation.notes.append(f"Only the {len(candidates)} largest of {total} candidate nodes were read.")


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
