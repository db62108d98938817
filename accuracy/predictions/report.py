"""The figures, and each disagreement with what it takes to see it again."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from accuracy.harm.report import Share
from accuracy.predictions.outcome import FITS, LOST, NO_ANSWER, STUCK, UNKNOWN, Outcome, Round


class Score(NamedTuple):
    share: Share
    most: float

    @property
    def is_met(self) -> bool:
        return self.share.ratio <= self.most


def outcomes_in(rounds: list[Round]) -> list[Outcome]:
    return [outcome for each in rounds for outcome in each.outcomes]


def scores(command: str, outcomes: list[Outcome]) -> dict[str, Score]:
    return {
        "False `fits`": Score(
            Share.of(each.is_false_fits for each in outcomes), 0.01 if command == "what-if" else 0
        ),
        "False `stuck`": Score(Share.of(each.is_false_stuck for each in outcomes), 0.02),
        "`unknown`": Score(Share.of(each.predicted == UNKNOWN for each in outcomes), 0.1),
        "No answer": Score(Share.of(each.predicted == NO_ANSWER for each in outcomes), 0),
    }


def tables(command: str, rounds: list[Round]) -> Iterator[str]:
    outcomes = outcomes_in(rounds)
    counts = Counter((each.predicted, each.real) for each in outcomes)
    truths = (FITS, STUCK, LOST) if command == "what-if" else (FITS, STUCK)
    yield f"{len(outcomes)} workloads in {len(rounds)} rounds.\n"
    yield f"| Predicted | {' | '.join(f'Really `{each}`' for each in truths)} |"
    yield "|---" * (len(truths) + 1) + "|"
    for predicted in dict.fromkeys([*truths, UNKNOWN, *(each.predicted for each in outcomes)]):
        yield f"| `{predicted}` | {' | '.join(str(counts[predicted, real]) for real in truths)} |"
    yield "\n| | Workloads | Target | |\n|---|---|---|---|"
    for name, score in scores(command, outcomes).items():
        target = f"At most {score.most:.0%}" if score.most else "None"
        yield f"| {name} | {score.share} | {target} | {'Met' if score.is_met else 'Missed'} |"


def details(played: Round, everything: bool = False) -> Iterator[str]:
    for each in played.outcomes:
        if everything or not each.agrees:
            verdicts = f"predicted {each.predicted}, really {each.real}"
            yield f"Round {played.name}, {played.question}: {'/'.join(each.workload.key)}: {verdicts}"
            yield from [f"    traits: {', '.join(each.traits)}"] * bool(each.traits)
            yield from (f"    note: {note}" for note in each.answer.get("notes", ()))
            yield from (f"    blocker: {blocker['text']}" for blocker in each.answer.get("blockers", ()))
            yield from (f"    real: {line}" for line in each.evidence)


def save(played: Round, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (
        played.files | {"outcome.txt": "\n".join(details(played, everything=True)) + "\n"}
    ).items():
        (folder / name).write_text(text)
