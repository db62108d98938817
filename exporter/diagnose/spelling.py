"""Tells a slip of the pen from another name."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

_MOST_NAMES = 300
_ALIKE = 0.75


@lru_cache(maxsize=256)
def meant_by(written: str, names: tuple[str, ...]) -> str | None:
    """The one name that `written` looks like a slip for."""
    if len(names) > _MOST_NAMES or any(_are_siblings(written, name) for name in names):
        return None
    ranked = sorted(((_likeness(written.lower(), name.lower()), name) for name in names), reverse=True)
    (best, name), (second, _), *_ = *ranked, (0, ""), (0, "")
    return name if best >= _ALIKE and best > second else None


def _are_siblings(one: str, other: str) -> bool:
    """As spot-v1 and spot-v2 are, or us-east-1a and us-east-1b."""
    numbering = r"\d+(?:[a-z]$)?|(?<=-)[a-z]$"
    return re.sub(numbering, "#", one) == re.sub(numbering, "#", other)


def _likeness(written: str, name: str) -> float:
    ratio = SequenceMatcher(None, written, name).ratio()
    swapped = sorted(written) == sorted(name)
    lengthened = len(name) > 1 and written.startswith(name) and not written[len(name) :][:1].isdigit()
    return max(ratio, _ALIKE + ratio / 10) if swapped or lengthened else ratio
