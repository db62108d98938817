"""Pods that the API server refuses, with its own words."""

from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import NoQuota, QuotaExceeded, QuotaNeed, QuotaShort, Refused
from exporter.diagnosis.sentences.scene import Description, Scene
from exporter.model import causes
from exporter.model.quantities import exact_quantity
from exporter.model.text import quote, quoted, some_of

_CHANGE_IT = "Change what it names in the pod's template"
_REFUSERS = {
    causes.REQUEST_UNSPECIFIED: ("The quota {} needs a request or limit that is not set", ""),
    causes.USAGE_UNKNOWN: ("A quota's usage is not known", ""),
    causes.WEBHOOK_UNREACHABLE: (
        "The webhook {} does not answer",
        "Bring back the service behind {}. If its own pods are refused too, exempt their namespace from it.",
    ),
    causes.WEBHOOK_DENIED: ("The webhook {} denies its pods", f"{_CHANGE_IT}, or ask the owners of {{}}."),
    causes.POLICY: ("The policy {} denies its pods", f"{_CHANGE_IT}, or ask the policy's owners."),
    causes.POD_SECURITY: ("Its namespace enforces the Pod Security level {}", f"{_CHANGE_IT}."),
    causes.SERVICE_ACCOUNT_MISSING: (
        "The ServiceAccount {} does not exist",
        "Create the ServiceAccount {} in its namespace, or correct serviceAccountName.",
    ),
    causes.PRIORITY_CLASS_MISSING: (
        "The PriorityClass {} does not exist",
        "Create the PriorityClass {}, or correct priorityClassName.",
    ),
    causes.RUNTIME_CLASS_MISSING: (
        "The RuntimeClass {} does not exist",
        "Create the RuntimeClass {}, or correct runtimeClassName.",
    ),
    causes.LIMIT_RANGE: ("A LimitRange in its namespace refuses its requests or limits", ""),
    causes.INVALID: ("Its pods are not valid", ""),
    causes.REFUSED: ("Its pods are refused", ""),
}


def refused(evidence: Refused, blocker: Blocker, _: Scene) -> Description:
    text, step = (each.format(evidence.by) for each in _REFUSERS[blocker.cause])
    if blocker.cause is causes.POLICY and not evidence.by:
        text = "A policy denies its pods"
    source = ":" if evidence.foreseen else ". The API server says:"
    return Description(f"{text}{source} {quoted(evidence.message)}", step or blocker.cause.fix)


def quota_exceeded(evidence: QuotaExceeded, _: Blocker, scene: Scene) -> Description:
    quota, uses = evidence
    figures = (
        f"{use.resource} has {use.used or '?'} used of {use.hard or '?'}, and one more needs {use.needed}"
        for use in uses[:8]
    )
    names, pods = some_of(use.resource for use in uses), scene.case.pods
    missing = f" for {pods:,} more pods" if pods > 1 else ""
    return Description(
        f"The quota {quota} has too little left: {quote('; '.join(figures))}.",
        f"Raise {names} in the quota {quota}{missing}, or free some in its namespace. "
        "The controller can take up to 17 minutes to try again.",
    )


def quota_short(evidence: QuotaShort, _: Blocker, __: Scene) -> Description:
    def figures(need: QuotaNeed) -> str:
        used, hard, each, in_all = (exact_quantity(need.resource, amount) for amount in need[1:])
        return f"{need.resource} has {used} used of {hard}, and its pods need {in_all} more ({each} each)"

    quota, needs = evidence
    return Description(
        f"The quota {quota} has too little left: {'; '.join(map(figures, needs))}.",
        f"Raise {some_of(need.resource for need in needs)} in the quota {quota}, "
        "or free some in its namespace.",
    )


def no_quota(evidence: NoQuota, _: Blocker, __: Scene) -> Description:
    needed_for = quote(evidence.needed_for)
    covering = f"with the scope {needed_for}" if evidence.is_scope else f"for {needed_for}"
    return Description(
        f"The API server admits such pods only under a ResourceQuota {covering}, and its namespace has none.",
        f"Create a ResourceQuota {covering} in its namespace.",
    )
