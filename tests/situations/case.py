"""What a situation is: a cluster and a workload named `stuck` in, a literal answer out."""

import json
import re
import time
from pathlib import Path
from typing import NamedTuple

from exporter.command.dump import explain_saved
from exporter.settings import ExplainSettings
from exporter.watch.documents import objects_in
from exporter.watch.saved import read_saved
from lab import objects as o
from lab.processes import wait_for

DUMPS = Path(__file__).with_name("dumps")


class Situation(NamedTuple):
    name: str
    cluster: list
    """Objects to create, and steps that take the client. Pods among them run."""
    stuck: dict
    """A pod's spec, or a whole workload."""
    finding: str

    @property
    def id(self):
        return re.sub(r"\W+", "-", self.name.replace("'", "").lower())

    @property
    def dump(self):
        return DUMPS / f"{self.id}.json"

    def build(self, kube):
        for item in self.cluster:
            if callable(item):
                item(kube)
            else:
                kube.run(item) if item["kind"] == "Pod" else kube.create(item)
        claims = [c for c in kube.list("PersistentVolumeClaim") if "volumeName" in c["spec"]]
        for name in (claim["metadata"]["name"] for claim in claims):
            wait_for(lambda name=name: kube.get("PersistentVolumeClaim", name)["status"]["phase"] == "Bound")
        time.sleep(0.2)  # The scheduler learns of nodes, claims and pods through separate watches.
        kube.create(self.stuck if "kind" in self.stuck else o.pod("stuck", **self.stuck))

    def faults_in(self, report):
        found = [label(each) for each in report["workloads"] if each["workload"] == "stuck"]
        return [] if found == [self.finding] else found or ["absent"]


case = Situation


def label(finding):
    return "/".join(finding[name] for name in ("reason", "cause", "detail")).rstrip("/")


def on(node, name=None, **spec):
    return o.pod(name or f"on-{node}", nodeName=node, **spec)


def explain_dump(content, **flags):
    """The JSON of `explain --dump`, for its text or for a list of objects."""
    text = content if isinstance(content, str) else json.dumps({"kind": "List", "items": content})
    saved = read_saved(objects_in(text.encode()))
    return explain_saved(saved, ExplainSettings(**flags)).model_dump(mode="json")
