"""The runbook's way to find one of a workload's pods."""

import shlex
import subprocess

import pytest

from exporter.server.runbook import Names

LISTED = """
train-v2-worker-0      Job          train-v2
train-worker-0         Job          train
tune-master-0          PyTorchJob   tune
web-api-5d8f7b-x2k4q   ReplicaSet   web-api-5d8f7b
web-5d8f7b-x2k4q       ReplicaSet   web-5d8f7b
alone                  <none>       <none>
"""


@pytest.mark.parametrize(
    ("kind", "name", "pod"),
    [
        ("job", "train", "train-worker-0"),
        ("pytorchjob", "tune", "tune-master-0"),
        ("deployment", "web", "web-5d8f7b-x2k4q"),
        ("barepod", "alone", "alone"),
        ("deployment", "train", ""),
    ],
)
def test_a_pod_is_found_by_its_name_or_its_owner(kind, name, pod):
    command = Names("shop", kind, name, "").filled_in("echo $POD")
    script = f"kubectl() {{ echo {shlex.quote(LISTED)}; }}; {command}"

    assert subprocess.check_output(["sh", "-c", script], text=True).strip() == pod
