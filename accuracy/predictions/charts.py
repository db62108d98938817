"""Rounds of `check` on a rendered chart: an install, an upgrade, and the same again."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from random import Random

import yaml

from accuracy.predictions.check import grade
from accuracy.predictions.cluster import Size, build, plan_cluster
from accuracy.predictions.outcome import Round
from accuracy.predictions.stage import stage
from accuracy.predictions.workload import KINDS, Manifest, pod_template

REQUESTED = {"roomy": 0.4, "busy": 0.8, "tight": 0.98}
# The API server would call the addresses that these name.
_LEFT_OUT = {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService"}


def play(path: Path, seed: int, room: str) -> Iterator[Round]:
    """On a control plane of its own, since a chart leaves objects of every kind behind."""
    items = _read(path)
    name, size = f"{path.stem}-{room}", Size(requested=(REQUESTED[room], REQUESTED[room]))
    with stage() as running:
        build(running, plan_cluster(Random(f"charts/{seed}/{name}"), 0, size))
        for namespace in {each["metadata"].get("namespace") for each in items} - {None}:
            running.plane.client.within(namespace)
        running.wait_for_admission({each["metadata"]["namespace"] for each in items if each["kind"] in KINDS})
        upgraded = list(map(_upgraded, items))
        for step, objects in {"install": items, "upgrade": upgraded, "unchanged": upgraded}.items():
            yield grade(running, f"{name}-{step}", objects, {})


def _read(path: Path) -> list[Manifest]:
    items = [
        each for each in yaml.load_all(path.read_text(), yaml.CSafeLoader) if each and _calls_nothing(each)
    ]
    for each in items:
        if each["kind"] in KINDS:
            each["metadata"].setdefault("namespace", "default")
    return items


def _calls_nothing(item: Manifest) -> bool:
    converts = item["kind"] == "CustomResourceDefinition" and "webhook" in item["spec"].get("conversion", {})
    return item["kind"] not in _LEFT_OUT and not converts


def _upgraded(item: Manifest) -> Manifest:
    if item["kind"] not in KINDS or item["kind"] == "Job":  # A Job's template is immutable.
        return item
    item = deepcopy(item)
    metadata = pod_template(item).setdefault("metadata", {})
    metadata["annotations"] = (metadata.get("annotations") or {}) | {"example.com/release": "2"}
    return item
