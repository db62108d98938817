"""Which nodes `--drain` or `--lose` names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from exporter.errors import CommandError
from exporter.model.nodes import Node
from exporter.model.selectors import Term, matches
from exporter.model.target import parse_selector
from exporter.model.text import some_of

_AS_KUBECTL_NAMES_IT = re.compile(r"(?<![^\s,])(?:no|nodes?)/")
_OF_A_SELECTOR = re.compile(r"[=!(/]")


def chosen_nodes(written: Sequence[str], nodes: Mapping[str, Node]) -> set[str]:
    """Each item is a list of names, or a selector."""
    chosen: set[str] = set()
    for text in written:
        names = _AS_KUBECTL_NAMES_IT.sub("", text)
        chosen |= _selected(text, nodes) if _OF_A_SELECTOR.search(names) else _named(names, nodes)
    return chosen


def _named(text: str, nodes: Mapping[str, Node]) -> set[str]:
    names = set(text.lower().replace(",", " ").split())
    if not names:
        raise CommandError("no node is named: give names, or a selector such as pool=spot")
    if unknown := sorted(names - nodes.keys()):
        raise CommandError(f"no node {some_of(unknown)}{_near(unknown[0], nodes)}")
    return names


def _selected(text: str, nodes: Mapping[str, Node]) -> set[str]:
    try:
        selector = parse_selector(text)
    except ValueError as error:
        raise CommandError(f"{text[:200]}: {error}") from error
    if found := {name for name, node in nodes.items() if matches(selector, tuple(node.labels.items()))}:
        return found
    raise CommandError(f"no node matches {text[:200]}{_nearest_labels(selector, nodes)}")


def _nearest_labels(selector: Term, nodes: Mapping[str, Node]) -> str:
    pairs = {pair for node in nodes.values() for pair in node.labels.items()}
    keys = {key for key, _ in pairs}
    for each in selector:
        if each.key in nodes:
            return f": {each.key} is a node's name, and names and selectors each take a flag of their own"
        if each.operator in {"In", "Exists"} and each.key not in keys:
            having = [
                f"{key}={value}"
                for key, value in pairs
                if value in each.values and each.key.lower() in key.lower()
            ]
            return _near(each.key, keys, having)
        values = {value for key, value in pairs if key == each.key}
        if each.operator == "In" and values.isdisjoint(each.values):
            near = get_close_matches(each.values[0], values, 5, 0)
            return f": did you mean {', '.join(f'{each.key}={value}' for value in near)}?"
    return ": some node has each of those labels, but none has them all" if nodes and selector[1:] else ""


def _near(written: str, names: Iterable[str], surely: Sequence[str] = ()) -> str:
    names = sorted(names)
    longer = [name for name in names if written in name]
    near = list(
        dict.fromkeys(sorted(surely) or [*longer[:3], *get_close_matches(written[:253], names, 3, 0.5)])
    )
    return f": did you mean {', '.join(near[:4])}?" if near else f": there are {some_of(names, 5) or 'none'}"
