"""Bytes that a person gave us, as text."""

import json
import re

_FENCED = re.compile(r"(\s*)```\w*(.*)```\s*", re.DOTALL)


def as_text(content: bytes) -> str:
    """UTF-8, or the UTF-16 that Windows PowerShell writes. Kubernetes' names are ASCII in any other."""
    return content.decode(json.detect_encoding(content), errors="replace")


def as_before_pasting(text: str) -> str:
    """Text that is copied from a page may have no-break spaces and a fence. Its lines keep their numbers."""
    fenced = _FENCED.fullmatch(text := text.replace("\xa0", " "))
    return fenced[1] + fenced[2] if fenced else text
