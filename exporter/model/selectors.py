"""Label selectors and node selector terms."""

from collections.abc import Iterable
from typing import NamedTuple

LabelPairs = tuple[tuple[str, str], ...]


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()
    is_field: bool = False


Term = tuple[Requirement, ...]
"""A node must meet every requirement of a term."""

Affinity = tuple[Term, ...]
"""A node must match at least one term."""


def matches(selector: Term | None, labels: LabelPairs) -> bool:
    if selector is None:
        return False
    values = dict(labels)
    return all(_holds(requirement, values.get(requirement.key)) for requirement in selector)


def _holds(requirement: Requirement, value: str | None) -> bool:
    if requirement.operator in {"In", "NotIn"}:
        return (value in requirement.values) == (requirement.operator == "In")
    return (value is not None) == (requirement.operator == "Exists")


def selector_text(selector: Term) -> str:
    def spelt(requirement: Requirement) -> str:
        key, operator, values, _ = requirement
        if operator in {"In", "NotIn"}:
            return f"{key} {operator.lower()} ({','.join(values)})"
        return key if operator == "Exists" else f"!{key}"

    return ",".join(map(spelt, selector))


def requirements_in(affinities: Iterable[Affinity]) -> list[Requirement]:
    return [requirement for terms in affinities for term in terms for requirement in term]
