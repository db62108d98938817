"""ResourceQuota: a quota that has too little left for the workload's pods, or that is missing."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from exporter.model import causes
from exporter.model.changes import Assume, LiftQuotas, SetQuota
from exporter.model.policies import Quota
from exporter.model.quantities import bytes_meant, exact_quantity, parse_quantity, unit_hint
from exporter.model.references import Reference
from exporter.model.text import quote, some_of
from exporter.rules.admission.quota_holders import held_under, what_fills
from exporter.rules.framework.cure import Cure, Harm, SetStrategy
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, Evidence
from exporter.rules.framework.kubectl import merge_patch, undone_by
from exporter.rules.framework.pending_pod import PendingPod

_MOST_EXPLAINED = 2
"""The most resources of one quota whose holders are named."""


class QuotaUse(NamedTuple):
    """The amounts are spelt as in the API server's message."""

    resource: str
    needed: str
    used: str
    hard: str

    def figures(self) -> str:
        hard = self.hard or "?"
        with suppress(ValueError):
            hard += unit_hint(self.resource, parse_quantity(hard))
        return f"{self.resource} has {self.used or '?'} used of {hard}, and one more needs {self.needed}"


class QuotaExceeded(Evidence, frozen=True):
    """From the API server's refusal of one pod."""

    quota: str
    uses: tuple[QuotaUse, ...]

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        figures = (use.figures() for use in self.uses[:8])
        names, fills = some_of(use.resource for use in self.uses), list[str]()
        for use in self.uses[:_MOST_EXPLAINED]:
            with suppress(ValueError):
                fills += what_fills(self.quota, use.resource, parse_quantity(use.needed), pending)
        missing = f" for {pending.pods:,} more pods" if pending.pods > 1 else ""
        return Description(
            " ".join([f"The quota {self.quota} has too little left: {quote('; '.join(figures))}.", *fills]),
            f"Raise {names} in the quota {self.quota}{missing}, or free some in its namespace. "
            "The controller can take up to 17 minutes to try again.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        """Once the quota has room again, the last refusal still stands until the controller retries."""
        exists = any(each.name == self.quota for each in ctx.infos.cluster.all(Quota).values())
        if exists and (command := ctx.retry_command()):
            summary = f"Make its controller try again, for the quota {self.quota} has room now"
            yield ctx.by_hand(Harm.CORRECTION, summary, command=command)


class QuotaNeed(NamedTuple):
    resource: str
    used: int
    hard: int
    each: int
    in_all: int


def raising(quota: Quota, namespace: str, needs: Iterable[QuotaNeed]) -> Cure:
    hard = {
        need.resource: max(need.used + need.in_all, bytes_meant(need.resource, need.hard) or 0)
        for need in needs
    }
    written = {name: exact_quantity(name, amount) for name, amount in hard.items()}
    return Cure(
        "raise quota",
        causes.QUOTA_EXCEEDED,
        Harm.CAPACITY,
        f"Raise the quota {quota.name} to {', '.join(map('='.join, written.items()))}",
        (SetQuota(quota.name, hard),),
        command=merge_patch(Reference("v1", "ResourceQuota", namespace, quota.name), {"hard": written}),
        detail=undone_by(quota.managed_by),
        cost="The namespace may take more of the cluster, which the quota's owner must agree to.",
    )


class QuotaShort(Evidence, frozen=True):
    """From the simulation in a workload's explanation. It counts all the pods that are yet to be created."""

    quota: str
    needs: tuple[QuotaNeed, ...]

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        def figures(need: QuotaNeed) -> str:
            used, hard, each, in_all = (exact_quantity(need.resource, amount) for amount in need[1:])
            hard += unit_hint(need.resource, need.hard)
            needs = f"its pods need {in_all} more ({each} each)" if need.in_all > 0 else f"a pod needs {each}"
            return f"{need.resource} has {used} used of {hard}, and {needs}"

        sentences = [f"The quota {self.quota} has too little left: {'; '.join(map(figures, self.needs))}."]
        for need in self.needs[:_MOST_EXPLAINED]:
            sentences += what_fills(self.quota, need.resource, need.each, pending)
        return Description(
            " ".join(dict.fromkeys(sentences)),
            f"Raise {some_of(need.resource for need in self.needs)} in the quota {self.quota}, "
            "or free some in its namespace.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        [quota] = (each for each in ctx.infos.cluster.all(Quota).values() if each.name == self.quota)
        yield raising(quota, ctx.pod.namespace, self.needs)
        yield from self._without_surge(ctx)

    def _without_surge(self, ctx: CureContext) -> Iterator[Cure]:
        """Never checked: an old pod holds its quota until it has stopped, so each new one is refused at
        first, and its ReplicaSet's delay grows."""
        top, old = ctx.controller, ctx.pending.details.old_pods
        if not (
            top and top.kind == "Deployment" and top.replicas > 1 and old and top.strategy.surge(top.replicas)
        ):
            return
        for need in self.needs:
            held = held_under(self.quota, need.resource, ctx.pending)
            own = sum(amount for pod, amount in held if ctx.pending.are_replicas([pod]))
            if need.used - own + top.replicas * need.each > need.hard:
                return
        yield ctx.cure(
            "maxUnavailable",
            Harm.ADAPTATION,
            "Let the rollout stop an old pod first, with maxSurge: 0 and maxUnavailable: 1",
            SetStrategy(top.strategy._replace(max_surge="0", max_unavailable="1")),
            LiftQuotas(),
            Assume(ctx.blocker.finding),
            cost="After each old pod has stopped, the ReplicaSet can take up to 17 minutes to try again.",
        )


class NoQuota(Evidence, frozen=True):
    """The API server admits such pods only under a quota, and there is none."""

    needed_for: str
    is_scope: bool

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        needed_for = quote(self.needed_for)
        covering = f"with the scope {needed_for}" if self.is_scope else f"for {needed_for}"
        return Description(
            f"The API server admits such pods only under a ResourceQuota {covering}, "
            "and its namespace has none.",
            f"Create a ResourceQuota {covering} in its namespace.",
        )
