"""What Volcano's messages say of a gang.

It tries a gang's pods in turn, and stops at one that no node takes. Only that pod gets the nodes' reasons.
Those before it "can possibly be assigned", and those after it get a count of the gang's pods. From 1.10
the count ends with the "origin reason", which is the message of the pod at which it stopped.
"""

import re
from typing import NamedTuple

from exporter.diagnosis.messages.grammar import parse

_PLACED = re.compile(r"Pod \S+ can possibly be assigned to [^\s,]+(,? once resource is released)?")
_ORIGIN = re.compile(r"Origin reason is(?: ([^\s:]+))?: ")
_COUNTS = re.compile(r"(?:pod group|job) is (?:not )?ready, ([^;.]*)")
_WORKING = re.compile(r"\b(\d{1,9}) (?:Pending|Allocated|Pipelined|Binding|Bound|Running|Succeeded)\b")
_OF_NO_PODS = re.compile(r"\d+/0 tasks ")
_NO_NODE_TRIED = re.compile(
    r"(?:all|0/0) nodes are unavailable\.?$|Task \S+ with role spec \S* has already predicated failed"
)


class Origin(NamedTuple):
    pod: str
    """Empty if the message does not name it."""
    message: str


def has_a_place(message: str) -> bool:
    """Whether Volcano found the pod a node, which it gets once the rest of its gang has one."""
    return bool(_PLACED.match(message))


def awaits_release(message: str) -> bool:
    """Whether other pods must leave that node first."""
    return bool((placed := _PLACED.match(message)) and placed[1])


def is_refusal(message: str) -> bool:
    """Whether the message says why this very pod has no node."""
    if not message or _ORIGIN.search(message) or _NO_NODE_TRIED.match(message):
        return False
    return not all(clause.cause.held for clause in parse(message).clauses)


def origin_in(message: str) -> Origin | None:
    """Why some pod of the gang has no node, if the message says."""
    *_, found = None, *_ORIGIN.finditer(message)
    origin = Origin(found[1] or "", message[found.end() :]) if found else Origin("", message)
    is_about_nodes = is_refusal(origin.message) and (found or not parse(message).is_unknown)
    return origin if is_about_nodes else None


def was_tried(message: str) -> bool:
    """Whether the message shows that the gang had been let in."""
    return has_a_place(message) or bool(origin_in(message))


def predates_its_pods(message: str) -> bool:
    """Whether a PodGroup's condition was written while it had none."""
    return bool(_OF_NO_PODS.match(message))


def pods_counted(message: str) -> int:
    """The gang's pods that count toward its minMember."""
    counts = _COUNTS.search(message)
    return sum(map(int, _WORKING.findall(counts[1]))) if counts else 0
