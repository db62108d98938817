"""Deadlines by key, for diagnoses that change with time alone."""

import math
from typing import Generic, TypeVar

K = TypeVar("K")


class Timers(Generic[K]):
    def __init__(self) -> None:
        self._moments: dict[K, float] = {}
        self._none_before = math.inf

    def set(self, key: K, moment: float) -> None:
        """A `moment` of infinity cancels the timer."""
        if moment == math.inf:
            self._moments.pop(key, None)
        else:
            self._moments[key], self._none_before = moment, min(moment, self._none_before)

    def take_due(self, now: float) -> list[K]:
        if now <= self._none_before:
            return []
        due = [key for key, moment in self._moments.items() if moment < now]
        for key in due:
            del self._moments[key]
        self._none_before = min(self._moments.values(), default=math.inf)
        return due
