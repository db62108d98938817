"""`pending-pods-exporter dump`."""

import asyncio
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from http import HTTPStatus

from exporter.cli import logs
from exporter.cli.connection import connected
from exporter.cli.progress import progress_line
from exporter.errors import CommandError, printable
from exporter.kube.api import Api, ApiError
from exporter.kube.dump.take import Progress, Taken, take
from exporter.kube.dump.write import text_of
from exporter.kube.kinds import NAMESPACE, Kind
from exporter.kube.reader import read_object
from exporter.settings import DumpSettings


def write_dump(settings: DumpSettings) -> int:
    """Writes nothing until all is read, so that a failure leaves an empty file."""
    logs.configure("critical", "console")
    with progress_line() as show:
        taken = asyncio.run(take_dump(settings, partial(_show_progress, show)))
    for note in _notes(taken):
        print(printable(note), file=sys.stderr)
    try:
        sys.stdout.writelines(text_of(taken.lines, taken.covers, time.time()))
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # Or Python would complain again when it flushes at exit.
        raise CommandError(f"cannot write the dump: {error.strerror}") from error
    return 0


async def take_dump(settings: DumpSettings, progress: Progress) -> Taken:
    namespace = "" if settings.all_namespaces else settings.namespace
    async with connected(settings) as (api, current_namespace):
        if namespace and await _is_absent(api, namespace):
            raise CommandError(f"no namespace {namespace}")
        return await take(api, namespace, current_namespace, progress, settings.cluster_autoscaler_status)


async def _is_absent(api: Api, namespace: str) -> bool:
    """Listing in a misspelt namespace is no error, and would give a dump with no workloads."""
    with suppress(ApiError):
        return await read_object(api, NAMESPACE.reference("", namespace)) is None
    return False


def _show_progress(show: Callable[[str], None], kind: Kind, read: int) -> None:
    if read % 500 == 0:
        so_far = f": {read:,}" if read else ""
        show(f"Reading {kind.resource}{so_far}")


def _notes(taken: Taken) -> Iterator[str]:
    kinds = defaultdict(list)
    for kind, error in taken.failures.items():
        what = f"Only namespace {only[0]} is covered" if (only := taken.covers.get(kind.name)) else "Left out"
        why = f"they cannot be read ({error})"
        if error.forbidden:
            why = "you may not list them" + " in all namespaces" * bool(only)
        elif error.status == HTTPStatus.NOT_FOUND:
            why = "the cluster does not serve them"
        kinds[f"{what}, since {why}"].append(kind.resource)
    return (f"{lead}: {', '.join(names)}." for lead, names in kinds.items())
