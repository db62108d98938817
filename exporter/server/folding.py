"""Keeps a metric's series within a limit, by summing the least important under coarser labels."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count
from typing import TypeVar

OTHER = "(other)"

T = TypeVar("T", bound=Hashable)


def fold(names: Sequence[T], limit: int, folds: Sequence[Callable[[T], T]]) -> tuple[list[T], int]:
    """What each of `names` is counted under, and how many were folded.

    The last names are folded first, by the first of `folds` that fits. Folded series count towards the limit.
    """
    for coarser in folds:
        kept, folded, distinct = len(names), list[T](), set[T]()
        while kept and kept + len(distinct) > limit and (len(distinct) <= limit or coarser is folds[-1]):
            kept -= 1
            folded.append(coarser(names[kept]))
            distinct.add(folded[-1])
        if kept + len(distinct) <= limit:
            break
    return [*names[:kept], *reversed(folded)], len(folded)


def turns() -> Callable[[str], int]:
    """Counts the calls for each namespace. As a sort key it interleaves namespaces, so that one with
    thousands of series gets only its own folded."""
    taken: dict[str, Iterator[int]] = defaultdict(count)
    return lambda namespace: next(taken[namespace])
