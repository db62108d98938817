"""A cache of the last call. The API sorts lists by name, so a workload's replicas come one after another."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


def cache_last(work: Callable[[*Arguments], Result]) -> Callable[[*Arguments], Result]:
    """Compares the arguments, which costs far less than hashing them. They must not be mutated afterwards."""
    last: tuple[tuple[*Arguments], Result] | None = None

    def cached(*arguments: *Arguments) -> Result:
        nonlocal last
        known = last  # Another thread may replace it.
        if known is None or known[0] != arguments:
            known = last = arguments, work(*arguments)
        return known[1]

    return cached
