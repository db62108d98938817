"""`pending-pods-exporter check` and `what-if`."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from exporter.cli import logs
from exporter.cli.connection import connected
from exporter.cli.printing import print_answer
from exporter.cli.progress import progress_line
from exporter.kube.api import Api, ApiError
from exporter.kube.decode.node_groups import status_in
from exporter.kube.reader import ApiReader, read_object
from exporter.kube.snapshot.whole import Progress
from exporter.kube.watch.node_groups import status_reference
from exporter.model.node_pools import NodeGroup
from exporter.output.cluster_flags import ClusterFlags
from exporter.output.verdicts import Verdicts
from exporter.output.verdicts_text import render
from exporter.predict.source import ClusterSource
from exporter.settings import CheckSettings, PredictSettings, WhatIfSettings

WOULD_FAIL = 3

Question = Callable[[ClusterSource], Awaitable[Verdicts]]


def check(settings: CheckSettings) -> int:
    from exporter.kube.manifests.files import read_manifests
    from exporter.kube.manifests.kinds import sorted_out
    from exporter.predict.check import check

    manifests = read_manifests(settings.filename, recursive=settings.recursive)

    def question(current_namespace: str) -> Question:
        given = sorted_out(manifests, settings.namespace or current_namespace, strict=settings.strict_fields)
        return lambda source: check(given, source if settings.server_dry_run else source._replace(api=None))

    return _answer(settings, question)


def what_if(settings: WhatIfSettings) -> int:
    from exporter.predict.what_if import what_if

    nodes, namespace = settings.drain or settings.lose, "" if settings.all_namespaces else settings.namespace
    return _answer(settings, lambda _: partial(what_if, nodes, namespace, is_drain=bool(settings.drain)))


def _answer(settings: PredictSettings, question: Callable[[str], Question]) -> int:
    """`question` is given the current namespace before anything is read, so that bad input fails early."""
    logs.configure("critical", "console")  # Whatever goes wrong is a note in the answer.
    with progress_line() as progress:
        answer = asyncio.run((_from_dump if settings.dump else _from_cluster)(settings, question, progress))
    answer = ClusterFlags.of(settings).in_verdicts(answer)
    print_answer(answer.with_every_note(), settings.output, partial(render, answer))
    return WOULD_FAIL if answer.fails(strict=settings.strict) else 0


async def _from_cluster(
    settings: PredictSettings, question: Callable[[str], Question], progress: Progress
) -> Verdicts:
    async with connected(settings) as (api, namespace):
        ask = question(namespace)
        await api.versions("")  # Every other read that fails leaves only a note.
        groups, note = await _node_groups(api, settings.cluster_autoscaler_status)
        answer = await ask(
            ClusterSource(
                ApiReader(api),
                time.time(),
                settings.conventions,
                groups,
                api,
                progress=progress,
                versions=api.versions,
            )
        )
    lacks_nodes = any(
        b.reason in {"resource", "affinity"} for each in answer.workloads for b in each.blockers
    )
    answer.notes += [note] if note and lacks_nodes else []
    return answer


async def _from_dump(
    settings: PredictSettings, question: Callable[[str], Question], progress: Progress
) -> Verdicts:
    from exporter.kube.dump import open_dump

    ask = question("default")
    progress("Reading the dump")
    dump = open_dump(settings.dump or "", status=settings.cluster_autoscaler_status)
    groups, is_redacted = dump.cluster.all(NodeGroup), dump.contents.coverage.is_stated
    answer = await ask(
        ClusterSource(dump.reader, dump.taken_at, settings.conventions, groups, None, is_redacted, progress)
    )
    if dump.reader.guesses:
        answer.notes.append(
            "Quotas, LimitRanges and webhooks that the dump leaves out are taken not to exist."
        )
    answer.notes += dump.unreadable.notes()
    return answer


async def _node_groups(api: Api, name: str) -> tuple[dict[str, NodeGroup], str]:
    """cluster-autoscaler's, or else a note."""
    try:
        body = await read_object(api, status_reference(name)) if name else None
        return {each.name: each for each in status_in(body).current(time.time())} if body else {}, ""
    except (ApiError, ValueError):
        return (
            {},
            f"The ConfigMap {name} was not read, so no node that cluster-autoscaler would add counts.",
        )
