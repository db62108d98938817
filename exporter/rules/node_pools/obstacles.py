"""Why a NodePool that suits a pod gives it no node, its `limits` aside."""

from collections.abc import Iterator

from exporter.model import causes
from exporter.model.node_pools import NODE_CLASSES, Launch, NodePool
from exporter.model.nodes import NodeCondition
from exporter.model.text import amount_of, listed, quoted
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pool_evidence import PoolEvidence
from exporter.rules.node_pools.offer import Offer

REGISTERS_WITHIN = 15 * 60
"""Karpenter gives up a NodeClaim that has no node by then."""

_READ_ITS_LOG = "Check that Karpenter runs, and read its log."


def not_ready(pool: NodePool) -> Blocker | None:
    return (
        Blocker(causes.POOL_NOT_READY, NotReady(pool), pool.name) if pool.not_ready or pool.deleting else None
    )


def ignores_claims(pool: NodePool, *, has_said_so: bool) -> Blocker:
    return Blocker(causes.POOL_MISMATCH, IgnoresClaims(pool, has_said_so), pool.name, "yes", "platform")


def not_joining(offer: Offer, now: float) -> Blocker | None:
    """If the pool says that its NodeClaims fail, or each of those that are under way for the pod does."""
    spec, launches = offer.pool.spec, [each.launch for each in offer.launching() if each.launch]
    failing = [each for each in launches if each.is_refused or 0 < each.since < now - REGISTERS_WITHIN]
    if not (spec.not_registering or (failing and failing == launches)):
        return None
    evidence = NotJoining(spec, next(iter(failing or launches), None), replaced=bool(spec.not_registering))
    return Blocker(causes.POOL_NOT_READY, evidence, spec.name)


def unseen_launch(name: str, since: float) -> Launch:
    """Of a NodeClaim that only an event names."""
    return Launch(name, since, NodeCondition("", ""))


def _said(condition: NodeCondition) -> str:
    name, status, reason, message = condition
    state = f"{name}={status or 'Unknown'}" + (f" ({reason})" if reason else "")
    return f"{state}: {quoted(message)}" if message else f"{state}."


def _class_of(pool: NodePool) -> str:
    kind, name = pool.node_class
    return f"{kind or 'NodeClass'} {name}".strip()


def _trouble_of_class(pool: NodePool, pending: PendingPod) -> str:
    kind, name = pool.node_class
    found = pending.cluster.all(NODE_CLASSES[kind]).get(name) if kind in NODE_CLASSES else None
    return " ".join(
        f"The {_class_of(pool)} has {_said(each)}" for each in (found.failing[:3] if found else ())
    )


class Obstacle(PoolEvidence, frozen=True):
    pool: NodePool

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        summary, _, detail = self.describe(ctx.blocker, ctx.pending).step.partition(". ")
        yield ctx.by_hand(Harm.SETTING, summary.removesuffix("."), detail=detail)


class NotReady(Obstacle, frozen=True):
    @property
    def summary(self) -> str:
        return f"The NodePool {self.pool.name} is not ready."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        pool, condition = self.pool, self.pool.not_ready
        if pool.deleting or condition is None:
            text = f"The NodePool {pool.name} is being deleted, so Karpenter launches no node from it."
            return Description(
                text, f"Create the NodePool {pool.name} again once it is gone, or use another."
            )
        text = f"The NodePool {pool.name} is not ready, so Karpenter launches no node from it."
        if "NodeClass" not in condition.type + condition.reason + condition.message:
            step = f"Correct the NodePool {pool.name}." if condition.message else _READ_ITS_LOG
            return Description(f"{text} It has {_said(condition)} {_trouble_of_class(pool, pending)}", step)
        step = f"Repair the {_class_of(pool)}, which the NodePool {pool.name} uses."
        if condition.reason in {"NodeClassNotFound", "NodeClassTerminating"}:
            step = f"Create the {_class_of(pool)}, or correct the nodeClassRef of the NodePool {pool.name}."
        behind = _trouble_of_class(pool, pending)
        return Description(f"{text} For its {_class_of(pool)} it has {_said(condition)} {behind}", step)


class _Reported(Obstacle, frozen=True):
    @property
    def is_reported(self) -> bool:
        return True


