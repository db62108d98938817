"""The `pending-pods-exporter` command."""

import asyncio
import sys

from exporter import flags
from exporter.errors import CommandError, printable
from exporter.settings import ServeSettings

PROGRAM = "pending-pods-exporter"


def main() -> int:
    try:
        return _serve(sys.argv[1:])
    except (flags.UsageError, CommandError) as error:
        print(f"{PROGRAM}: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, flags.UsageError) else 1
    except KeyboardInterrupt:
        return 130


def _serve(arguments: list[str]) -> int:
    parser = flags.parser_for(ServeSettings, PROGRAM, "Serves Prometheus metrics on why pods are Pending.")
    settings = flags.parse(ServeSettings, parser, arguments)
    from exporter.serve import serve  # The Kubernetes client takes a second to import.

    return asyncio.run(serve(settings))
