"""The answer of `check` or `what-if` for a terminal: the verdict, a line for each workload, then details."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from exporter.kube.api import UNREAD
from exporter.model.text import count, listed
from exporter.output.layout import Field, Line, as_text, fix_lines, table
from exporter.output.verdicts import Verdict, Verdicts, WorkloadVerdict
from exporter.output.words import cause_of

_WORST_FIRST = get_args(Verdict)
_WOULD = {
    "lost": "would lose pods",
    "stuck": "would be stuck",
    "unknown": "cannot be foreseen",
    "scales_up": "would get new nodes",
    "fits": "would fit",
}


def render(answer: Verdicts, width: int) -> str:
    return as_text(_lines(answer), width)


def _lines(answer: Verdicts) -> Iterator[Line]:
    workloads = sorted(answer.workloads, key=lambda each: _WORST_FIRST.index(each.verdict))
    yield _headline(workloads)
    if workloads:
        header = ["VERDICT", "NAMESPACE", "WORKLOAD", "PODS", "UNPLACED", "WHY"]
        yield from ["", *table([header, *map(_row, workloads)])]
    unread = dict.fromkeys(note for each in workloads for note in each.notes if note.endswith(UNREAD))
    if notes := [*answer.notes, *unread]:
        yield ""
        yield from (Field("Note", note) for note in notes)
    shown: dict[str, str] = {}
    for workload in (each for each in workloads if each.blockers or set(each.notes) - set(unread)):
        yield from ["", f"{workload.name}: {workload.verdict}"]
        yield from (Field("Blocker", each.text) for each in workload.blockers)
        yield from (Field("Note", note) for note in workload.notes if note not in unread)
        for number, fix in enumerate(workload.fixes):
            title, first = "Or" if number else "Fix", shown.setdefault(fix.model_dump_json(), workload.name)
            yield from fix_lines(fix, title) if first == workload.name else [Field(title, f"As for {first}.")]


def _headline(workloads: list[WorkloadVerdict]) -> str:
    if not workloads:
        return "fits: no workload is affected."
    verdicts = Counter(each.verdict for each in workloads)
    worst, whole = workloads[0].verdict, count(len(workloads), "workload")
    if len(verdicts) == 1:
        return f"{worst}: {whole} {_WOULD[worst]}."
    return f"{worst}: of {whole}, {listed(f'{n:,} {_WOULD[verdict]}' for verdict, n in verdicts.items())}."


def _row(each: WorkloadVerdict) -> list[str]:
    why = [cause_of(blocker) for blocker in each.blockers[:1]]
    why += [f"preempts {count(len(each.preempts), 'pod')}"] if each.preempts else []
    name = f"{each.workload_type}/{each.workload}"
    return [each.verdict, each.namespace, name, str(each.pods), str(each.unplaced), ", ".join(why)]
