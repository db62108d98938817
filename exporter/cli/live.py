"""`explain` on a cluster: reads once what the server watches, and diagnoses it with the same code."""

import time
from collections.abc import Iterable
from functools import partial
from itertools import starmap

from exporter.cli.answer import Answers
from exporter.cli.connection import connected
from exporter.errors import CommandError
from exporter.kube import kinds
from exporter.kube.api import Api, ApiError, unread_note
from exporter.kube.decode.pods import PodObject
from exporter.kube.kinds import WORKLOAD_KINDS
from exporter.kube.reader import ApiReader, read_object
from exporter.kube.responses import object_in
from exporter.kube.watch.cache import ClusterCache
from exporter.kube.watch.scope import Scope
from exporter.model.target import Target
from exporter.output.model import Report, WorkloadExplanation
from exporter.settings import ExplainSettings

_TIMEOUT = 30
_MOST_LOOKUPS, _MOST_FOR_COMPARISON = 50, 300


async def explain_live(settings: ExplainSettings) -> Report | WorkloadExplanation:
    target = settings.target
    async with connected(settings, _TIMEOUT) as (api, current_namespace):
        namespace = (
            "" if settings.all_namespaces else target.namespace or settings.namespace or current_namespace
        )
        return await _explain(api, target, namespace, settings)


async def _explain(
    api: Api, target: Target, namespace: str, settings: ExplainSettings
) -> Report | WorkloadExplanation:
    namespaces = (namespace,) if namespace else ()
    scope = Scope(
        namespaces, pod_labels=settings.workload_labels, autoscaler_status=settings.cluster_autoscaler_status
    )
    cache = ClusterCache(api, scope, lookups=api.limited(_MOST_LOOKUPS) if target.name else api)
    notes = list(dict.fromkeys(starmap(unread_note, await cache.load(partial(_may_belong, target)))))
    answers = Answers(cache.read(), settings.conventions, time.time(), notes)
    case = answers.find(target, namespace) if target.name else None
    if target.name and case is None:
        if target.may_be_a_namespace:
            return await _explain(api, Target(target.name), target.type, settings)
        why = await _why_not_pending(api, target, namespace) + answers.suggestion(target, namespace)
        raise CommandError(f"{why} (`pending-pods-exporter explain -A` lists every pending workload)")
    if namespace and answers.may_be_shared():
        answers.notes += await _compare_with_other_namespaces(api, answers)
    if case is None:
        return await answers.report(ApiReader(api), namespace, settings.labels)
    return await answers.explanation(ApiReader(api), case, target)


def _may_belong(target: Target, names: Iterable[str]) -> bool:
    """Whether an object with these names may be the target's, so that its owners are worth looking up.

    Controllers name what they create after themselves, but a CronJob's Job may have been named by hand.
    """
    return target.type == "cronjob" or any(name.lower().startswith(target.name) for name in names)


async def _compare_with_other_namespaces(api: Api, answers: Answers) -> list[str]:
    """Something that three namespaces lack is the platform's fault, as in the server's answers."""
    limited = api.limited(_MOST_FOR_COMPARISON)
    cache = ClusterCache(limited, Scope(in_detail=False), lookups=limited.limited(_MOST_LOOKUPS))
    try:
        await cache.load(keeps=lambda _: True)
        answers.compare_with(cache.read())
    except ApiError as error:
        return [unread_note("see whether other namespaces lack the same thing", error)]
    return []


async def _why_not_pending(api: Api, target: Target, namespace: str) -> str:
    name = target.name
    kind = kinds.POD if target.type in {"", "pod"} else WORKLOAD_KINDS.get(target.type)
    kind = None if target.is_volcanos else kind
    try:
        body = await read_object(api, kind.reference(namespace, name)) if kind else b""
    except ApiError:
        body = b""
    if body is None:
        return f"no {target} in namespace {namespace}"
    pod = await object_in(body, PodObject) if kind is kinds.POD and body else None
    if not isinstance(pod, PodObject):
        return f"{target} has no pending pod in namespace {namespace}"
    state = "being deleted" if pod.metadata.deletion_timestamp else f"{pod.status.phase}, not Pending"
    return f"pod {namespace}/{name} is {state}"
