"""This checkout against another commit, on the usual cluster. AGAINST names the commit."""

import compileall
import os
import subprocess
import sys
from functools import partial

from bench import measure as m
from bench import realistic as r
from bench.load import Load
from bench.target import Target
from lab import ROOT

ROUNDS = 61


def run():
    with r.plane() as plane:
        other = plane.folder / "other"
        other.mkdir()
        commit = os.environ.get("AGAINST") or "HEAD"
        archive = subprocess.run(
            ["git", "archive", commit, "exporter"], cwd=ROOT, check=True, stdout=subprocess.PIPE
        )
        subprocess.run(["tar", "-x", "-C", other], input=archive.stdout, check=True)
        for folder in ROOT, other:
            compileall.compile_dir(folder / "exporter", quiet=1)
        load = Load(plane)
        load.grow(nodes=1000, pending=3000)
        load.add_events()
        ours, theirs = m.rounds(
            ROUNDS,
            this_checkout=partial(_sync_cost, plane, load, ROOT),
            that_commit=partial(_sync_cost, plane, load, other),
        )
        yield Target(f"usual: peak memory / {commit}'s", m.ratios(ours, theirs, "mebibytes"), 1.03)
        yield Target(f"usual: CPU / {commit}'s", m.ratios(ours, theirs, "cpu"), 1.03)


def _sync_cost(plane, load, source):
    options = {"command": (sys.executable, "-m", "exporter"), "PYTHONPATH": str(source)}
    with m.synced(plane, load.expected, **options) as (_, cost):
        return cost
