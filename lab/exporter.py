"""Runs the exporter as its users do, and reads what it publishes."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from lab.processes import Process, fetch, free_port

COMMAND = Path(sys.executable).with_name("pending-pods-exporter")


def environment(**variables):
    """Nothing in it can lead to a cluster other than the lab."""
    return {"PATH": os.environ["PATH"], "KUBECONFIG": "/nonexistent/kubeconfig", **variables}


def run_command(*arguments, stdin="", **variables):
    return subprocess.run(
        [COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=120,
        env=environment(**variables),
    )


class Exporter(Process):
    def __init__(self, folder, *flags, command=(COMMAND,), port=None, **variables):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(
            [*command, *flags, "--host=127.0.0.1", f"--port={self.port}"],
            folder / f"exporter-{self.port}.log",
            env=environment(**variables),
            cwd=folder,
        )

    def ready(self):
        self.wait_until(lambda: self.status("/readyz") == 200)
        return self

    def status(self, route):
        return fetch(self.url + route)[0]

    def text(self, route):
        return fetch(self.url + route)[1]

    def samples(self, name):
        lines = [line for line in self.text("/metrics").split("\n") if line.startswith(name)]
        families = text_string_to_metric_families("\n".join(lines) + "\n")
        return [sample for family in families for sample in family.samples if sample.name == name]

    def value(self, name, **labels):
        """The sum of the matching series; None without any."""
        values = [s.value for s in self.samples(name) if labels.items() <= s.labels.items()]
        return sum(values) if values else None

    def fresh(self):
        return self.value("pending_pods_exporter_fresh")

    def reasons(self):
        return {s.labels["reason"]: s.value for s in self.samples("pending_pods_by_reason") if s.value}

    def by(self, *labels, metric="pending_pods_by_workload", **only):
        """Pod counts, keyed by those labels' values joined with slashes."""
        counts = Counter()
        for sample in self.samples(metric):
            if only.items() <= sample.labels.items():
                counts["/".join(sample.labels[name] for name in labels).rstrip("/")] += sample.value
        return dict(counts)

    def diagnoses(self, **only):
        return self.by("reason", "cause", "detail", **only)

    def logs(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]
