"""What CSI drivers publish."""

from typing import NamedTuple

from exporter.values import Term


class CsiDriver(NamedTuple):
    attaches: bool = True
    publishes_capacity: bool = False


class StorageCapacity(NamedTuple):
    storage_class: str
    nodes: Term | None
    capacity: int
    largest_volume: int
