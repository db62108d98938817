"""Takes the HTTP client's own terms out of what is said of a failed read."""

import re
from copy import deepcopy
from typing import TypeVar

from exporter.output.model import Explanation, Report

A = TypeVar("A", bound=Report | Explanation)

_CLIENT_TERMS = re.compile(r"\b(?:[A-Z][a-z]*)+Error: | ssl:(?:default|True|False|<[^>]*>)")


def plainly(text: str) -> str:
    return _CLIENT_TERMS.sub("", text)


def with_plain_notes(answer: A) -> A:
    """A copy."""
    copy = deepcopy(answer)
    explanations = copy.workloads if isinstance(copy, Report) else [copy]
    for each in (copy, *explanations, *(fix for explanation in explanations for fix in explanation.fixes)):
        each.notes = list(map(plainly, each.notes))
    return copy
