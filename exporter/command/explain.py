"""`pending-pods-exporter explain`."""

import asyncio
import json
import shutil
import sys
import time

from exporter import logs
from exporter.errors import CommandError
from exporter.explain.model import Explanation, Report
from exporter.explain.pasted import LONGEST_INPUT, explain_pasted
from exporter.explain.terminal import render
from exporter.settings import ExplainSettings


def explain(settings: ExplainSettings) -> int:
    logs.configure("critical", "console")  # Whatever goes wrong is a note in the answer.
    answer: Report | Explanation
    if settings.message is not None:
        answer = explain_pasted(_message(settings.message), settings.lifecycle_taints)
    else:
        from exporter.command.live import explain_live  # The Kubernetes client takes a second to import.

        answer = asyncio.run(explain_live(settings))
    if settings.output == "json":
        # json.dumps escapes every control character, some of which a terminal would obey.
        print(json.dumps(answer.model_dump(mode="json"), indent=2))
    else:
        # Wrapped only on a terminal, so that a pipe gets whole lines.
        print(render(answer, time.time(), width=max(60, shutil.get_terminal_size((10_000, 0)).columns)))
    return 0


def _message(argument: str) -> str:
    content = sys.stdin.buffer.read(LONGEST_INPUT + 1) if argument == "-" else argument.encode()
    if len(content) > LONGEST_INPUT:
        raise CommandError("the message is over 1 MiB: paste only the FailedScheduling event")
    return content.decode(errors="replace")
