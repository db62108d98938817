"""The reasons why a simulation may differ from the cluster. A fix that has any is not `checked`."""

from collections.abc import Iterator, Mapping


class Doubts:
    """Sentences for the user, each once, in the order in which they arose."""

    def __init__(self, unread: Mapping[str, str]) -> None:
        self._unread = unread
        self._notes: dict[str, None] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._notes)

    def add(self, *notes: str) -> None:
        for note in filter(None, notes):
            self._notes[note] = None

    def add_if_unread(self, *kinds: str) -> None:
        """For an outcome that depends on these kinds, which are keys of `Policies.unread`."""
        self.add(*(self._unread.get(kind, "") for kind in kinds))
