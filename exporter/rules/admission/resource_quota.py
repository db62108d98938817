"""ResourceQuota: a quota that has too little left for the workload's pods, or that is missing."""

from collections.abc import Iterator
from typing import NamedTuple

from exporter.model.changes import SetQuota
from exporter.model.policies import Quota
from exporter.model.quantities import exact_quantity
from exporter.model.references import Reference
from exporter.model.text import quote, some_of
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, Evidence
from exporter.rules.framework.kubectl import merge_patch, undone_by
from exporter.rules.framework.pending_pod import PendingPod


class QuotaUse(NamedTuple):
    """The amounts are spelt as in the API server's message."""

    resource: str
    needed: str
    used: str
    hard: str


class QuotaExceeded(Evidence, frozen=True):
    """From the API server's refusal of one pod."""

    quota: str
    uses: tuple[QuotaUse, ...]

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        figures = (
            f"{use.resource} has {use.used or '?'} used of {use.hard or '?'}, and one more needs {use.needed}"
            for use in self.uses[:8]
        )
        names = some_of(use.resource for use in self.uses)
        missing = f" for {pending.pods:,} more pods" if pending.pods > 1 else ""
        return Description(
            f"The quota {self.quota} has too little left: {quote('; '.join(figures))}.",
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


class QuotaShort(Evidence, frozen=True):
    """From the simulation in a workload's explanation. It counts all the pods that are yet to be created."""

    quota: str
    needs: tuple[QuotaNeed, ...]

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        def figures(need: QuotaNeed) -> str:
            used, hard, each, in_all = (exact_quantity(need.resource, amount) for amount in need[1:])
            return f"{need.resource} has {used} used of {hard}, and its pods need {in_all} more ({each} each)"

        return Description(
            f"The quota {self.quota} has too little left: {'; '.join(map(figures, self.needs))}.",
            f"Raise {some_of(need.resource for need in self.needs)} in the quota {self.quota}, "
            "or free some in its namespace.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        hard = {need.resource: need.used + need.in_all for need in self.needs}
        written = {name: exact_quantity(name, amount) for name, amount in hard.items()}
        quota = Reference("v1", "ResourceQuota", ctx.pod.namespace, self.quota)
        [managers] = (
            each.managed_by for each in ctx.infos.cluster.all(Quota).values() if each.name == quota.name
        )
        yield ctx.cure(
            "raise quota",
            Harm.CAPACITY,
            f"Raise the quota {quota.name} to {', '.join(map('='.join, written.items()))}",
            SetQuota(quota.name, hard),
            command=merge_patch(quota, {"hard": written}),
            detail=undone_by(managers),
            cost="The namespace may take more of the cluster, which the quota's owner must agree to.",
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
