"""Runs Helm on the chart."""

import json
import subprocess
import textwrap

import yaml

from lab import ROOT, programs
from lab.exporter import environment

CHART = ROOT / "helm/pending-pods-exporter"


class HelmError(Exception):
    pass


def helm(*arguments, values=None, major=3, kubeconfig="/nonexistent/kubeconfig"):
    result = subprocess.run(
        [programs.helm(major), *map(str, arguments), *(["--values=-"] if values else [])],
        input=json.dumps(values),
        capture_output=True,
        text=True,
        env=environment(HOME=str(programs.CACHE / "helm-home"), KUBECONFIG=str(kubeconfig)),
    )
    if result.returncode:
        raise HelmError(result.stdout + result.stderr)
    return result.stdout


def render(values=None, only=None, major=3):
    part = [f"--show-only=templates/{only}"] if only else []
    return helm(
        "template", "pending-pods-exporter", CHART, "-n", "pending-pods", *part, values=values, major=major
    )


def objects(values=None, **options):
    return [item for item in yaml.safe_load_all(render(values, **options)) if item]


def rules(prometheus_rule=None, **values):
    """The chart's rules as a plain Prometheus file."""
    values["prometheusRule"] = {"enabled": True, **(prometheus_rule or {})}
    spec = render(values, only="prometheusrule.yaml").partition("\nspec:\n")[2]
    return textwrap.dedent(spec).rstrip() + "\n"
