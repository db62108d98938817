"""`pending-pods-exporter explain`."""

import asyncio
import os
import shlex
import sys
import time

from exporter.cli import logs
from exporter.cli.pasted import LONGEST_INPUT, explain_pasted
from exporter.cli.printing import print_answer
from exporter.errors import CommandError
from exporter.kube.decode.text import as_text
from exporter.output.cluster_flags import ClusterFlags
from exporter.output.model import Explanation, Report
from exporter.output.terminal import Terminal
from exporter.settings import ExplainSettings


def explain(settings: ExplainSettings, program: str) -> int:
    logs.configure("critical", "console")  # Whatever goes wrong is a note in the answer.
    flags = ClusterFlags.of(settings)
    try:
        answer, now = _answer(settings)
    except CommandError as error:
        raise CommandError(flags.in_text(str(error))) from error
    answer = flags.in_answer(answer)
    command = flags.after(program) + (f" --dump {shlex.quote(settings.dump)}" if settings.dump else "")
    print_answer(answer, settings.output, lambda width: Terminal(now, width, command).render(answer))
    return 0


def _answer(settings: ExplainSettings) -> tuple[Report | Explanation, float]:
    """The answer and its time. Imports are late, because the Kubernetes client's takes a second."""
    if settings.message is not None:
        return explain_pasted(_message(settings.message), settings.lifecycle_taints), time.time()
    if settings.dump is not None:
        from exporter.cli.dump import explain_from_dump
        from exporter.kube.dump import open_dump

        loaded = open_dump(settings.dump, settings.workload_labels, settings.cluster_autoscaler_status)
        return asyncio.run(explain_from_dump(loaded, settings)), loaded.taken_at
    from exporter.cli.live import explain_live

    return asyncio.run(explain_live(settings)), time.time()


def _message(argument: str) -> str:
    content = sys.stdin.buffer.read(LONGEST_INPUT + 1) if argument == "-" else os.fsencode(argument)
    if len(content) > LONGEST_INPUT:
        raise CommandError("the message is over 1 MiB: paste only the event, or use --dump")
    return as_text(content)
