"""The objects that `check` is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from exporter.errors import CommandError
from exporter.model.references import Reference

Path = Sequence[str | int]
Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Manifest:
    file: str
    body: Json
    line_of: Callable[[Path], int]
    """The line of a field or, if it is not there, of the nearest one around it."""
    namespace: str = ""
    """Its own or the command's. Empty for a kind that has none."""

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def api_version(self) -> str:
        return str(self.body["apiVersion"])

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def name(self) -> str:
        return str(at(self.body, "metadata", "name") or at(self.body, "metadata", "generateName") or "")

    @property
    def reference(self) -> Reference:
        return Reference(self.api_version, self.kind, self.namespace, self.name)

    @property
    def template_path(self) -> tuple[str, ...]:
        """Where a workload has its pods' metadata and spec."""
        paths = {"Pod": (), "CronJob": ("spec", "jobTemplate", "spec", "template")}
        return paths.get(self.kind, ("spec", "template"))

    def place(self, path: Path = ()) -> str:
        return f"{self.file}:{self.line_of(path)}"

    def own_path(self, path: Path, applied: Json) -> list[str | int]:
        """The same field in the manifest. The applied object's lists may hold the live object's items too."""
        own: list[str | int] = []
        for depth, step in enumerate(path):
            name, items = at(applied, *path[: depth + 1], "name"), at(self.body, *own)
            names = [at(each, "name") for each in items] if isinstance(items, list) else []
            own.append(names.index(name) if name and names.count(name) == 1 else step)
        return own

    def invalid(self, path: Path, why: str) -> CommandError:
        subject = f"{self.kind} {self.name}".strip() if isinstance(self.body.get("kind"), str) else ""
        return CommandError(": ".join(filter(None, [self.place(path), subject[:300], field(path), why])))


def at(value: Any, *path: str | int) -> Any:
    """`None` where the path leads nowhere."""
    for step in path:
        if isinstance(value, list):
            value = value[step] if isinstance(step, int) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, Mapping) else None
    return value


def field(path: Path) -> str:
    """As the API server spells it: `spec.containers[0].resources.limits[nvidia.com/gpu]`."""
    steps = (f".{step}" if str(step).isidentifier() else f"[{step}]" for step in path)
    return "".join(steps).removeprefix(".")[:500]
