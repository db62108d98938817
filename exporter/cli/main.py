"""The `pending-pods-exporter` command."""

import asyncio
import gc
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from exporter.cli.printing import discard_output
from exporter.errors import CommandError, UsageError, printable

if TYPE_CHECKING:
    from exporter.flags import S

PROGRAM = "pending-pods-exporter"
_SPELLINGS = {
    "pod": ["pod"],
    "namespace": ["-n", "--namespace"],
    "all_namespaces": ["-A", "--all-namespaces"],
    "selector": ["-l", "--selector"],
    "output": ["-o", "--output"],
    "filename": ["-f", "--filename"],
    "recursive": ["-R", "--recursive"],
}
_CHANGES_NOTHING = "It changes nothing, and exits with status 3 if some workload would."
_TAKES_A_VALUE = re.compile(r"-[^AR]|--(?!all-namespaces|recursive|strict|no-)[^=]+")


def main() -> int:
    arguments = sys.argv[1:]
    for name, command in (_subcommands() | {"explain": _explain}).items():
        if _take_subcommand(name, arguments):
            return _run(partial(command, arguments, f"{PROGRAM} {name}"))
    return _run(lambda: _serve(arguments))


def plugin() -> int:
    """kubectl runs `kubectl-pending` from the PATH for `kubectl pending`."""
    arguments = sys.argv[1:]
    for name, command in _subcommands().items():
        if _take_subcommand(name, arguments):
            return _run(partial(command, arguments, f"kubectl pending {name}"))
    return _run(lambda: _explain(arguments, "kubectl pending"))


def _subcommands() -> dict[str, Callable[[list[str], str], int]]:
    return {"check": _check, "what-if": _what_if, "dump": _dump}


def _run(command: Callable[[], int]) -> int:
    try:
        return command()
    except (UsageError, CommandError) as error:
        print(f"{PROGRAM}: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        discard_output()
        return 0


def _take_subcommand(name: str, arguments: list[str]) -> bool:
    """Removes the name if it is the first word that is neither a flag nor a flag's value, as with kubectl."""
    for position, (before, word) in enumerate(zip(["", *arguments], arguments, strict=False)):
        is_value = _TAKES_A_VALUE.fullmatch(before)
        if not (is_value or word.startswith("-")):
            if word == name:
                del arguments[position]
            return word == name
    return False


def _serve(arguments: list[str]) -> int:
    about = (
        f"Serves Prometheus metrics on why pods are Pending. To ask once: {PROGRAM} explain --help. "
        f"Before a change: {PROGRAM} check --help, and what-if --help. "
        f"For a bug report: {PROGRAM} dump --help"
    )
    with _gc_paused():
        from exporter import flags
        from exporter.settings import ServeSettings

        settings = flags.parse(ServeSettings, flags.parser_for(ServeSettings, PROGRAM, about), arguments)
        from exporter.cli import logs
        from exporter.server.run import serve

    logs.configure(settings.log_level, settings.log_format)
    return asyncio.run(serve(settings))


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Wraps imports. Modules are never freed, so the garbage collector need not walk through them."""
    gc.disable()
    yield
    gc.freeze()
    gc.set_threshold(20_000)  # High enough that decoding one page of a list triggers no collection.
    gc.enable()


def _parse(settings: "type[S]", arguments: list[str], program: str, about: str) -> "S":
    from exporter import flags

    return flags.parse(settings, flags.parser_for(settings, program, about, _SPELLINGS), arguments)


def _explain(arguments: list[str], program: str) -> int:
    from exporter.settings import ExplainSettings

    about = (
        "Says why pods are Pending, and how to fix it. "
        f"Before a change: {program.removesuffix(' explain')} check --help, and what-if --help. "
        f"For a bug report: {program.removesuffix(' explain')} dump --help"
    )
    settings = _parse(ExplainSettings, arguments, program, about)
    from exporter.cli.explain import explain

    return explain(settings, program)


def _check(arguments: list[str], program: str) -> int:
    from exporter.settings import CheckSettings

    about = f"Says which workloads would get stuck if these manifests were applied. {_CHANGES_NOTHING}"
    settings = _parse(CheckSettings, arguments, program, about)
    with _gc_paused():
        from exporter.cli.predict import check

    return check(settings)


def _what_if(arguments: list[str], program: str) -> int:
    from exporter.settings import WhatIfSettings

    about = f"Says which workloads would get stuck if some nodes were drained, or lost. {_CHANGES_NOTHING}"
    settings = _parse(WhatIfSettings, arguments, program, about)
    with _gc_paused():
        from exporter.cli.predict import what_if

    return what_if(settings)


def _dump(arguments: list[str], program: str) -> int:
    from exporter.settings import DumpSettings

    about = (
        "Writes to standard output what `explain --dump` reads of a cluster, for a bug report. "
        "It has names, labels, images and redacted messages, and no variables or arguments."
    )
    settings = _parse(DumpSettings, arguments, program, about)
    from exporter.cli.write_dump import write_dump

    return write_dump(settings)
