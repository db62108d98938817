"""The runbook. Its commands are filled in with the names that an alert or a workload's page passes on."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

from aiohttp import web

from exporter.diagnosis.find_workload import pod_suffix
from exporter.model import causes
from exporter.output.cluster_flags import ClusterFlags
from exporter.server.html import render
from exporter.server.results import Results

# Anyone can write a link, and its names end up in commands for a shell. So only plain names are used.
_PLAIN = {
    "namespace": r"[a-z0-9][a-z0-9-]{0,62}",
    "workload_type": r"[a-z][a-z0-9]{0,62}",
    "workload": r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}",
    "pod": r"[a-z0-9][a-z0-9.-]{0,252}",
}


class Names(NamedTuple):
    namespace: str
    workload_type: str
    workload: str
    pod: str

    @classmethod
    def of(cls, query: Mapping[str, str], results: Results | None) -> Self:
        """`results` supplies a pod's name, which alerts lack. Pass it only if the client may see pages."""
        given = ((query.get(name, ""), pattern) for name, pattern in _PLAIN.items())
        names = cls(*(text if re.fullmatch(pattern, text) else "" for text, pattern in given))
        groups = results.workloads.get(names[:3], []) if results else []
        pending = next((group.representative.pod.name for group in groups if group.representative.pod), "")
        return names._replace(pod=names.pod or pending)

    @property
    def has_workload(self) -> bool:
        return all(self[:3])

    def explain_arguments(self) -> str:
        if not self.namespace:
            return "-A"
        name = f"{self.workload_type}/{self.workload}" if self.has_workload else self.pod
        return f"-n {self.namespace} {name}".rstrip()

    def filled_in(self, command: str) -> str:
        values = {"$NS": self.namespace, "$POD": self.pod or self._pod_lookup()}
        return re.sub(r"\$[A-Z]+", lambda found: values.get(found[0]) or found[0], command)

    def _pod_lookup(self) -> str:
        """A shell substitution that finds one of the workload's Pending pods."""
        if not self.has_workload:
            return ""
        pods = f"kubectl -n {self.namespace} get pods --field-selector status.phase=Pending"
        name, owner = self.workload.replace(".", "[.]"), ":metadata.ownerReferences[0]"
        columns = f"custom-columns=:metadata.name,{owner}.kind,{owner}.name"
        # An operator names its pods as it likes, so those are found by their owner.
        pattern = f"^{name}({pod_suffix(self.workload_type)})? | {self.workload_type} +{name} *$"
        return f"\"$({pods} -o '{columns}' | grep -m1 -iE '{pattern}' | cut -d' ' -f1)\""


def runbook(names: Names, flags: ClusterFlags, with_pages: bool) -> web.Response:
    return render(
        "runbook.html",
        runbook=causes.runbook(),
        names=names,
        flags=flags,
        explain=flags.after(f"pending-pods-exporter explain {names.explain_arguments()}"),
        with_pages=with_pages,
    )
