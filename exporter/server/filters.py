"""Which workloads a request asks for."""

from collections.abc import Mapping
from typing import NamedTuple, Self
from urllib.parse import urlencode

from exporter.diagnosis.case import Labels
from exporter.diagnosis.groups import Group

_LONGEST = 300


class Filters(NamedTuple):
    q: str = ""
    namespace: str = ""
    reason: str = ""
    """A reason or a cause."""
    fault: str = ""
    page: int = 1

    @classmethod
    def of(cls, query: Mapping[str, str]) -> Self:
        q, namespace, reason, fault, page = (query.get(name, "").strip()[:_LONGEST] for name in cls._fields)
        return cls(
            q, namespace.lower(), reason.lower(), fault, max(1, int(page[:6])) if page.isdecimal() else 1
        )

    @property
    def narrowed(self) -> bool:
        return any(self[:4])

    def admit(self, group: Group, fault: str) -> bool:
        labels = group.representative.labels
        return (
            self.namespace in {"", labels.namespace}
            and self.reason in {"", labels.reason, labels.cause}
            and self.fault in {"", fault}
            and (
                not self.q
                or all(
                    word in _searched(labels, fault) or _names_its_pod(word, labels)
                    for word in self.q.lower().split()
                )
            )
        )

    def link(self, **changes: str | int) -> str:
        """A query string with these changes. It leads to page 1 unless `page` is among them."""
        values = self._asdict() | {"page": 1} | changes
        return "?" + urlencode({name: value for name, value in values.items() if value not in {"", 1}})


def _searched(labels: Labels, fault: str) -> str:
    namespace, kind, name, _, reason, cause, detail, pool, _ = labels
    return f"{namespace}/{name} {namespace}/{kind}/{name} {reason}/{cause} {detail} {pool} {fault}".lower()


def _names_its_pod(word: str, labels: Labels) -> bool:
    """Pods are named after their workload, with a hash or a number behind."""
    suffix = word.removeprefix(f"{labels.namespace}/").removeprefix(f"{labels.workload}-")
    return word.endswith(f"{labels.workload}-{suffix}") and not set(suffix) & set("aeiouy/")
