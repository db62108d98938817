"""Quotas and admission."""

from collections.abc import Iterator

from exporter.diagnose import causes
from exporter.diagnose.evidence import QuotaExceeded, QuotaShort, Refused
from exporter.diagnose.spelling import meant_by
from exporter.fixes import edits
from exporter.fixes.change import Change, Harm, RaiseQuota, Waive
from exporter.fixes.commands import kubectl, merge_patch
from exporter.fixes.follow_up import retry
from exporter.fixes.remedies.impasse import Impasse, edit
from exporter.quantities import exact_quantity
from exporter.values import Reference


def quota_short(evidence: QuotaShort, at: Impasse) -> Iterator[Change]:
    hard = {need.resource: need.used + need.in_all for need in evidence.needs}
    written = {name: exact_quantity(name, amount) for name, amount in hard.items()}
    quota = Reference("v1", "ResourceQuota", at.subject.namespace, evidence.quota)
    yield at.change(
        "raise quota",
        Harm.CAPACITY,
        f"Raise the quota {quota.name} to {', '.join(map('='.join, written.items()))}",
        RaiseQuota(quota.name, hard),
        command=merge_patch(quota, {"hard": written}),
        detail="A GitOps source needs the same edit.",
        cost="The namespace may take more of the cluster, which the quota's owner must agree to.",
    )


def quota_exceeded(evidence: QuotaExceeded, at: Impasse) -> Iterator[Change]:
    """The message's word, where the quota as it is now has room."""
    if evidence.quota in at.rehearsal.world.quotas and (step := retry(at.subject)):
        summary = f"Make its controller try again, for the quota {evidence.quota} has room now"
        yield at.change("retry", Harm.CORRECTION, summary, Waive(at.blocker.finding), command=step.command)


def refused(evidence: Refused, at: Impasse) -> Iterator[Change]:
    """The API server names one objection at a time, so another may follow."""
    name, waiver = evidence.by, Waive(at.blocker.finding)
    if at.blocker.cause is causes.SERVICE_ACCOUNT_MISSING:
        yield at.by_hand(
            Harm.SETTING,
            f"Create the ServiceAccount {name}",
            command=kubectl(at.subject.namespace, "create", "serviceaccount", name),
            cost="It has no permissions until some are bound to it.",
        )
    elif at.blocker.cause is causes.PRIORITY_CLASS_MISSING:
        meant = meant_by(name, tuple(each.name for each in at.subject.priority_classes))
        yield at.change(
            "priority class",
            Harm.CORRECTION if meant else Harm.WEAKENING,
            f"Correct priorityClassName to {meant}" if meant else f"Drop its priorityClassName {name}",
            edit(edits.set_fields, {"priorityClassName": meant}),
            waiver,
            cost="" if meant else "It gets the default priority.",
            modelled=False,
        )
        yield at.by_hand(Harm.ADAPTATION, f"Create the PriorityClass {name}")
