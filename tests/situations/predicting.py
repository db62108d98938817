"""Runs `check` and `what-if` in the test's own process, which spares a second of imports each time."""

import io
import json
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import yaml

from exporter.cli.main import main
from lab.client import api_version


class Result(NamedTuple):
    status: int
    output: str
    errors: str

    @property
    def answer(self):
        assert self.status in {0, 3}, self.errors
        return json.loads(self.output)

    @property
    def verdicts(self):
        return {each["workload"]: each["verdict"] for each in self.answer["workloads"]}

    @property
    def notes(self):
        return " ".join(self.answer["notes"])

    def of(self, name):
        [found] = [each for each in self.answer["workloads"] if each["workload"] == name]
        return found

    def causes(self, name):
        return [each["cause"] for each in self.of(name)["blockers"]]

    def blockers(self, name):
        return " ".join(each["text"] for each in self.of(name)["blockers"])

    def edits(self, name):
        """Those of its first fix, by field."""
        steps = self.of(name)["fixes"][0]["steps"]
        return {edit["field"]: edit["value"] for step in steps for edit in step["edits"]}


def run(*arguments, stdin=""):
    output, errors = io.StringIO(), io.StringIO()
    content = stdin if isinstance(stdin, bytes) else stdin.encode()
    with (
        patch("sys.argv", ["pending-pods-exporter", *map(str, arguments)]),
        patch("sys.stdin", io.TextIOWrapper(io.BytesIO(content))),
        # These two would outlast the test.
        patch("exporter.cli.main._gc_paused", nullcontext),
        patch("exporter.cli.logs.configure"),
        redirect_stdout(output),
        redirect_stderr(errors),
    ):
        status = main()
    return Result(status, output.getvalue(), errors.getvalue())


def as_yaml(*objects):
    complete = ({"apiVersion": api_version(each["kind"])} | each for each in objects)
    return yaml.safe_dump_all(json.loads(json.dumps(list(complete))), sort_keys=False)


def with_spec(item, **fields):
    return item | {"spec": item["spec"] | fields}


def revised(workload):
    """With another template, and nothing else changed."""
    template = workload["spec"]["template"]
    return with_spec(
        workload,
        template=template | {"metadata": template["metadata"] | {"annotations": {"release": "next"}}},
    )


def rolling(surge, unavailable):
    return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def budget(app, **spec):
    selector = {"matchLabels": {"app": app}}
    return {"kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": {"selector": selector, **spec}}
