"""The grammar of a scheduler's message: which clauses it has, and how many nodes each is about."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from exporter.diagnosis.messages.wordings import BETWEEN_PODS, KARPENTER_PREFIX, recognize
from exporter.model import causes
from exporter.model.causes import Cause
from exporter.rules.framework.wording import Stage

_HEADER = re.compile(r"\b0 ?/ ?(\d{1,9}) nodes (?:are )?(un)?available:? ?", re.IGNORECASE)
_BATCH_HEADER = re.compile(
    r"no nodes with enough resources were found: |all nodes are unavailable: "
    r"|Unschedulable request \S{1,300}: "
)
# What PostFilter plugins append. Preemption's own histogram repeats filter reasons and must not be counted.
POST_FILTER = re.compile(
    r"(?:pod group )?preemption:|no new claims to deallocate|still not schedulable"
    r"|(?:deallocation|deletion) of ResourceClaim completed",
    re.IGNORECASE,
)
# Reasons hold commas and full stops of their own, so only a count marks the next one.
_NEXT_CLAUSE = re.compile(r"(?:, ?|[.;] )(?=\d{1,9} [a-zA-Z])|(?<=\dx\)); ")
_COUNT = re.compile(r"(\d{1,9}) ")
_ERROR = re.compile(
    r"(?:(?:error while )?running [^:]{0,400}plugins?\b[^:]{0,400}|binding rejected|AssumePod failed"
    r"|waiting on permit for pod): ",
    re.IGNORECASE,
)
_LABELS = re.compile(r"^(?:\(combined from similar events\): )?(?:(?:[A-Z][a-z]{1,20}){2,6}: (?=[A-Z]))?")
_UMBRELLA = "match pod affinity/anti-affinity"
_CUT_MARK = " ..."


class Clause(NamedTuple):
    stage: Stage
    cause: Cause
    detail: str = ""
    nodes: int = 0
    """Zero when the message gives no count."""


class Verdict(NamedTuple):
    clauses: tuple[Clause, ...]
    total: int = 0
    unrecognized: tuple[str, ...] = ()
    post_filter: str = ""
    cut_off: bool = False
    """The message ends in the middle of its clauses."""
    first_failure_only: bool = False
    """Each node is counted under one filter, and the filters ran in the order of `Stage`."""
    resources_first: bool = False
    """Resources were filtered before the selector and taints, as in 1.18 and 1.19."""

    @property
    def is_unknown(self) -> bool:
        return all(clause.cause is causes.UNRECOGNIZED for clause in self.clauses)


@lru_cache(maxsize=256)
def parse(message: str) -> Verdict:
    text = " ".join(message.replace("'", "").split())
    text = _LABELS.sub("", text, count=1)
    if error := _ERROR.match(text):
        inner = _clause(text[error.end() :])
        known = inner.cause is not causes.UNRECOGNIZED
        return Verdict((inner if known else Clause(Stage.POD, causes.SCHEDULER_ERROR),))
    if KARPENTER_PREFIX.match(text):
        return _tally([text])
    if header := _HEADER.search(text):
        return _histogram(text[header.end() :], total=int(header[1]), by_volcano=bool(header[2]))
    if header := _BATCH_HEADER.search(text):
        verdict = _tally(_NEXT_CLAUSE.split(text[header.end() :]))
        if any(clause.cause is not causes.UNRECOGNIZED for clause in verdict.clauses):
            return verdict._replace(resources_first=header[0].startswith("all nodes"))
    return _tally([text])


def _histogram(text: str, total: int, *, by_volcano: bool) -> Verdict:
    post = POST_FILTER.search(text)
    body, post_filter = (text[: post.start()].rstrip(), text[post.start() :]) if post else (text, "")
    if post and not body.strip(". "):
        # Some releases list nothing for a pod that is pinned to a node that is gone.
        return Verdict((Clause(Stage.PINNED, causes.NO_MATCHING_NODE),), total, post_filter=post_filter)

    cut_off = not post and body.endswith(_CUT_MARK)
    pieces = _NEXT_CLAUSE.split(body.removesuffix(_CUT_MARK))
    verdict = _tally_cut_off(pieces) if cut_off else _tally(pieces)
    resources_first = by_volcano or "didnt match node selector" in body
    return verdict._replace(
        total=total,
        post_filter=post_filter,
        cut_off=cut_off,
        resources_first=resources_first,
        first_failure_only=not resources_first and fewest_nodes(verdict.clauses) <= total,
    )


def _tally_cut_off(pieces: list[str]) -> Verdict:
    """For a truncated message. The last clause counts if it is recognized, but half a name is no detail."""
    verdict, last = _tally(pieces[:-1]), _clause(pieces[-1])
    if last.cause is causes.INSUFFICIENT and last.detail not in {"cpu", "memory", "pods"}:
        last = last._replace(detail="")
    half_a_key = last.cause is causes.UNTOLERATED and not last.detail
    if verdict.clauses and (last.cause is causes.UNRECOGNIZED or half_a_key):
        return verdict
    return verdict._replace(clauses=(*verdict.clauses, last))


def _tally(pieces: list[str]) -> Verdict:
    # Up to 1.21 an umbrella clause counts again the nodes of the two precise inter-pod clauses.
    precise = {piece: _clause(piece) for piece in set(pieces) if _UMBRELLA not in piece}
    if any(clause.stage in BETWEEN_PODS for clause in precise.values()):
        pieces = [piece for piece in pieces if piece in precise]

    counts: Counter[Clause] = Counter()
    unrecognized: dict[str, None] = {}
    for piece in pieces:
        clause = precise.get(piece) or _clause(piece)
        counts[clause._replace(nodes=0)] += clause.nodes
        if clause.cause is causes.UNRECOGNIZED:
            unrecognized[piece.rstrip(". ")] = None
    clauses = tuple(clause._replace(nodes=count) for clause, count in counts.items())
    return Verdict(clauses, unrecognized=tuple(unrecognized))


def _clause(text: str) -> Clause:
    count = _COUNT.match(text)
    nodes = int(count[1]) if count else 0
    if found := recognize(text[count.end() :] if count else text):
        wording, detail = found
        return Clause(wording.stage, wording.cause, detail, nodes)
    return Clause(Stage.UNKNOWN, causes.UNRECOGNIZED, "", nodes)


def fewest_nodes(clauses: tuple[Clause, ...] | list[Clause]) -> int:
    """The fewest nodes that the clauses can be about. Resources and volumes may count one node twice."""
    shortages = [c.nodes for c in clauses if c.stage is Stage.FIT]
    volumes = [c.nodes for c in clauses if c.stage in {Stage.VOLUME_REACH, Stage.VOLUME_BINDING}]
    others = sum(c.nodes for c in clauses) - sum(shortages) - sum(volumes)
    return others + max(shortages, default=0) + max(volumes, default=0)
