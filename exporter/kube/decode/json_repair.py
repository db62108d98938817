"""JSON that the API server passes on and parsers refuse.

Whoever may write an object can put bytes that are not UTF-8, and thousands of levels, in its `managedFields`.
The libraries that repair JSON are for syntax, and bound neither.
"""

import re

DEEPEST = 50
"""Far deeper than any field that is read."""
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(?P<opens>[{\[])|(?P<closes>[}\]])')


def mended(body: bytes) -> bytes:
    """As UTF-8, and with the objects and arrays at the deepest level emptied."""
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
