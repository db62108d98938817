"""What a situation is: a cluster and a workload named `stuck` in, a literal answer out."""

import asyncio
import json
import re
import time
from pathlib import Path
from typing import NamedTuple

from exporter.cli.dump import explain_from_dump
from exporter.kube.dump import open_dump, parse_dump
from exporter.settings import ExplainSettings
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
    advice: str
    """`more_nodes_help/responsible`."""
    also: tuple = ()
    """The other blockers, in order."""
    says: tuple = ()
    never: tuple = ()
    """Words that the blockers and the next step must have, and must not."""
    then: tuple = ()
    """Steps once the workload exists."""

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
        for step in self.then:
            step(kube)

    def faults_in(self, report):
        """What is wrong with a report's answer."""
        answers = [each for each in report["workloads"] if each["workload"] == "stuck"]
        if len(answers) != 1:
            return [f"not one answer: {list(map(label, answers))}"]
        [answer] = answers
        words = words_of(answer)
        found = (label(answer), *blockers_of(answer), advice_of(answer))
        faults = [] if found == (self.finding, self.finding, *self.also, self.advice) else [found[1:]]
        faults += [f"lacks {each!r}" for each in self.says if each not in words]
        faults += [f"has {each!r}" for each in self.never if each in words]
        return [*faults, words] if faults else []


case = Situation


def label(finding):
    return "/".join(finding[name] for name in ("reason", "cause", "detail")).rstrip("/")


def blockers_of(answer):
    return [label(blocker) for blocker in answer["blockers"]]


def advice_of(answer):
    return f"{answer['more_nodes_help']}/{answer['responsible']}"


def words_of(answer):
    return " ".join([*(blocker["text"] for blocker in answer["blockers"]), answer["next_step"]])


def on(node, name=None, **spec):
    return o.pod(name or f"on-{node}", nodeName=node, **spec)


def stuck_pods(kube, count=1):
    """Waits for them, and for the scheduler's verdict on each."""

    def judged():
        pods = [pod for pod in kube.pending_pods() if pod["status"].get("conditions")]
        return len(pods) >= count and pods

    return wait_for(judged)


def told(reason, message, source="karpenter", seconds_ago=0):
    """A step: an event about the pod, from a program that the lab does not have."""

    def tell(kube):
        stuck_pods(kube)
        kube.create(
            o.event(kube.get("Pod", "stuck"), reason, message, source=source, seconds_ago=seconds_ago)
        )

    return tell


def as_dump(content, settings):
    """From a path, from a dump's text or bytes, or from a list of objects."""
    if isinstance(content, Path):
        return open_dump(str(content), settings.workload_labels, settings.cluster_autoscaler_status)
    text = content if isinstance(content, str | bytes) else json.dumps({"kind": "List", "items": content})
    return parse_dump(text.encode() if isinstance(text, str) else text, settings.workload_labels)


def explain_dump(content, **flags):
    """The JSON of `explain --dump`."""
    settings = ExplainSettings(**flags)
    dump = as_dump(content, settings)
    return asyncio.run(explain_from_dump(dump, settings)).model_dump(mode="json")
