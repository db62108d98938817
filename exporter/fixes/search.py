"""Tries the remedies of one blocker after another, until the pods are placed. Then takes back all it can."""

import json
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exporter.diagnose.checks.service import states_of
from exporter.diagnose.diagnosis import Blocker, Diagnosis, Step
from exporter.diagnose.evidence import AboutNeighbours, Repelled
from exporter.diagnose.narrowing import funnel
from exporter.diagnose.node_infos import NodeInfos
from exporter.explain.sentences.scene import Scene
from exporter.fixes.change import Change, EditSpec, Harm, Renew, effects_of
from exporter.fixes.edits import edited
from exporter.fixes.rehearsal import Rehearsal, Stuck
from exporter.fixes.remedies import remedies_for
from exporter.fixes.remedies.impasse import Impasse
from exporter.fixes.remedies.own import as_advised
from exporter.fixes.subject import Subject
from exporter.fixes.world import World
from exporter.values import Pod

Plan = tuple[Change, ...]
Holds = Sequence[tuple[Blocker, Scene]]
"""The blockers that the model does not find for itself."""

MOST_FIXES, _MOST_STEPS = 3, 12
_MOST_REHEARSALS, _MOST_EFFORT = 150, 30_000
"""For the search. Taking back may use as much again. A unit of effort is about 0.1 ms."""


class Found(NamedTuple):
    plan: Plan
    on_unread_nodes: bool


class Search:
    def __init__(self, subject: Subject, around: NodeInfos, holds: Holds, *, shared: bool) -> None:
        self._subject, self._around, self._holds, self._shared = subject, around, holds, shared
        self._rehearsals = self._effort = 0
        self._tried: dict[frozenset[str], bool] = {}
        self.plans: list[Plan] = []
        self.cut_short = False

    def run(self) -> list[Found]:
        """The least harmful first. Empty if the pods are placed as things are, or no way was found."""
        self._extend((), self._rehearse(()))
        self.cut_short = self._spent()
        found: list[Found] = []
        for plan in sorted(filter(None, self.plans), key=_harm):
            if len(found) >= 2 * MOST_FIXES or (found and self._spent(2)):
                break
            if not any(_kinds(other.plan) <= _kinds(plan) for other in found):
                lean = self._trimmed(plan)
                found.append(Found(lean, self._rehearse(lean).on_unread_nodes))
        alternatives: list[Found] = []
        for each in sorted(found, key=lambda each: _harm(each.plan)):
            if not any(_kinds(other.plan) <= _kinds(each.plan) for other in alternatives):
                alternatives.append(each)
        return alternatives[:MOST_FIXES]

    def _spent(self, allowances: int = 1) -> bool:
        return self._rehearsals > allowances * _MOST_REHEARSALS or self._effort > allowances * _MOST_EFFORT

    def _rehearse(self, plan: Plan, *, with_quotas: bool = True) -> Rehearsal:
        rehearsal = Rehearsal(World(self._subject, self._around, plan), with_quotas=with_quotas)
        self._rehearsals += 1
        self._effort += rehearsal.effort
        return rehearsal

    def _extend(self, plan: Plan, rehearsal: Rehearsal) -> bool:
        """Whether some way on from here places the pods."""
        if self._is_done(rehearsal):
            self.plans.append(plan)
            return True
        impasses = list(self._impasses(plan, rehearsal)) if len(plan) < _MOST_STEPS else []
        options = [change for at in impasses for change in self._options(at)]
        worked: set[str] = set()
        for change in sorted(options, key=lambda change: change.harm):
            if change.kind not in worked and self._try((*plan, change), rehearsal):
                worked.add(change.kind)
        return bool(worked or (impasses and self._try((*plan, as_advised(impasses[0])), rehearsal)))

    def _try(self, plan: Plan, before: Rehearsal) -> bool:
        key = frozenset(change.summary for change in plan)
        if key not in self._tried and len(key) == len(plan) and not self._spent(1 if self.plans else 2):
            after = self._rehearse(plan)
            self._tried[key] = _standing(after, self._holds) != _standing(
                before, self._holds
            ) and self._extend(plan, after)
        return self._tried.get(key, False)

    def _is_done(self, rehearsal: Rehearsal) -> bool:
        return not rehearsal.unplaced and all(
            held.finding in rehearsal.world.waived for held, _ in self._holds
        )

    def _impasses(self, plan: Plan, rehearsal: Rehearsal) -> Iterator[Impasse]:
        """The next blocker. Where other pods refuse the nodes between them, curing any may do."""
        world, prototype = rehearsal.world, self._subject.prototype
        cluster, index = world.around.surroundings.cluster, world.around.index
        if holds := [
            (blocker, scene) for blocker, scene in self._holds if blocker.finding not in world.waived
        ]:
            blocker, scene = holds[0]
            member = self._subject.member(scene.case.pod.name) if scene.case.pod else None
            alike = [hold for hold in holds if hold[0].finding == blocker.finding]
            yield Impasse(blocker, member or prototype, scene, rehearsal, self._shared, alike)
            return
        if not rehearsal.stuck:
            for blocker in self._rehearse(plan, with_quotas=False).ledger.shortfalls():
                case = self._subject.case._replace(diagnosis=Diagnosis((blocker,)))
                yield Impasse(blocker, prototype, Scene(case, cluster, index), rehearsal, self._shared)
            return
        stuck = rehearsal.stuck[0]
        scene, blockers = scene_of(stuck, world), stuck.blockers[:1]
        if isinstance(blockers[0].evidence, AboutNeighbours):
            suitable = stuck.fit.narrowing.given_to(Step.IN_SERVICE)
            blockers = (
                *stuck.blockers,
                *states_of(suitable, index.barriers(stuck.member.pod.needs.tolerations)),
            )
        for blocker in blockers:
            yield Impasse(blocker, stuck.member, scene, rehearsal, self._shared)

    def _options(self, at: Impasse) -> Iterator[Change]:
        subject, world = self._subject, at.rehearsal.world
        if subject.outdated and not world.renewed:
            summary = "Replace the waiting pods, which are of an older template"
            yield at.change("renew", Harm.CORRECTION, summary, Renew())
            if at.rehearsal.stuck and at.blocker in at.rehearsal.stuck[0].blockers:
                return
        for change in remedies_for(at):
            if _reaches_the_template(change, world):
                yield change

    def _trimmed(self, plan: Plan) -> Plan:
        """Without the changes that later ones made needless, and with the rest as small as they can be."""
        for change in sorted(plan, key=lambda change: -change.harm):
            if not self._spent(2):
                plan = self._with_the_least_of(change, plan)
        return plan

    def _with_the_least_of(self, change: Change, plan: Plan) -> Plan:
        def at_level(level: int) -> Plan:
            lesser = change.at_level(level) if level and change.at_level else change
            return tuple(lesser if each is change else each for each in plan if level or each is not change)

        def works(level: int) -> bool:
            return self._is_done(self._rehearse(at_level(level)))

        if len(plan) > 1 and works(0):
            return at_level(0)
        return at_level(1 + bisect_left(range(1, change.level), True, key=works))


