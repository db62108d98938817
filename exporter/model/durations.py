"""Durations, as flags and annotations give them."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?) ?(ms|[smhd]) ?"


def parse_duration(written: str) -> float:
    """In seconds."""
    text = written.strip().lower()
    if text == "0":
        return 0
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError("expected a duration with its unit, such as 90s, 15m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
