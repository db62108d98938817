"""The objects of a dump, by kind, and what they cover."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from exporter.kube.dump.coverage import Coverage
from exporter.kube.dump.items import Item
from exporter.kube.kinds import Kind


class Contents:
    def __init__(self) -> None:
        self._items: dict[Kind, dict[tuple[str, str], Item]] = defaultdict(dict)
        self.config_maps: dict[str, Item] = {}
        """By `namespace/name`. Only cluster-autoscaler's status is ever decoded."""
        self.coverage = Coverage()
        self.taken_at = 0.0
        """Zero if the dump does not say."""
        self.broken_files: list[str] = []
        """What is wrong with each, beginning with its name."""

    def add(self, items: Iterable[Item]) -> None:
        """An object that comes twice counts once."""
        for item in items:
            if item.kind:
                self._items[item.kind][item.namespace, item.name or item.uid] = item
            elif item.kind_name == "ConfigMap":
                self.config_maps[f"{item.namespace}/{item.name}"] = item

    @property
    def kinds(self) -> list[Kind]:
        return list(self._items)

    def all(self, kind: Kind) -> Collection[Item]:
        return self._items.get(kind, {}).values()

    def get(self, kind: Kind, namespace: str, name: str) -> Item | None:
        return self._items.get(kind, {}).get((namespace, name))
