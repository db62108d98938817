"""Lists every kind in the table for a dump. Each object is cut down as its page arrives."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from exporter.kube import kinds, queries
from exporter.kube.api import Api, ApiError
from exporter.kube.decode.common import WholeObject
from exporter.kube.dump.node_groups import as_item
from exporter.kube.dump.record import WHOLE_CLUSTER
from exporter.kube.dump.selection import IN_ORDER, Selection
from exporter.kube.dump.write import line_of
from exporter.kube.kinds import Kind
from exporter.kube.list_watch import ListWatch
from exporter.kube.reader import read_object
from exporter.kube.watch.node_groups import status_reference

Progress = Callable[[Kind, int], None]
"""Is told how many objects of a kind have been read so far."""


@dataclass
class Taken:
    lines: list[str] = field(default_factory=list)
    covers: dict[str, list[str]] = field(default_factory=dict)
    failures: dict[Kind, ApiError] = field(default_factory=dict)
    """Why a kind is not covered, or only in one namespace."""


async def take(api: Api, namespace: str, fallback: str, progress: Progress, status: str) -> Taken:
    """`namespace` limits the workloads. A kind that is forbidden cluster-wide is tried in `fallback`."""
    taken, selection = Taken(), Selection(namespace)
    for kind in IN_ORDER:
        for place in _places(kind, namespace, fallback):
            try:
                taken.lines += await _lines(api, kind, place, selection, progress)
            except ApiError as error:
                if not _can_do_without(kind, error):
                    raise
                taken.failures[kind] = error
            else:
                taken.covers[kind.name] = [place or WHOLE_CLUSTER]
                break
    with suppress(ApiError, ValueError):  # Few may read it, and the answers do without it.
        if status and (body := await read_object(api, config_map := status_reference(status))):
            taken.lines.append(line_of(as_item(config_map, body)))
    return taken


def _places(kind: Kind, namespace: str, fallback: str) -> list[str]:
    """The namespaces in which to list, until one works. An empty name is the whole cluster."""
    if not kind.namespaced:
        return [""]
    # Every namespace's pods take room on a node, and their claims count against its volume limit.
    is_shared = kind.all_namespaces or kind in (kinds.POD, kinds.CLAIM)
    return ["", namespace or fallback] if is_shared or not namespace else [namespace]


def _can_do_without(kind: Kind, error: ApiError) -> bool:
    """Every cluster serves the core group. An optional kind's server may be down, as metrics-server's is."""
    is_not_served = error.status == HTTPStatus.NOT_FOUND and bool(kind.group)
    return error.forbidden or is_not_served or (kind.optional and error.status != HTTPStatus.UNAUTHORIZED)


async def _lines(api: Api, kind: Kind, namespace: str, selection: Selection, progress: Progress) -> list[str]:
    lines, read = list[str](), 0
    list_watch = ListWatch(api, queries.query(kind, WholeObject), namespace)

    def keep(_: str, written: dict[str, Any]) -> None:
        nonlocal read
        progress(kind, read := read + 1)
        if item := selection.item(kind, written):
            lines.append(line_of(item | {"apiVersion": list_watch.api_version}))

    progress(kind, 0)
    await list_watch.scan(keep)
    return lines
