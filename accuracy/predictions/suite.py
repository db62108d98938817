"""Plays rounds, on some control planes at once."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product, takewhile
from pathlib import Path

from accuracy.predictions import charts, check, what_if
from accuracy.predictions.cluster import Size
from accuracy.predictions.outcome import Round
from accuracy.predictions.stage import stage

_PLAYS = {"check": check.play, "what-if": what_if.play}
Tell = Callable[[Round], None]


def run(
    command: str,
    seed: int,
    workloads: int,
    planes: int,
    tell: Tell,
    size: Size,
    only: Iterable[int] = (),
) -> list[Round]:
    """The rounds in `only`, or else as many as it takes to count that many workloads."""
    rounds: list[Round] = []
    failed = False

    def needs_more(_: int) -> bool:
        return not failed and sum(len(each.outcomes) for each in rounds) < workloads

    numbers: Iterator[int] = iter(only) if only else takewhile(needs_more, count())

    def work(_: int) -> None:
        nonlocal failed
        with stage() as running:
            for number in numbers:
                try:
                    played = _PLAYS[command](running, seed, number, size)
                except Exception as error:
                    failed = True
                    error.add_note(f"In --seed {seed} --only {number}")
                    raise
                rounds.append(played)
                tell(played)

    with ThreadPoolExecutor(planes) as pool:
        list(pool.map(work, range(planes)))
    return sorted(rounds, key=lambda each: int(each.name))


def run_charts(paths: list[Path], seed: int, planes: int, tell: Tell) -> list[Round]:
    def work(case: tuple[Path, str]) -> list[Round]:
        rounds = list(charts.play(case[0], seed, case[1]))
        for each in rounds:
            tell(each)
        return rounds

    with ThreadPoolExecutor(planes) as pool:
        return [each for rounds in pool.map(work, product(paths, charts.REQUESTED)) for each in rounds]
