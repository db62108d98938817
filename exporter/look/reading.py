"""Reads that may fail."""

from typing import TypeVar

from exporter.values import Reference
from exporter.watch.api import ApiError
from exporter.watch.resources import Resource
from exporter.watch.store import Store

T = TypeVar("T")
Notes = list[str]


class Reading:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.gaps: Notes = []
        """What leaves a fix unchecked."""
        self.notes: Notes = []

    async def get(self, reference: Reference) -> bytes | None:
        try:
            if body := await self.store.get(reference):
                return body
            where = "in the dump" if self.store.is_saved else "there"
            self.gaps.append(f"The {reference.kind} {reference.name} is not {where}.")
        except ApiError as error:
            self.gaps.append(left_out(f"get {reference.kind.lower()}s", error))
        return None

    async def list(
        self, resource: Resource[T], namespace: str = "", *, essential: bool = True
    ) -> dict[str, T] | None:
        try:
            return await self.store.list(resource, namespace)
        except ApiError as error:
            where = " in all namespaces" if resource.namespaced and not namespace else ""
            (self.gaps if essential else self.notes).append(left_out(f"list {resource.plural}{where}", error))
            return None


def left_out(action: str, error: ApiError) -> str:
    why = f"You may not {action}" if error.forbidden else f"Could not {action} ({error})"
    return f"{why}, so this answer leaves that out."
