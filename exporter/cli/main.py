"""The `pending-pods-exporter` command."""

import asyncio
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from exporter.errors import CommandError, UsageError, printable

PROGRAM = "pending-pods-exporter"
_EXPLAIN_SPELLINGS = {
    "pod": ["pod"],
    "namespace": ["-n", "--namespace"],
    "all_namespaces": ["-A", "--all-namespaces"],
    "selector": ["-l", "--selector"],
    "output": ["-o", "--output"],
}


def main() -> int:
    arguments = sys.argv[1:]
    if _take_subcommand(arguments):
        return _run(lambda: _explain(arguments, f"{PROGRAM} explain"))
    return _run(lambda: _serve(arguments))


def plugin() -> int:
    """kubectl runs `kubectl-pending` from the PATH for `kubectl pending`."""
    return _run(lambda: _explain(sys.argv[1:], "kubectl pending"))


def _run(command: Callable[[], int]) -> int:
    try:
        return command()
    except (UsageError, CommandError) as error:
        print(f"{PROGRAM}: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _take_subcommand(arguments: list[str]) -> bool:
    """Removes `explain`, which may follow flags as it does with kubectl, unless it is a flag's value."""
    for position, (before, word) in enumerate(zip(["", *arguments], arguments, strict=False)):
        is_value = before.startswith("-") and "=" not in before and before not in {"-A", "--all-namespaces"}
        if word == "explain" and not is_value:
            del arguments[position]
            return True
    return False


def _serve(arguments: list[str]) -> int:
    about = f"Serves Prometheus metrics on why pods are Pending. To ask once: {PROGRAM} explain --help"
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


def _explain(arguments: list[str], program: str) -> int:
    from exporter import flags
    from exporter.settings import ExplainSettings

    about = "Says why pods are Pending, and how to fix it."
    parser = flags.parser_for(ExplainSettings, program, about, _EXPLAIN_SPELLINGS)
    settings = flags.parse(ExplainSettings, parser, arguments)
    from exporter.cli.explain import explain

    return explain(settings, program)
