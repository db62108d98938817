"""The part of a selector that no device meets, and what the devices have instead."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from exporter.model.devices import Attribute
from exporter.model.spelling import is_typo, meant_by
from exporter.model.text import quote, some_of
from exporter.rules.framework.devices.inventory import Inventory
from exporter.rules.framework.devices.resource_pools import DeviceSet

_TOKEN = re.compile(r"""(?s)"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|//[^\n]*|&&|\|\||[.\[]\?|[][(){}?]""")
_DRIVER = re.compile(r"""\A\s*device\.driver\s*==\s*["']([\w.-]{1,63})["']\s*\Z""")
_LITERAL = re.compile(r"""(["'])([\w .+-]{1,64})\1""")
_MOST_TERMS, _MOST_NAMES, _LONGEST_SHOWN = 8, 3, 300


class UnmetTerm(NamedTuple):
    position: int
    """Of its selector."""
    text: str
    among: DeviceSet
    """The devices that meet all that comes before it."""


def terms_of(selector: str) -> list[str]:
    """The operands of its outermost `&&`, if it has one."""
    depth, cuts = 0, [-2]
    for token in _TOKEN.finditer(selector):
        depth += (token[0][0] in "([{") - (token[0] in ")]}")
        if not depth and token[0] in {"||", "?"}:
            return [selector.strip()]
        cuts += [token.start()] if not depth and token[0] == "&&" else []
    ends = [*cuts[1:_MOST_TERMS], len(selector)]
    return [selector[cut + 2 : end].strip() for cut, end in zip(cuts, ends, strict=False)]


def driver_in(selectors: Sequence[str]) -> str | None:
    """The driver that they require by name."""
    return next((found[1] for each in selectors for t in terms_of(each) if (found := _DRIVER.match(t))), None)


def first_unmet(selectors: Sequence[str], among: DeviceSet, inventory: Inventory) -> UnmetTerm | None:
    terms = [(position, term) for position, each in enumerate(selectors) for term in terms_of(each)]
    affordable = inventory.affordable(term for _, term in terms)
    for position, term in terms:
        if not (left := inventory.select([term], affordable, among).devices):
            return UnmetTerm(position, term, among)
        among = left
    return None


def shown(selector: str) -> str:
    text = quote(selector)
    return f"`{text}`" if len(text) <= _LONGEST_SHOWN else f"`{text[:_LONGEST_SHOWN]} ...`"


def what_they_have(selector: str, devices: DeviceSet, inventory: Inventory) -> str:
    """Sentences on the attributes that the selector reads."""
    names, domains = _read_by(selector)
    attributes, sentences = _attributes_of(devices, inventory), []
    for name in sorted(names)[:_MOST_NAMES]:
        named = [each for each in attributes if each.name == name]
        if there := [each for each in named if each.domain in domains or not domains]:
            sentences.append(f"Their {quote(name)} is {values(there)}.")
        elif named:
            sentences.append(
                f"They have {quote(name)} only in the domain {some_of(e.domain for e in named)}."
            )
        else:
            known = tuple(sorted({each.name for each in attributes}))
            meant = meant_by(name, known)
            instead = (
                f": did you mean {meant}?" if meant else f", but {some_of(known, 12)}." if known else "."
            )
            sentences.append(f"They have no {quote(name[:64])}{instead}")
    if not names and "driver" in selector:
        sentences.append(f"Their driver is {some_of(each.driver for each in inventory.members(devices))}.")
    return " ".join(sentences)


def values(attributes: Sequence[Attribute]) -> str:
    """As CEL spells them, which shows their type."""
    forms = {"string": '"{}"', "version": 'semver("{}")'}
    return quote(some_of((forms.get(each.type, "{}").format(each.value) for each in attributes), 6))


def corrected(term: UnmetTerm, inventory: Inventory) -> tuple[str, str] | None:
    """A quoted value in the term that is a typo for the one that devices have, and that one."""
    names, _ = _read_by(term.text)
    known = {e.value for e in _attributes_of(term.among, inventory) if e.name in names and e.type == "string"}
    for found in islice(_LITERAL.finditer(term.text), 16):
        near = [each for each in known if _is_slip(found[2], each)]
        if (
            len(near) == 1
            and found[2] not in known
            and _LITERAL.fullmatch(meant := f"{found[1]}{near[0]}{found[1]}")
        ):
            return found[0], meant
    return None


def _is_slip(written: str, value: str) -> bool:
    """Only case, punctuation or the order of two letters may differ: H100 is no typo for A100."""
    one, other = (re.sub(r"[\W_]", "", each.lower()) for each in (written, value))
    same_digits = re.findall(r"\d+", written) == re.findall(r"\d+", value)
    return same_digits and sorted(one) == sorted(other) and is_typo(one, other)


def _read_by(selector: str) -> tuple[set[str], set[str]]:
    from exporter.rules.framework.devices.cel import compiled  # The library is large.

    program = compiled(selector)
    return (set(), set()) if isinstance(program, str) else (program.bounds.names, program.bounds.domains)


def _attributes_of(devices: DeviceSet, inventory: Inventory) -> set[Attribute]:
    return {each for published in inventory.members(devices) for each in published.device.attributes}