class NotJoining(_Reported, frozen=True):
    launch: Launch | None
    replaced: bool
    """Earlier NodeClaims have been given up."""

    @property
    def summary(self) -> str:
        return f"The NodeClaims of the NodePool {self.pool.name} do not become nodes."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        pool, launch = self.pool, self.launch
        stage = launch.awaits.type if launch else ""
        if pool.not_registering and not (launch and launch.is_refused):
            is_registration = pool.not_registering.reason in {"RegistrationFailed", ""}
            stage = "Registered" if is_registration else "Launched"
        fault, step = {
            "Launched": (
                "fail to launch",
                f"Clear what keeps the cloud from launching nodes for the NodePool {pool.name}. "
                "For a quota or a lack of capacity, raise the quota, or allow more instance types or zones.",
            ),
            "Registered": (
                "are launched, but do not register as nodes",
                f"Find out why the machines of the NodePool {pool.name} do not join the cluster. Read one's "
                f"boot log, and check the role, the network and the user data in its {_class_of(pool)}.",
            ),
            "Initialized": (
                "have nodes that are not initialized in the usual time",
                f"Repair the agent or device plugin that the new nodes of the NodePool {pool.name} wait for.",
            ),
        }.get(
            stage,
            ("are deleted before they become nodes", f"Read the events of its NodeClaims. {_READ_ITS_LOG}"),
        )
        sentences = [f"The NodeClaims of the NodePool {pool.name} {fault}."]
        sentences += ["Karpenter replaces them, to no effect."] * self.replaced
        sentences += (
            [f"The NodeClaim {launch.name} has {_said(launch.awaits)}"]
            if launch and launch.awaits.type
            else []
        )
        sentences += [f"The pool has {_said(pool.not_registering)}"] if pool.not_registering else []
        return Description(" ".join([*sentences, _trouble_of_class(pool, pending)]), step)


class Stalled(_Reported, frozen=True):
    minutes: int

    @property
    def summary(self) -> str:
        return f"The NodePool {self.pool.name} has given it no node in the usual time."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        pool = self.pool
        unseen = "" if pool.has_status else "It has no status, so Karpenter may never have seen it."
        return Description(
            f"The NodePool {pool.name} suits it and is within its limits, but has given it no node in over "
            f"{self.minutes} minutes. {unseen} {_trouble_of_class(pool, pending)}",
            f"Check that Karpenter runs, and read what its log says of the NodePool {pool.name}.",
        )


class Refused(_Reported, frozen=True):
    """Karpenter's own words, for what only it knows: the instance types, and what the cloud has of them."""

    words: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name = self.pool.name
        text = f"By its template the NodePool {name} suits it, but Karpenter says: {quoted(self.words)}"
        if "resources" in self.words and (requests := pending.needs.requests):
            text += f" It asks for {listed(amount_of(*each) for each in requests[:8])}."
        if "offering" in self.words:
            return Description(
                text, f"Allow more instance types, zones or capacity types in the NodePool {name}."
            )
        return Description(
            text, f"Change what it asks for, or allow a node that suits it in the NodePool {name}."
        )


class IgnoresClaims(_Reported, frozen=True):
    """From 1.7, Karpenter by default passes over a pod that has ResourceClaims."""

    has_said_so: bool

    @property
    def summary(self) -> str:
        return "By default, Karpenter launches no node for a pod with ResourceClaims."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        why = f"{self.summary} It has nominated none for this one."
        if self.has_said_so:
            why = "Karpenter says that it launches no node for a pod with ResourceClaims."
        return Description(
            f"The NodePool {self.pool.name} suits it, but does not grow for it. {why}",
            f"Keep nodes for it in a static NodePool like {self.pool.name}, with replicas. Or ask for the "
            "device as an extended resource, or see whether Karpenter's provider supports "
            "--ignore-dra-requests=false.",
        )


class Awaited(Obstacle, frozen=True):
    launch: Launch | None

    @property
    def summary(self) -> str:
        if self.launch:
            return (
                f"Karpenter is launching the NodeClaim {self.launch.name}, of the NodePool {self.pool.name}."
            )
        return f"The NodePool {self.pool.name} can give it a node."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return Description(f"No present node suits it. {self.summary}", "Wait for the node.")
