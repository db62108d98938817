"""Quotas and admission."""

from collections.abc import Iterator

from exporter.diagnosis.evidence import QuotaExceeded, QuotaShort, Refused
from exporter.fixes.ordering import retry_command
from exporter.fixes.patches import undone_by
from exporter.fixes.remedies.context import Context, edit
from exporter.fixes.remedies.limit_ranges import wider_limit_ranges, within_limit_ranges
from exporter.model import causes
from exporter.model.changes import Assume, CreateServiceAccount, SetQuota
from exporter.model.quantities import exact_quantity
from exporter.model.references import Reference
from exporter.model.spelling import is_typo, meant_by
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.kubectl import kubectl, merge_patch


def quota_short(evidence: QuotaShort, at: Context) -> Iterator[Cure]:
    hard = {need.resource: need.used + need.in_all for need in evidence.needs}
    written = {name: exact_quantity(name, amount) for name, amount in hard.items()}
    quota = Reference("v1", "ResourceQuota", at.subject.namespace, evidence.quota)
    [managers] = (each.managed_by for each in at.subject.snapshot.quotas if each.name == quota.name)
    yield at.cure(
        "raise quota",
        Harm.CAPACITY,
        f"Raise the quota {quota.name} to {', '.join(map('='.join, written.items()))}",
        SetQuota(quota.name, hard),
        command=merge_patch(quota, {"hard": written}),
        detail=undone_by(managers),
        cost="The namespace may take more of the cluster, which the quota's owner must agree to.",
    )


def quota_exceeded(evidence: QuotaExceeded, at: Context) -> Iterator[Cure]:
    """The message's word, where the quota as it is now has room."""
    if evidence.quota in at.outcome.state.quotas.hard and (refusal := at.subject.refusal):
        summary = f"Make its controller try again, for the quota {evidence.quota} has room now"
        yield at.by_hand(Harm.CORRECTION, summary, command=retry_command(refusal, at.subject))


def refused(evidence: Refused, at: Context) -> Iterator[Cure]:
    name = evidence.by
    # What only the API server reports, the simulation cannot see to be cured.
    unseen = () if evidence.foreseen else (Assume(at.blocker.finding),)
    if at.blocker.cause is causes.SERVICE_ACCOUNT_MISSING:
        yield at.cure(
            "service account",
            Harm.SETTING,
            f"Create the ServiceAccount {name}",
            CreateServiceAccount(name),
            *unseen,
            command=kubectl(at.subject.namespace, "create", "serviceaccount", name),
            cost="It has no permissions until some are bound to it.",
        )
    elif at.blocker.cause is causes.PRIORITY_CLASS_MISSING:
        meant = meant_by(name, tuple(at.subject.snapshot.policies.priority_classes))
        yield at.cure(
            "priority class",
            Harm.CORRECTION if meant else Harm.WEAKENING,
            f"Correct priorityClassName to {meant}" if meant else f"Drop its priorityClassName {name}",
            edit(edits.set_fields, {"priorityClassName": meant}),
            *unseen,
            cost="" if meant else "It gets the default priority.",
        )
        if not (meant and is_typo(name, meant)):
            yield at.by_hand(Harm.ADAPTATION, f"Create the PriorityClass {name}")
    elif at.blocker.cause in {causes.LIMIT_RANGE, causes.INVALID} and evidence.foreseen:
        yield from within_limit_ranges(at)
        yield from wider_limit_ranges(at)
    elif at.blocker.cause is causes.POD_SECURITY and evidence.foreseen:
        summary = f"Make its template meet the Pod Security level {name}"
        yield at.by_hand(
            Harm.ADAPTATION, summary, detail=f"Its namespace enforces that now, and {evidence.message}."
        )
