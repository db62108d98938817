"""The product as it is installed, away from the checkout, and the demo."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from exporter.model.causes import REASONS
from lab import ROOT, scenario
from lab.processes import Process, assert_becomes


def run(*command, **options):
    subprocess.run([str(word) for word in command], check=True, **options)


def built_wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder / "dist", cwd=ROOT)
    return next((folder / "dist").glob("*.whl"))


def git_url(folder):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    copy = shutil.copytree(
        ROOT, folder / "repository", ignore=shutil.ignore_patterns(".*", "__pycache__", "build")
    )
    for command in ("init", "add .", "-c user.name=lab -c user.email=lab@example.invalid commit -m copy"):
        run("git", *command.split(), cwd=copy, stdout=subprocess.DEVNULL)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_copy_diagnoses_the_demos_cluster(kube, start_exporter, tmp_path, source):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", "--no-compile", source(tmp_path), cwd=tmp_path)
    scenario.populate(kube)

    exporter = start_exporter(command=[tmp_path / "venv/bin/pending-pods-exporter"]).ready()

    assert_becomes(lambda: exporter.by(*scenario.LABELS), scenario.EXPECTED)


def test_the_demo_shows_every_reason_and_leaves_nothing_behind(tmp_path):
    with Process(["make", "demo"], tmp_path / "demo.log", cwd=ROOT) as demo:
        demo.wait_until(lambda: "Ctrl-C" in demo.log.read_text(), timeout=300)
        output = demo.log.read_text()
        children = psutil.Process(demo.popen.pid).children(recursive=True)
        kubeconfig = Path(re.search(r"Kubeconfig +(\S+)", output)[1])
        assert set(REASONS) <= set(re.findall(r"^\S+", output, re.MULTILINE))
        listening = {
            each.laddr.port for child in children for each in child.net_connections() if not each.raddr
        }
        printed = re.findall(r"http://127\.0\.0\.1:(\d+)", output)
        assert [int(port) in listening for port in printed] == [True] * 4

        os.killpg(demo.popen.pid, signal.SIGINT)

        assert psutil.wait_procs(children, timeout=30)[1] == []
    assert not kubeconfig.parent.exists()
    assert "Traceback" not in demo.log.read_text()
