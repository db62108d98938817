"""The runbook. It holds nothing from the cluster."""

import re
from collections.abc import Mapping

from aiohttp import web

from exporter.diagnose import causes
from exporter.publish.html import render

_VARIABLES = {"$NS": "namespace", "$POD": "pod"}


def runbook(query: Mapping[str, str], with_pages: bool) -> web.Response:
    """A workload's page passes on its names, so that the commands need no editing."""
    given = {variable: query.get(name, "") for variable, name in _VARIABLES.items()}
    names = {variable: name for variable, name in given.items() if re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name)}

    def filled_in(command: str) -> str:
        return re.sub(r"\$[A-Z]+", lambda found: names.get(found[0], found[0]), command)

    return render(
        "runbook.html",
        runbook=causes.runbook(),
        filled_in=filled_in,
        unset=[variable for variable in _VARIABLES if variable not in names],
        namespace=names.get("$NS", ""),
        with_pages=with_pages,
    )
