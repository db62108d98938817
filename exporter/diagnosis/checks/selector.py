"""The node selector and the required node affinity."""

from itertools import chain, islice, product
from typing import NamedTuple

from exporter.diagnosis.checks.check import Ask, Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import UnmetRequirement
from exporter.model import causes
from exporter.model.labels import Intent, intent, names_its_nodes
from exporter.model.nodes import NodeSet
from exporter.model.selectors import Requirement
from exporter.model.spelling import is_typo, meant_by
from exporter.rules.framework.node_index import NodeIndex

_MOST_ALTERNATIVES, _MOST_REQUIREMENTS = 16, 32
_MOST_TYPOS, _MOST_COMPARED_VALUES = 6, 4
"""Comparing spellings is the costliest thing that a pod can ask for."""


class _Attempt(NamedTuple):
    """How close the nodes come to one way of satisfying the pod."""

    nodes: NodeSet
    met: tuple[Requirement, ...]
    missed: dict[Requirement, Requirement | None]
    """Each with what it looks like a slip for."""


def check(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome | None:
    affinities = ask.needs.affinities
    if not affinities:
        return None
    if selected := nodes & index.matching(affinities):
        return Outcome(selected)

    alternatives = islice(product(*(filter(None, terms) for terms in affinities)), _MOST_ALTERNATIVES)
    ways = [list(chain(*terms))[:_MOST_REQUIREMENTS] for terms in alternatives]
    unmet = (each for each in dict.fromkeys(chain(*ways)) if not index.meeting(each))
    typos = {each: meant for each in islice(unmet, _MOST_TYPOS) if (meant := _meant(each, index))}
    attempts = [_attempt(requirements, typos, index, nodes) for requirements in ways]
    best = min(attempts, key=lambda a: (len(a.missed), not any(a.missed.values())), default=None)
    if best is None or not best.missed:
        return Outcome(0, (Blocker(causes.NO_MATCHING_NODE, UnmetRequirement(None)),))

    closest, astray = _closest(best, ask, index)
    blockers = (
        Blocker(
            causes.NO_MATCHING_NODE,
            UnmetRequirement(missed, closest or best.nodes, best.met, bool(index.meeting(missed)), meant),
            missed.key,
        )
        for missed, meant in best.missed.items()
    )
    return Outcome(closest, tuple(sorted(blockers, key=_met_elsewhere)), astray)


def _attempt(
    requirements: list[Requirement], typos: dict[Requirement, Requirement], index: NodeIndex, nodes: NodeSet
) -> _Attempt:
    """Keeps the requirements in the order of intent, each as long as some node is left."""
    ordered = sorted(dict.fromkeys(requirements), key=lambda each: intent(each, index.conventions.pool_label))
    meeting = {each: index.meeting(typos.get(each, each)) for each in ordered}
    for each in ordered:
        if intent(each) is Intent.HOST:
            nodes = nodes & meeting[each] or nodes
    nodes = _missing_at_most_one(nodes, [each for each in meeting.values() if each]) or nodes

    met, missed = [], {}
    for each in ordered:
        holds = nodes & meeting[each]
        nodes = holds or nodes
        if holds and each not in typos:
            met.append(each)
        else:
            missed[each] = typos[each] if holds else None
    return _Attempt(nodes, tuple(met), missed)


def _missing_at_most_one(nodes: NodeSet, wanted: list[NodeSet]) -> NodeSet:
    missing_none = at_most_one = nodes
    for meeting in wanted:
        at_most_one = at_most_one & meeting | missing_none
        missing_none &= meeting
    return at_most_one


def _key_meant_by(key: str, index: NodeIndex) -> str:
    """A long prefix makes any two of its keys look alike, so the names after it must be alike too."""
    meant = meant_by(key, index.label_keys()) or ""
    name, other = key.rpartition("/")[2], meant.rpartition("/")[2]
    return meant if is_typo(name, other) or meant_by(name, (other,)) else ""


def _meant(requirement: Requirement, index: NodeIndex) -> Requirement | None:
    """A requirement that no node meets, with its key or its value put right."""
    if intent(requirement) is Intent.HOST:
        return None
    if values := index.label_values(requirement.key):
        meant = (meant_by(written, values) for written in requirement.values[:_MOST_COMPARED_VALUES])
        mended = requirement._replace(values=tuple(filter(None, meant)))
    else:
        mended = requirement._replace(key=_key_meant_by(requirement.key, index))
    return mended if requirement.operator in {"In", "Exists"} and index.meeting(mended) else None


def _closest(attempt: _Attempt, ask: Ask, index: NodeIndex) -> tuple[NodeSet, bool]:
    """The nodes for the later checks, and whether they are merely what is left of the cluster."""
    pool_label = index.conventions.pool_label
    absent = {intent(each, pool_label) for each, meant in attempt.missed.items() if not meant}
    if Intent.HOST in absent:
        return 0, False
    singled_out = any(attempt.missed.values()) or any(intent(e) is not Intent.BROAD for e in attempt.met)
    if singled_out or names_its_nodes(ask.volume_affinities):
        return attempt.nodes, False
    return attempt.nodes & ~index.tainted(ask.needs.tolerations).system, Intent.POOL in absent


def _met_elsewhere(blocker: Blocker) -> bool:
    return isinstance(blocker.evidence, UnmetRequirement) and blocker.evidence.met_elsewhere
