"""Repairs JSON that the API server passes on and parsers refuse.

Whoever may write an object can put invalid UTF-8, or thousands of levels of nesting, in its `managedFields`.
JSON repair libraries only fix syntax, and handle neither.
"""

import re

DEEPEST = 50
"""Far deeper than any field that is read."""
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(?P<opens>[{\[])|(?P<closes>[}\]])')


def repaired(body: bytes) -> bytes:
    """Replaces invalid UTF-8, and empties the objects and arrays at depth `DEEPEST`."""
    kept, depth, start = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(body):
        if token.lastgroup == "opens":
            depth += 1
            if depth == DEEPEST:
                kept.append(body[start : token.end()])
                start = len(body)
        elif token.lastgroup == "closes":
            if depth == DEEPEST:
                start = token.start()
            depth -= 1
    return b"".join([*kept, body[start:]]).decode(errors="replace").encode()
