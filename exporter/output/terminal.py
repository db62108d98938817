"""Explanations as text for a terminal."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from exporter.diagnosis.next_step import SHARED
from exporter.model.causes import MORE_NODES, REASONS
from exporter.model.text import age, count
from exporter.output.layout import MARGIN, Field, Line, as_text, fix_lines, table
from exporter.output.model import Explanation, Report, Shortage, WorkloadExplanation
from exporter.output.words import RECOVERING, cause_of

_MOST_NODES = 10


class Terminal(NamedTuple):
    now: float
    width: int
    command: str
    """The command that explains one workload, without its name."""

    def render(self, answer: Report | Explanation) -> str:
        parts = _report(answer, self) if isinstance(answer, Report) else _explanation(answer, self.now)
        return as_text(parts, self.width)


def _report(report: Report, terminal: Terminal) -> Iterator[Line]:
    yield f"{count(report.pods, 'pod')} pending. {report.summary}" if report.pods else "No pods are pending."
    if any(workload.fixes or workload.state for workload in report.workloads):
        for workload in report.workloads:
            yield from ["", *_explanation(workload, terminal.now)]
    else:
        yield from _list(report, terminal)
    for note in report.notes:
        yield Field("Note", note)


def _list(report: Report, terminal: Terminal) -> Iterator[Line]:
    for fault in report.shared_faults:
        yield Field("Shared", fault.text)
    header = ["  WORKLOAD", "PODS", "WAITING", "CAUSE", "MORE NODES", "RESPONSIBLE", "POD"]
    titles, *rows = table([header, *(_row(workload, terminal.now) for workload in report.workloads)])
    for position, reason in enumerate(dict.fromkeys(workload.reason for workload in report.workloads)):
        yield from ["", titles] if position == 0 else [""]
        yield f"{reason}: {REASONS[reason]}"
        yield from (row for row, each in zip(rows, report.workloads, strict=True) if each.reason == reason)
    if report.omitted_workloads:
        yield f"... and {count(report.omitted_workloads, 'younger workload')}. Narrow the list with -n."
    for example in report.workloads[:1]:
        arguments = shlex.join(["-n", example.namespace, f"{example.workload_type}/{example.workload}"])
        yield from ["", f"For a workload's blockers and fixes: {terminal.command} {arguments}"]


def _row(workload: WorkloadExplanation, now: float) -> list[str]:
    return [
        f"  {workload.namespace}/{workload.workload}",
        str(workload.pods),
        _waiting(workload, now),
        cause_of(workload).partition("/")[2] + (f" +{more}" if (more := len(workload.blockers) - 1) else ""),
        "scaling up" if workload.autoscaler.state == "scaling_up" else workload.more_nodes_help,
        workload.responsible,
        workload.pod or "(never created)",
    ]


def _explanation(answer: Explanation, now: float) -> Iterator[Line]:
    of_pod = answer if isinstance(answer, WorkloadExplanation) else None
    if of_pod and of_pod.state == "recovering":
        yield from _recovery(of_pod)
        return
    heading = f"{_subject(of_pod)} waited {_waiting(of_pod, now)}: " if of_pod else ""
    yield from [heading + cause_of(answer), answer.verdict, ""]
    for blocker in answer.blockers:
        yield Field(
            "Blocker", f"{cause_of(blocker)}: {blocker.text}" if len(answer.blockers) > 1 else blocker.text
        )
    if of_pod:
        yield Field("Nodes", " -> ".join(f"{step.nodes} {step.text}" for step in of_pod.funnel))
        yield from _shortage(of_pod.shortage) if of_pod.shortage else ()
    blocking = set(map(cause_of, answer.blockers))
    yield Field(
        "Also", ", ".join(name for name in map(cause_of, answer.contributing) if name not in blocking)
    )
    if answer.possible_reasons:
        others = ", ".join(answer.possible_reasons)
        yield Field("Could be", f"The message alone cannot rule out: {others}. The nodes would tell.")
    yield Field("Preemption", answer.preemption)
    if of_pod and of_pod.autoscaler.state != "none":
        yield Field("Autoscaler", f"{of_pod.autoscaler.state}: {of_pod.autoscaler.message}")
    yield Field("More nodes", MORE_NODES[answer.more_nodes_help])
    yield Field("Responsible", f"The {answer.responsible}.")
    yield Field(
        "Next step", SHARED * answer.next_step.startswith(SHARED) if answer.fixes else answer.next_step
    )
    for note in answer.notes:
        yield Field("Note", note)
    for number, fix in enumerate(answer.fixes):
        yield from fix_lines(fix, "Or" if number else "Fix")


def _recovery(answer: WorkloadExplanation) -> Iterator[Line]:
    """Without the cause, the advice and the evidence, which are about what is over."""
    yield f"{answer.workload_type} {answer.namespace}/{answer.workload} is recovering."
    yield from [RECOVERING, ""]
    yield from (Field("Waiting for", text) for text in answer.awaited)
    yield from (Field("Note", note) for note in answer.notes)


def _subject(answer: WorkloadExplanation) -> str:
    if answer.pod and answer.pods == 1:
        return f"{answer.namespace}/{answer.pod} has"
    pods = f"{count(answer.pods, 'pod')} of {answer.workload_type} {answer.namespace}/{answer.workload}"
    return f"{pods} {'has' if answer.pods == 1 else 'have'}"


def _shortage(shortage: Shortage) -> Iterator[Line]:
    yield Field("Requests", ", ".join(f"{name} {amount}" for name, amount in shortage.requests.items()))
    rows = [
        [room.node, name, allocatable, room.requested[name], room.free[name], room.used.get(name, "-")]
        for room in shortage.nodes[:_MOST_NODES]
        for name, allocatable in room.allocatable.items()
    ]
    if rows:
        for line in table([["NODE", "RESOURCE", "ALLOCATABLE", "REQUESTED", "FREE", "IN USE"], *rows]):
            yield " " * MARGIN + line
    if len(shortage.nodes) > _MOST_NODES:
        yield " " * MARGIN + f"... and {count(len(shortage.nodes) - _MOST_NODES, 'fuller node')}"
    for observation in shortage.observations:
        yield Field("Finding", observation.text)


def _waiting(workload: WorkloadExplanation, now: float) -> str:
    return age(now - workload.since.timestamp())
