"""What a command predicted, beside what then happened."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from accuracy.harm.describe import waiting_in_words
from accuracy.predictions.apply import kubectl
from accuracy.predictions.stage import Stage
from accuracy.predictions.workload import Manifest, Workload
from lab.exporter import environment

FITS, STUCK, LOST, UNKNOWN, NO_ANSWER = "fits", "stuck", "lost", "unknown", "no answer"
_ROOT = Path(__file__).parents[2]
_SAVED_KINDS = (
    "nodes,namespaces,pods,deployments,replicasets,statefulsets,daemonsets,controllerrevisions,jobs,cronjobs,"
    "persistentvolumeclaims,persistentvolumes,storageclasses,csinodes,csidrivers,priorityclasses,"
    "runtimeclasses,resourcequotas,limitranges,serviceaccounts,poddisruptionbudgets,horizontalpodautoscalers"
)


class Outcome(NamedTuple):
    workload: Workload
    traits: list[str]
    answer: Manifest
    """The workload's entry in the command's JSON."""
    real: str
    evidence: list[str]

    @property
    def predicted(self) -> str:
        return self.answer["verdict"]

    @property
    def agrees(self) -> bool:
        return self.predicted == self.real

    @property
    def is_false_fits(self) -> bool:
        return self.predicted in {FITS, "scales_up"} and self.real != FITS

    @property
    def is_false_stuck(self) -> bool:
        return self.predicted in {STUCK, LOST} and self.real == FITS


class Round(NamedTuple):
    name: str
    question: str
    outcomes: list[Outcome]
    files: dict[str, str]
    """What it takes to ask again."""


class Prediction(NamedTuple):
    output: str
    failure: str

    def answers(self) -> dict[tuple[str, str, str], Manifest]:
        listed = [] if self.failure else json.loads(self.output)["workloads"]
        return {(each["namespace"], each["workload_type"], each["workload"]): each for each in listed}

    def about(self, workload: Workload, if_left_out: str) -> Manifest:
        verdict = NO_ANSWER if self.failure else if_left_out
        return self.answers().get(
            workload.key, {"verdict": verdict, "notes": [self.failure or "It is left out."]}
        )


def predict(stage: Stage, *arguments: str) -> Prediction:
    command = [
        sys.executable,
        "-m",
        "exporter",
        *arguments,
        "-o",
        "json",
        f"--kubeconfig={stage.plane.kubeconfig}",
    ]
    variables = environment(HOME=str(stage.plane.folder))
    result = subprocess.run(command, capture_output=True, text=True, cwd=_ROOT, env=variables, timeout=300)
    failure = (
        "" if result.returncode in {0, 3} else f"Exit status {result.returncode}: {result.stderr[-1500:]}"
    )
    return Prediction(result.stdout, failure)


def dump(stage: Stage) -> str:
    return kubectl(stage, "get", _SAVED_KINDS, "-A", "-o", "json")


def evidence(stage: Stage, workload: Workload) -> list[str]:
    pods = workload.own(stage.observer, "Pod")
    nodes = sorted(pod["spec"]["nodeName"] for pod in pods if pod["status"]["phase"] == "Running")
    lines = [f"running on: {', '.join(nodes) or 'no node'}", *waiting_in_words(stage.observer, workload)[:3]]
    return lines if workload.runs(stage.observer) else lines + stage.refusals(workload)[-1:]
