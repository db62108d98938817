"""What in a NodePool's template keeps a pod off its nodes."""

import json
import math
from collections.abc import Iterator

from exporter.model import causes
from exporter.model.node_pools import INSTANCE_TYPE, NODE_POOL, NodePool
from exporter.model.quantities import format_quantity
from exporter.model.selectors import Requirement, Term, requirements_in
from exporter.model.spelling import is_typo, meant_by
from exporter.model.taints import HIDDEN_VALUE
from exporter.model.text import amount_of, some_of
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, resource_list
from exporter.rules.framework.kubectl import undone_by
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pod_edits import cpu_in_thousandths, tolerate
from exporter.rules.framework.pool_evidence import PoolEvidence
from exporter.rules.framework.request_sources import request_sources
from exporter.rules.framework.requests import lowering
from exporter.rules.framework.shared_cures import dropping
from exporter.rules.node_pools.offer import Offer
from exporter.rules.node_pools.requirements import (
    bear_on_each_other,
    by_key,
    is_well_known,
    narrowed,
    normalized,
    undefined,
    values_of,
)

_SIGNS = {"Gte": ">=", "Lte": "<="}
_MOST_COMPARED_VALUES = 4


def mismatches(offer: Offer) -> Iterator[Blocker]:
    spec = offer.pool.spec
    for wanted in offer.unmet:
        yield Blocker(causes.NO_MATCHING_NODE, Excluded(spec, wanted, correction(wanted, offer)), wanted.key)
    if offer.out_of_reach:
        yield Blocker(
            causes.VOLUME_NODE_AFFINITY, AwayFromVolumes(spec, offer.out_of_reach), "", "maybe", "platform"
        )
    for device in offer.may_lack:
        certain = bool(offer.sizes.types) or offer.rules_out(device)
        yield Blocker(causes.NOT_OFFERED, WithoutDevice(spec, device, certain), device)
    if offer.untolerated:
        yield Blocker(causes.UNTOLERATED, Reserved(spec, offer.untolerated), offer.untolerated[0])
    if offer.too_small:
        most = tuple((name, offer.sizes.most(name)) for name in offer.too_small)
        evidence = TooSmall(spec, most, is_allocatable=bool(offer.sizes.types))
        yield Blocker(causes.TOO_LARGE, evidence, resource_list(offer.too_small))


def correction(wanted: Requirement, offer: Offer) -> Requirement | None:
    """The requirement that the pool would meet, if this one looks like a typo of it."""
    allowed, key = offer.pool.allowed, normalized(wanted.key)
    if wanted.is_field or wanted.operator not in {"In", "Exists"}:
        return None
    if key in allowed:
        values = () if allowed[key].complement else tuple(sorted(allowed[key].listed))
        meant = (meant_by(each, values) for each in wanted.values[:_MOST_COMPARED_VALUES])
        corrected = wanted._replace(values=tuple(filter(None, meant)))
    else:
        corrected = wanted._replace(key=next((each for each in allowed if is_typo(key, each)), ""))
    is_met = corrected.key in allowed and allowed[corrected.key].both(values_of(corrected)).is_possible
    # One letter tells m6i from m6g, and amd64 from arm64.
    is_another = is_well_known(key) and undefined(key).both(values_of(wanted)).is_possible
    return corrected if is_met and corrected != wanted and not is_another else None


def spelt(requirements: Term, pool: NodePool, pending: PendingPod) -> str:
    """A label's value is hidden where it is also a taint's: pools often use one pair for both."""

    def one(requirement: Requirement) -> str:
        key, operator, values, _ = requirement
        if operator in _SIGNS:
            return f"{key}{_SIGNS[operator]}{some_of(values)}"
        shown = tuple(HIDDEN_VALUE if _is_taint(key, each, pool) else each for each in values)
        return pending.requirement(requirement._replace(values=shown))

    return " and ".join(map(one, requirements[:6]))


