"""For pods that an operator is refused. Their template is not read, so nothing is simulated."""

from exporter.fixes.proposal import Advised, ProposedFix, advised_fix
from exporter.fixes.steps import FixStep
from exporter.fixes.subject import Subject
from exporter.model import causes
from exporter.model.policies import Quota
from exporter.model.quantities import parse_quantity
from exporter.rules.admission.refused import Refused
from exporter.rules.admission.resource_quota import QuotaExceeded, QuotaNeed, raising
from exporter.simulation.admission.pod_security import level_of


def operator_fix(subject: Subject, advised: Advised) -> ProposedFix:
    why = f"The {subject.case.operated} is not read, so it may lack more pods, or meet another blocker next."
    quota, needs = _quota_and_needs(subject)
    if not (quota and (short := list(filter(_is_short, needs)))):
        return advised_fix(advised, subject, why)
    cure = raising(quota, subject.namespace, short)
    return ProposedFix(f"{cure.summary}.", cure.cost, [FixStep(cure.cause, cure.text, cure.command)], [why])


def awaited_from_operator(subject: Subject) -> list[str]:
    """Empty unless what refused its pods has changed since."""
    if not (change := _what_has_changed(subject)):
        return []
    return [
        f"{change}, and the operator of the {subject.case.operated} can take up to 17 minutes to try again."
    ]


def _what_has_changed(subject: Subject) -> str:
    blocker, policies = subject.case.diagnosis.blockers[0], subject.snapshot.policies
    if not isinstance(blocker.evidence, Refused):
        quota, needs = _quota_and_needs(subject)
        has_room = needs and not any(map(_is_short, needs))
        return f"The quota {quota.name} has room now" if quota and has_room else ""
    name = blocker.evidence.by
    if blocker.cause is causes.POD_SECURITY:
        is_labelled = any(key.endswith("/enforce") for key, _ in policies.namespace.labels)
        is_open = is_labelled and level_of(policies.namespace) == "privileged"
        return "Its namespace has the Pod Security level privileged now" if is_open else ""
    if blocker.cause is causes.SERVICE_ACCOUNT_MISSING:
        exists = subject.namespace in subject.background.accounts_elsewhere.get(name, ())
        return f"The ServiceAccount {name} exists now" if exists else ""
    kind, present = {
        causes.PRIORITY_CLASS_MISSING: ("PriorityClass", policies.priority_classes),
        causes.RUNTIME_CLASS_MISSING: ("RuntimeClass", policies.runtime_classes),
    }.get(blocker.cause, ("", ()))
    return f"The {kind} {name} exists now" if name in present else ""


def _quota_and_needs(subject: Subject) -> tuple[Quota | None, list[QuotaNeed]]:
    """The quota as it is now, and what the refused pods need of it by the API server's words."""
    evidence, pods = subject.case.diagnosis.blockers[0].evidence, subject.case.pods
    if not isinstance(evidence, QuotaExceeded):
        return None, []
    quota = next((each for each in subject.snapshot.quotas if each.name == evidence.quota), None)
    needs = []
    try:
        for use in evidence.uses:
            if quota and (name := use.resource) in quota.hard:
                used = quota.used[name] if name in quota.used else parse_quantity(use.used)
                each = parse_quantity(use.needed)
                needs.append(QuotaNeed(name, used, quota.hard[name], each, pods * each))
    except ValueError:
        return quota, []
    return quota, needs


def _is_short(need: QuotaNeed) -> bool:
    return need.used + need.in_all > need.hard
