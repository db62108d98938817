"""Tells a typo from a different name."""

import re
from collections import Counter
from difflib import SequenceMatcher
from functools import lru_cache
from heapq import nlargest

_MOST_NAMES, _MOST_COMPARED = 300, 16
_ALIKE = 0.75


@lru_cache(maxsize=256)
def meant_by(written: str, names: tuple[str, ...]) -> str | None:
    """The one name that `written` looks like a typo for."""
    if len(names) > _MOST_NAMES or any(_are_siblings(written, name) for name in names):
        return None
    letters = Counter(written := written.lower())

    def rough_likeness(name: str) -> float:
        """A cheap bound: if this is under `_ALIKE`, so is `_likeness`."""
        common = (letters & Counter(name.lower())).total()
        return 2 * (written.startswith(name.lower()) + common / (len(written) + len(name) or 1))

    rough = {name: likeness for name in names if (likeness := rough_likeness(name)) >= _ALIKE}
    likely = nlargest(_MOST_COMPARED, rough, key=rough.__getitem__)
    ranked = sorted(((_likeness(written, name.lower()), name) for name in likely), reverse=True)
    (best, name), (second, _), *_ = *ranked, (0, ""), (0, "")
    return name if best >= _ALIKE and best > second else None


def _are_siblings(one: str, other: str) -> bool:
    """Whether the names differ only in numbering, like spot-v1 and spot-v2, or us-east-1a and us-east-1b."""
    numbering = r"\d+(?:[a-z]$)?|(?<=-)[a-z]$"
    return re.sub(numbering, "#", one) == re.sub(numbering, "#", other)


def _likeness(written: str, name: str) -> float:
    ratio = SequenceMatcher(None, written, name).ratio()
    swapped = sorted(written) == sorted(name)
    lengthened = len(name) > 1 and written.startswith(name) and not written[len(name) :][:1].isdigit()
    return max(ratio, _ALIKE + ratio / 10) if swapped or lengthened else ratio


def is_typo(written: str, name: str) -> bool:
    """Whether, case and punctuation aside, at most one letter is added, lost, changed or swapped."""
    one, other = (re.sub(r"[\W_]", "", text.lower()) for text in (written, name))
    same = next((at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), None)
    one, other = (text[min(len(one), len(other)) if same is None else same :] for text in (one, other))
    swapped = one[1:2] + one[:1] + one[2:]
    return other in {one[1:], swapped} or other[1:] in {one, one[1:]}