def _is_taint(key: str, value: str, pool: NodePool) -> bool:
    return bool(value) and any(each[:2] == (key, value) for each in pool.taints)


def _about(key: str, pool: NodePool) -> Term:
    return tuple(each for each in pool.requirements if bear_on_each_other(each.key, key))


def _changing(pool: NodePool, summary: str, ctx: CureContext) -> Cure:
    cost = f"Other pods may then get such nodes too. {undone_by(pool.managers)}"
    return ctx.by_hand(Harm.DISRUPTION, summary, cost=cost)


class Mismatch(PoolEvidence, frozen=True):
    pool: NodePool


class Excluded(Mismatch, frozen=True):
    requirement: Requirement
    meant: Requirement | None

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        pool, wanted = self.pool, self.requirement
        written, own = spelt((wanted,), pool, pending), _about((self.meant or wanted).key, pool)
        has, subject = spelt(own, pool, pending), f"It asks for {written}, and the NodePool {pool.name}"
        if self.meant:
            meant = spelt((self.meant,), pool, pending)
            step = f"Correct {written} to {meant}, if that is the pool that it means."
            return Description(f"{subject} offers {has}.", step)
        step = f"Change or drop the requirement of {written}, or allow it in the NodePool {pool.name}."
        key = normalized(wanted.key)
        if not own and is_well_known(key):
            return Description(f"It asks for {written}, which no node of Karpenter's can have.", step)
        if not own:
            return Description(
                f"{subject} does not define that label, so Karpenter launches no node for it.", step
            )
        if not self._is_allowed:
            return Description(f"{subject} allows only {has}.", step)
        if least := self._min_values:
            text = f"{subject} has minValues: {least} on {key}, which is more values than that leaves."
            return Description(text, f"Allow it more values of {key}, or lower the pool's minValues.")
        text = f"It asks for {written}, and for other values of that label too."
        return Description(text, "Drop one of the two.")

    @property
    def _is_allowed(self) -> bool:
        own = _about(self.requirement.key, self.pool)
        return bool(own) and not narrowed(by_key(own), [self.requirement], {})[1]

    @property
    def _min_values(self) -> int:
        key = normalized(self.requirement.key)
        return max((least for each, least in self.pool.min_values if normalized(each) == key), default=0)

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        pool, wanted, meant = self.pool, self.requirement, self.meant
        written = spelt((wanted,), pool, ctx.pending)
        if meant:
            secret = any(_is_taint(meant.key, each, pool) for each in meant.values)
            yield ctx.cure(
                "point",
                Harm.CORRECTION,
                f"Correct {written} to {spelt((meant,), pool, ctx.pending)}",
                edit(edits.change_requirement, wanted, meant)._replace(showable=not secret),
                detail=f"The NodePool {pool.name} has the value." if secret else "",
            )
            return
        if not self._is_allowed and wanted.key != NODE_POOL:
            yield _changing(pool, f"Allow {written} in the NodePool {pool.name}", ctx)
        elif self._min_values:
            yield _changing(pool, f"Lower the minValues of {wanted.key} in the NodePool {pool.name}", ctx)
            # A rollout keeps the old pod, and Karpenter puts the new one on the same invalid NodeClaim.
            return
        if not any(_is_taint(wanted.key, each, pool) for each in wanted.values):
            yield dropping([wanted], ctx)


