"""The layout of text for a terminal: named fields that wrap, tables, and fixes."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from exporter.errors import printable
from exporter.output.model import Fix

MARGIN = 14
_UNBROKEN = "\N{NO-BREAK SPACE}"


class Field(NamedTuple):
    name: str
    text: str


Line = str | Field


def as_text(parts: Iterable[Line], width: int) -> str:
    lines = (line for part in parts for line in ([part] if isinstance(part, str) else _wrap(part, width)))
    return "\n".join(printable(line).rstrip() for line in lines)


def fix_lines(fix: Fix, title: str) -> Iterator[Line]:
    """A command is never wrapped, so that it can be pasted."""
    checked = "Checked on a model of the cluster" if fix.checked else "Not checked"
    yield ""
    yield Field(title, f"{fix.summary} ({checked}.)")
    yield Field("  Cost", fix.cost)
    yield from (Field("  Note", note) for note in fix.notes)
    for number, step in enumerate(fix.steps, start=1):
        yield Field(f"  Step {number}" if fix.steps[1:] else "  How", fix.beyond_summary(step))
        if step.command:
            yield " " * MARGIN + step.command


def _wrap(field: Field, width: int) -> list[str]:
    """A command in backticks stays on one line, so that it can be pasted."""
    text = re.sub(r"`[^`]*`", lambda command: command[0].replace(" ", _UNBROKEN), field.text)
    wrapped = textwrap.wrap(text, width - MARGIN, break_long_words=False, break_on_hyphens=False)
    lines = (line.replace(_UNBROKEN, " ") for line in wrapped)
    return [("" if number else field.name).ljust(MARGIN) + line for number, line in enumerate(lines)]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
