"""What an expression may cost and which attributes it reads, from its syntax tree, before it runs.

The library limits nesting and iterations. It does not limit how large a value grows or how long a regular
expression takes to compile, and an evaluation cannot be interrupted. Costs are in bytes touched, each about a
nanosecond.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

MOST_COST = 4_000_000
"""For one device. This also bounds the memory."""
IN_PYTHON = {
    *(
        "quantity",
        "isQuantity",
        "semver",
        "isSemver",
        "compareTo",
        "isGreaterThan",
        "isLessThan",
        "add",
        "sub",
    ),
    *("sign", "isInteger", "asInteger", "asApproximateFloat", "major", "minor", "patch"),
    *("isSorted", "sum", "min", "max", "indexOf", "lastIndexOf"),
    *("sets.contains", "sets.intersects", "sets.equivalent"),
}
_GIVE_A_SCALAR = {
    *("_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "_&&_", "_||_", "!_", "-_", "_-_", "_*_", "_/_", "_%_"),
    *("@in", "@not_strictly_false", "size", "contains", "startsWith", "endsWith", "matches", "hasValue"),
    *("int", "uint", "double", "bool", *(IN_PYTHON - {"min", "max"})),
}
_GIVE_THEIR_ARGUMENTS = {
    *(
        "_+_",
        "_?_:_",
        "dyn",
        "string",
        "charAt",
        "lowerAscii",
        "upperAscii",
        "substring",
        "trim",
        "min",
        "max",
    ),
    *("or", "orValue", "value", "optional.of", "optional.none", "optional.ofNonZeroValue"),
}
_INDEXES = {"_[_]", "_[?_]", "_?._"}
_NAMESPACES = {b"optional", b"sets"}
_ITEM, _OPERATION, _PYTHON_CALL, _PYTHON_FACTOR = 32, 100, 20_000, 30
_LONGEST_PATTERN = 2000
"""With its repetitions written out."""
_DEVICE, _DOMAINS, _NAMES = 3, 2, 1
"""How many keys lead from a part of `device` to a value."""

_Message = Mapping[int, list[bytes]]
"""A protocol buffer's fields, by their numbers in cel.expr's syntax.proto."""


class NotModelledError(Exception):
    """Its text completes "A selector ..."."""


class _Value(NamedTuple):
    """Upper bounds."""

    size: int
    items: int = 0
    """Of the longest list or map in it."""
    depth: int = 0
    literal: str | None = None


_SCALAR = _Value(128)
_PARTS = {0: _SCALAR} | {depth: _Value(16_384, 32, depth) for depth in (_NAMES, _DOMAINS, _DEVICE)}


class Bounds:
    def __init__(self, serialized: bytes) -> None:
        """Takes a ParsedExpr within an Any."""
        self.cost = 0
        self.names: set[str] = set()
        """Of the attributes and capacities that it reads, whatever their domain."""
        self.domains: set[str] = set()
        self.reads_all = self.lists_domains = self._tests_domains = False
        self._times = 1
        self._visit(_fields(_fields(serialized)[2][0])[2][0], {b"device": _PARTS[_DEVICE]})
        if self._tests_domains and self.reads_all:
            raise NotModelledError("tests for a domain in a way that is not modelled")

    def _spend(self, cost: int) -> None:
        self.cost += self._times * (_OPERATION + cost)
        if self.cost > MOST_COST:
            raise NotModelledError("may cost too much to evaluate")

    def _visit(self, expression: bytes, scope: Mapping[bytes, _Value]) -> _Value:
        self._spend(0)
        [(kind, [body])] = _fields(expression).items()
        node = _fields(body)
        match kind:
            case 3:
                return _Value(_ITEM + len(body), literal=node[6][0].decode() if 6 in node else None)
            case 4 if node[1][0] in scope:
                return scope[node[1][0]]
            case 5:
                key = _Value(_ITEM, literal=node[2][0].decode())
                return self._index(self._visit(node[1][0], scope), key, is_test=b"\x18\x01" in body[-2:])
            case 6:
                return self._call(node, scope)
            case 7 | 8 if kind == 7 or 1 not in node:
                entries = (_fields(entry) for entry in node[2] if kind == 8)
                parts = node[1] or [part for entry in entries for part in entry[3] + entry[4]]
                whole = self._joined([self._visit(each, scope) for each in parts])
                return whole._replace(items=max(whole.items, len(parts)))
            case 9:
                return self._comprehension(node, scope)
        raise NotModelledError("has a name that is not modelled")

    def _index(self, operand: _Value, key: _Value, *, is_test: bool) -> _Value:
        self._spend(key.size)
        if not operand.depth:
            return operand._replace(literal=None)
        if operand.depth == _DEVICE:
            if key.literal not in {"driver", "attributes", "capacity"}:
                raise NotModelledError("reads a field of the device that is not modelled")
            return _SCALAR if key.literal == "driver" else _PARTS[_DOMAINS]
        self._tests_domains |= is_test and operand.depth == _DOMAINS
        if key.literal is None:
            self.reads_all = True
        else:
            (self.domains if operand.depth == _DOMAINS else self.names).add(key.literal)
        return _PARTS[operand.depth - 1]

    def _joined(self, values: list[_Value]) -> _Value:
        """For values that are used whole."""
        self.reads_all |= any(each.depth for each in values)
        self.lists_domains |= any(each.depth >= _DOMAINS for each in values)
        whole = _Value(_ITEM + sum(each.size for each in values), sum(each.items for each in values))
        self._spend(whole.size)
        return whole

    def _call(self, node: _Message, scope: Mapping[bytes, _Value]) -> _Value:
        name, target = node[2][0].decode(), node[1]
        ident = _fields(target[0])[4] if target else []
        if ident and (namespace := _fields(ident[0])[1][0]) in _NAMESPACES:
            name, target = f"{namespace.decode()}.{name}", []
        arguments = [self._visit(each, scope) for each in (*target, *node[3])]
        if name in _INDEXES:
            return self._index(arguments[0], arguments[1], is_test="?" in name)
        if name == "@in" and arguments[1].depth == _NAMES:
            return self._index(arguments[1], arguments[0], is_test=True)
        whole = self._joined(arguments)
        if name in IN_PYTHON:
            self._spend(_PYTHON_CALL + _PYTHON_FACTOR * whole.size * (1 + whole.items // _ITEM))
        if name in {"contains", "indexOf", "lastIndexOf", "replace", "split"} and arguments:
            self._spend(arguments[0].size * arguments[-1].size)
        return self._result(name, arguments, whole)

    def _result(self, name: str, arguments: list[_Value], whole: _Value) -> _Value:
        if name == "matches" and len(arguments) == 2:
            self._spend(_pattern_size(arguments[1].literal) * (1000 + 4 * arguments[0].size))
        if name in _GIVE_A_SCALAR:
            return _SCALAR
        if name in _GIVE_THEIR_ARGUMENTS:
            return whole
        if name == "split":
            result = _Value(whole.size * _ITEM, whole.size)
        elif name == "replace" and len(arguments) > 2:
            self._spend(arguments[0].size * arguments[1].size)
            result = _Value(arguments[0].size * arguments[2].size)
        elif name == "join" and arguments:
            result = _Value(whole.size + whole.items * (whole.size - arguments[0].size))
        else:
            raise NotModelledError(f"calls {name[:64]}(), which is not modelled")
        self._spend(result.size)
        return result

    def _comprehension(self, node: _Message, scope: Mapping[bytes, _Value]) -> _Value:
        """Every macro is one. cel.bind's runs over an empty list."""
        over, accumulator, total = self._visit(node[2][0], scope), node[3][0], self._visit(node[4][0], scope)
        if node[1][0] != b"#unused":
            if not accumulator.startswith(b"@"):  # A step that could name it could double it each time.
                raise NotModelledError("has a macro that is not modelled")
            self._joined([over])
            before, item = self._times, _SCALAR if over.depth else over._replace(literal=None)
            self._times *= max(1, over.items)
            inner = {**scope, node[1][0]: item, accumulator: total._replace(literal=None)}
            self._visit(node[5][0], inner)
            step = self._visit(node[6][0], inner)
            self._times, rounds = before, max(1, over.items)
            total = _Value(rounds * step.size, rounds * step.items)
            self._spend(total.size)
        return self._visit(node[7][0], {**scope, accumulator: total})


def _pattern_size(pattern: str | None) -> int:
    """Unicode's classes compile to thousands of instructions each."""
    if pattern is not None and pattern.isascii() and not re.search(r"\\[pPx]", pattern):
        counts = [int(number) + 1 for number in re.findall(r"(\d{1,9}),?\}", pattern[:_LONGEST_PATTERN])]
        # Repetitions multiply only where a repeated group holds one.
        size = len(pattern) * math.prod(counts) if "){" in pattern else len(pattern) + 8 * sum(counts)
        if size <= _LONGEST_PATTERN:
            return size
    raise NotModelledError("has a regular expression that may cost too much")


def _fields(message: bytes) -> _Message:
    """The strings and the inner messages. The library gives its tree only in this form."""
    fields, at = defaultdict(list), 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == 1:  # A double.
            at += 8
            continue
        number, at = _varint(message, at)
        if tag & 7 == 2:
            fields[tag >> 3].append(message[at : at + number])
            at += number
    return fields


def _varint(message: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while message[at] & 128:
        number, shift, at = number | (message[at] & 127) << shift, shift + 7, at + 1
    return number | message[at] << shift, at + 1