class AwayFromVolumes(Mismatch, frozen=True):
    requirements: Term

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        pool, where = self.pool, pending.term(self.requirements)
        own = spelt(_about(self.requirements[0].key, pool), pool, pending)
        instead = f": it has {own}" if own else ""
        keys = {normalized(each.key) for each in self.requirements}
        step = f"Allow {pending.term(tuple(r._replace(key=normalized(r.key)) for r in self.requirements))}"
        step += f" in the NodePool {pool.name}"
        if any(normalized(each.key) in keys for each in requirements_in(pending.needs.affinities)):
            step += ", and in its own selector"
        return Description(
            f"Its volumes need a node with {where}, which the NodePool {pool.name} cannot give it{instead}.",
            f"{step}.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        yield _changing(self.pool, self.describe(ctx.blocker, ctx.pending).step.removesuffix("."), ctx)


class WithoutDevice(Mismatch, frozen=True):
    device: str
    certain: bool

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name, device = self.pool.name, self.device
        text = f"Nothing shows that the NodePool {name} has instance types with {device}."
        if self.certain:
            text = f"The instance types that the NodePool {name} allows it have no {device}."
        if own := _about(INSTANCE_TYPE, self.pool):
            text += f" It has {spelt(own, self.pool, pending)}."
        return Description(
            text, f"Check the name {device}, and allow an instance type that has it in {name}."
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        summary = f"Allow an instance type that has {self.device} in the NodePool {self.pool.name}"
        yield _changing(self.pool, summary, ctx)._replace(harm=Harm.CAPACITY)


class Reserved(Mismatch, frozen=True):
    keys: tuple[str, ...]

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        near = [each.key for each in pending.needs.tolerations if each.key in self.keys]
        differs = f" Its toleration of {some_of(near)} has another value or effect." if near else ""
        tolerations = ", ".join(f"{{key: {json.dumps(key)}, operator: Exists}}" for key in self.keys[:20])
        return Description(
            f"The NodePool {self.pool.name} gives its nodes {self._taints}, which it does not tolerate, "
            f"so Karpenter launches none for it.{differs}",
            f"It needs tolerations: [{tolerations}], if it belongs there.",
        )

    @property
    def _taints(self) -> str:
        return f"the {'taint' if len(self.keys) == 1 else 'taints'} {some_of(self.keys, most=20)}"

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        present = sorted({(each.key, each.effect) for each in self.pool.taints if each.key in self.keys})
        tolerations = [{"key": key, "operator": "Exists", "effect": effect} for key, effect in present]
        yield ctx.cure(
            "tolerate",
            Harm.SETTING,
            f"Tolerate {self._taints}",
            edit(tolerate, tolerations),
            cost=f"It may then run on every node that {some_of(self.keys)} reserves: "
            "check that it belongs there.",
        )


class TooSmall(Mismatch, frozen=True):
    most: tuple[tuple[str, float], ...]
    """For each resource, the most that a node has. Infinite for a request that only a typo explains."""
    is_allocatable: bool

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        requests, names, pool = dict(pending.needs.requests), [name for name, _ in self.most], self.pool.name
        wanted = " and ".join(amount_of(name, requests.get(name)) for name in names)
        asks = " ".join([f"It asks for {wanted}.", *request_sources(names, pending)])
        if math.inf in dict(self.most).values():
            return Description(
                f"{asks} A number without a unit is whole CPUs, and m stands for thousandths of one.",
                "Check the unit of its cpu request.",
            )
        sizes = " and ".join(
            amount_of(name, int(most) + (not self.is_allocatable)) for name, most in self.most
        )
        reserved = "allocatable" if self.is_allocatable else "before the system's share"
        name, most = self.most[0]
        return Description(
            f"{asks} The largest node that the NodePool {pool} allows it has {sizes} {reserved}.",
            f"Lower its {name} request below {format_quantity(name, int(most) + (not self.is_allocatable))}, "
            f"or allow a larger instance type in {pool}.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        name, most = self.most[0]
        if corrections := list(cpu_in_thousandths(ctx) if name == "cpu" else ()):
            yield from corrections
        if most == math.inf:
            return
        summary = f"Allow a larger instance type in the NodePool {self.pool.name}"
        yield _changing(self.pool, summary, ctx)._replace(harm=Harm.CAPACITY)
        if self.is_allocatable and not corrections:
            highest = min(int(most), dict(ctx.pod.needs.requests)[name] - 1)
            yield from lowering(name, highest, highest // 8, Harm.ADAPTATION, ctx)