def scene_of(stuck: Stuck, world: World) -> Scene:
    """For the words about a pod that may exist only in the rehearsal."""
    pod, index, case = stuck.member.pod, world.around.index, world.subject.case
    ask = world.ask(pod)
    diagnosis = Diagnosis(stuck.blockers, (), funnel(stuck.fit.narrowing, ask, index), ask.pinned)
    model = case.pod or Pod("", pod.namespace, pod.name, pod.workload, 0, 0)
    imagined = case._replace(diagnosis=diagnosis, pod=model._replace(needs=pod.needs, claims=pod.claims))
    return Scene(imagined, world.around.surroundings.cluster, index)


def _reaches_the_template(change: Change, world: World) -> bool:
    """What admission has added to a pod cannot be changed there."""
    top, edits = world.subject.top, [each.edit for each in effects_of([change], EditSpec)]
    if top is None or not edits:
        return True
    return bool(
        json.loads(edited(top.spec, world.edits)) != json.loads(edited(top.spec, [*world.edits, *edits]))
    )


def _standing(rehearsal: Rehearsal, holds: Holds) -> tuple[object, ...]:
    """A change that leaves this as it was has achieved nothing."""
    world = rehearsal.world
    blockers = [
        (each.finding, isinstance(each.evidence, Repelled) and each.evidence.theirs)
        for stuck in rehearsal.stuck
        for each in stuck.blockers
    ]
    held = sum(blocker.finding not in world.waived for blocker, _ in holds)
    renewed = world.subject.outdated and world.renewed
    return rehearsal.unplaced, blockers, held, renewed, () if rehearsal.stuck else list(world.quotas.values())


def _harm(plan: Plan) -> int:
    """Nodes for three zones are one concession, not three."""
    return sum(harm for _, harm in {(change.kind, change.harm) for change in plan})


def _kinds(plan: Plan) -> set[str]:
    return {change.kind for change in plan}
