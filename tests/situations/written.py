"""Objects as the API server would hold them, for what programs that the lab lacks would write."""

import json
from pathlib import Path

from lab import objects as o
from tests.situations.case import explain_dump

RECORDINGS = {
    recording["name"]: recording
    for recording in map(
        json.loads, Path(__file__).with_name("kubelet-recordings.jsonl").read_text().splitlines()
    )
}
"""Pods and events that a real kubelet 1.34.3 wrote. Their causes and words to name are model-labelled."""


def pending(name="stuck", *, namespace="shop", verdict=None, status=None, **spec):
    pod = o.pod(name, **spec) | {"apiVersion": "v1"}
    pod["metadata"] |= {
        "namespace": namespace,
        "uid": f"{namespace}-{name}",
        "creationTimestamp": o.timestamp(3600),
    }
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": verdict}
    return pod | {
        "status": {"phase": "Pending", "conditions": [refusal] if verdict else [], **(status or {})}
    }


def events_about(pod, *said, source="kubelet"):
    """Each is a reason, a message, and how many seconds ago."""
    events = [o.event(pod, reason, text, source=source, seconds_ago=ago) for reason, text, ago in said]
    for number, event in enumerate(events):
        event["metadata"] = {"name": f"event-{number}", "namespace": pod["metadata"]["namespace"]}
    return events


def only_answer(objects, **flags):
    [answer] = explain_dump(objects, **flags)["workloads"]
    return answer
