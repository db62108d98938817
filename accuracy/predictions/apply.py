"""`kubectl apply`, and the files that it takes."""

from typing import Any

import yaml

from accuracy.predictions.stage import Stage
from accuracy.predictions.workload import KINDS, Manifest
from lab.client import api_version


def as_yaml(items: list[Manifest]) -> str:
    whole = [
        each if "apiVersion" in each else _pruned({"apiVersion": api_version(each["kind"]), **each})
        for each in items
    ]
    return yaml.dump_all(whole, Dumper=yaml.CSafeDumper)


def apply(stage: Stage, items: list[Manifest]) -> list[str]:
    """What the API server forbade. Workloads go last, or their pods would race the quotas beside them."""
    last = [each for each in items if each["kind"] in {*KINDS, "HorizontalPodAutoscaler"}]
    refusals = _apply(stage, [each for each in items if each not in last])
    stage.wait_for_admission({each["metadata"]["namespace"] for each in last})
    return refusals + _apply(stage, last)


def kubectl(stage: Stage, *arguments: str) -> str:
    result = stage.plane.kubectl(*arguments)
    if result.returncode:
        raise RuntimeError(f"kubectl {' '.join(arguments)}: {result.stderr}")
    return result.stdout


def _apply(stage: Stage, items: list[Manifest]) -> list[str]:
    if not items:
        return []
    path = stage.plane.folder / "applied.yaml"
    path.write_text(as_yaml(items))
    result = stage.plane.kubectl("apply", "-f", str(path))
    errors = [line for line in result.stderr.splitlines() if not line.startswith("Warning")]
    # A LimitRange's default can make a bare pod invalid.
    if result.returncode and not all(
        "(Forbidden)" in line or "limit of" in line or "Pod " in line for line in errors
    ):
        raise RuntimeError(f"kubectl apply: {result.stderr}")
    return errors


def _pruned(value: Any) -> Any:
    """The lab's builders leave nulls and empty lists, which a person would not write."""
    if isinstance(value, dict):
        return {key: _pruned(each) for key, each in value.items() if each is not None and each != []}
    return [_pruned(each) for each in value] if isinstance(value, list | tuple) else value
