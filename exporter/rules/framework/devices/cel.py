"""Evaluates a selector for one device, as the scheduler's CEL environment does."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from cel_expr_python import cel

from exporter.model.devices import Attribute
from exporter.rules.framework.devices.cel_bounds import Bounds, NotModelledError
from exporter.rules.framework.devices.cel_library import PARSER, RUNTIME, UNSURE, quantity, semver

_LONGEST = 10 << 10
"""The API server's own limit."""
_LONGEST_VALUE, _MOST_ATTRIBUTES = 64, 32
"""The API server's too, on which the bounds rest."""
_REDACTED = "REDACTED"
_AN_EVALUATION = 40_000
_MISSING_KEY = re.compile(r'Key not found in map : "?([^"]*)')
_VALUES: dict[str, Any] = {
    "string": str,
    "int": int,
    "bool": "true".__eq__,
    "version": semver,
    "quantity": quantity,
}


class Failure(NamedTuple):
    """An error at run time, which ends the scheduler's whole attempt."""

    message: str


Verdict = bool | Failure | None
"""`None` if it is not known."""


class Program(NamedTuple):
    expression: cel.Expression
    bounds: Bounds

    @property
    def cost(self) -> int:
        return _AN_EVALUATION + self.bounds.cost

    @property
    def names(self) -> frozenset[str] | None:
        """Of the attributes that it reads. `None` if it may read any."""
        return None if self.bounds.reads_all else frozenset(self.bounds.names)


@lru_cache(maxsize=128)
def compiled(text: str) -> Program | str:
    """The program, or else why there is none, to follow "A selector".

    Types are not checked. The API server has done that, and the checker's cost has no bound.
    """
    if len(text) > _LONGEST or text == _REDACTED:
        return "is too long, seems to hold a secret, or is not CEL"
    try:
        tree = PARSER.compile(text, disable_check=True).serialize()
        return Program(bounds=Bounds(tree), expression=RUNTIME.deserialize(tree))
    except NotModelledError as error:
        return str(error)
    except (RuntimeError, TypeError, ValueError):
        return "has a syntax that is not modelled"


@lru_cache(maxsize=2048)
def evaluate(text: str, driver: str, attributes: tuple[Attribute, ...]) -> Verdict:
    """`attributes` need hold only those that the expression reads."""
    program = compiled(text)
    if isinstance(program, str) or not _is_usual(driver, attributes):
        return None
    try:
        result = program.expression.eval(data={"device": _device(driver, attributes, program.bounds)})
    except (RuntimeError, ValueError):
        return None
    if result.type() == cel.Type.BOOL:
        return bool(result.value())
    if result.type() != cel.Type.ERROR:
        return Failure("its result is not a boolean")
    message = re.sub(r"^[A-Z_]+: ", "", str(result.value()))
    if missing := _MISSING_KEY.search(message):
        # With computed keys, it may be a domain, which the scheduler's map has an empty default for.
        return None if program.bounds.reads_all else Failure(f"no such key: {missing[1]}")
    return (
        None
        if UNSURE in message
        else Failure(message.replace("No matching overloads found ", "no such overload"))
    )


def _is_usual(driver: str, attributes: tuple[Attribute, ...]) -> bool:
    texts = (driver, *(text for each in attributes for text in each))
    is_small = len(attributes) <= _MOST_ATTRIBUTES and all(len(text) <= _LONGEST_VALUE for text in texts)
    return is_small and all(each.type in _VALUES for each in attributes)


def _device(driver: str, attributes: tuple[Attribute, ...], bounds: Bounds) -> dict[str, object]:
    defaults = () if bounds.lists_domains else (*bounds.domains, driver)
    maps: dict[str, dict[str, dict[str, object]]] = {
        section: {domain: {} for domain in defaults} for section in ("attributes", "capacity")
    }
    for domain, name, kind, value in attributes:
        section = maps["capacity" if kind == "quantity" else "attributes"]
        section.setdefault(domain, {})[name] = _VALUES[kind](value)
    return {"driver": driver, **maps}
