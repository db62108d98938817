"""How a recovering workload is shown."""

import asyncio

import pytest

from exporter.cli.dump import explain_from_dump
from exporter.kube.dump import read_dump
from exporter.output.terminal import Terminal
from exporter.server.html import render
from exporter.settings import ExplainSettings
from lab import objects as o
from tests.situations.written import pending

HINT = "kubectl -n shop annotate replicaset web-586d6bd45b pending-pods-exporter/retry=1 --overwrite"


@pytest.fixture
def answer():
    """It keeps its blockers and advice, as one does for which the autoscaler is adding a node."""
    dump = read_dump([o.node("only") | {"apiVersion": "v1"}, pending(cpu="9", verdict="Insufficient cpu.")])
    stuck = asyncio.run(explain_from_dump(dump, ExplainSettings(pod="stuck")))
    assert stuck.blockers
    return stuck.model_copy(
        update={"state": "recovering", "notes": [], "awaited": [f"It may. `{HINT}` hastens <it> `"]}
    )


def test_the_terminal_shows_only_what_is_awaited_and_keeps_a_hint_whole(answer):
    assert Terminal(0, 60, "ppe").render(answer).splitlines() == [
        "barepod shop/stuck is recovering.",
        "Its pods are on their way, and nothing more needs to change.",
        "",
        "Waiting for   It may.",
        f"              `{HINT}`",
        "              hastens <it> `",
    ]


def test_so_does_the_page(answer):
    state = {"fresh": True, "as_of": 0, "now": 0}

    page = render("workload.html", key=("shop", "barepod", "stuck"), answer=answer, explain="", **state).text

    assert f"<li>It may. <code>{HINT}</code> hastens &lt;it&gt; `</li>" in page
    over = [answer.verdict, answer.cause, answer.fixes[0].summary, "Adding nodes"]
    assert not [text for text in over if text in page]
