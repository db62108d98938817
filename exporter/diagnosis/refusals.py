"""Pods that the API server refuses. They are never created, so only their controller shows them."""

import re

from exporter.model import causes
from exporter.model.causes import Cause, Responsible
from exporter.model.events import REFUSAL_LIFETIME, Refusal
from exporter.rules.admission.refused import Refused
from exporter.rules.admission.resource_quota import NoQuota, QuotaExceeded, QuotaUse
from exporter.rules.framework.evidence import Blocker, resource_list
from exporter.rules.framework.wording import NAME

_NAMESPACE_ENDING = "because it is being terminated"
_SERVERS_FAULT = re.compile(
    r"etcdserver: |Internal error occurred|Timeout: |connection refused|the server (?:is|was|has) "
)
_NAME = r"([a-z0-9][\w.:-]{0,252})"
_QUOTED = rf"""\\?["']?{_NAME}\\?["']?"""
_NO_QUOTA = r"insufficient quota to (consume|match these scopes): ?(.*)"
_WRAPPER = re.compile(
    r'^(?:Error creating|create Pod \S+ in StatefulSet \S+ failed error): (?:pods "[^"]*" is forbidden: )?',
    re.IGNORECASE,
)
# A group captures who refuses.
_WORDINGS: list[tuple[Cause, re.Pattern[str]]] = [
    (cause, re.compile(pattern, re.IGNORECASE))
    for cause, pattern in (
        (
            causes.QUOTA_EXCEEDED,
            rf"exceeded quota: {_NAME}, requested: (\S*)(?: used: (\S*))?(?: limited: ([\w./=,+-]*\w))?",
        ),
        (causes.QUOTA_EXCEEDED, _NO_QUOTA),
        (causes.REQUEST_UNSPECIFIED, rf"failed quota: {_NAME}: must specify"),
        (causes.USAGE_UNKNOWN, rf"status unknown for quota: {_NAME}"),
        (causes.USAGE_UNKNOWN, r"quota usage is negative|resource quota evaluation timed out"),
        (causes.WEBHOOK_UNREACHABLE, rf"failed calling (?:admission )?webhook {_QUOTED}"),
        (causes.WEBHOOK_DENIED, rf"admission webhook {_QUOTED} denied the request"),
        (causes.POLICY, rf"(?:ValidatingAdmission)?Policy {_QUOTED} (?:with binding \S+ )?denied request"),
        (causes.POLICY, r"unable to validate against any |PodSecurityPolicy: |request denied by policy"),
        (causes.POD_SECURITY, r"""violates PodSecurity \\?["']?([a-z]{1,20})"""),
        (causes.SERVICE_ACCOUNT_MISSING, rf"\bserviceaccounts? {_QUOTED} not found"),
        (causes.PRIORITY_CLASS_MISSING, rf"no PriorityClass with name {_NAME} was found"),
        (causes.RUNTIME_CLASS_MISSING, rf"RuntimeClass {_QUOTED} not found"),
        (causes.LIMIT_RANGE, r"(?:(?:max|min)imum \S+ usage|max limit to request ratio) per [A-Z]\w+ is "),
        (causes.INVALID, r"""["'] is invalid: (?!: |ValidatingAdmissionPolicy)"""),
    )
]


def recognize_refusal(message: str) -> Blocker | None:
    """The earliest wording in the text wins, because a webhook or a policy may go on to quote any other."""
    matches = [(match, cause) for cause, pattern in _WORDINGS if (match := pattern.search(message))]
    if not matches:
        return None
    match, cause = min(matches, key=lambda found: found[0].start())
    if cause is causes.QUOTA_EXCEEDED:
        return _no_quota(match) if match.re.pattern == _NO_QUOTA else _over_quota(match)
    by = match[1] if match.lastindex else ""
    return Blocker(cause, Refused(_WRAPPER.sub("", message), by), by if cause.detail else "")


def _no_quota(match: re.Match[str]) -> Blocker:
    return Blocker(causes.QUOTA_EXCEEDED, NoQuota(match[2], is_scope=match[1] != "consume"))


def _over_quota(match: re.Match[str]) -> Blocker:
    quota, *lists = match.groups("")
    needed, used, hard = (dict(re.findall(r"([^,=]+)=([^,]*)", each)) for each in lists)
    names = [name for name in needed if re.fullmatch(NAME, name, re.IGNORECASE)]
    uses = tuple(QuotaUse(name, needed[name], used.get(name, ""), hard.get(name, "")) for name in names)
    return Blocker(causes.QUOTA_EXCEEDED, QuotaExceeded(quota, uses), resource_list(names))


def refusal_blocker(message: str) -> Blocker | None:
    """For a controller's FailedCreate event. A namespace that is being deleted counts for nothing."""
    if known := recognize_refusal(message):
        return known
    if _NAMESPACE_ENDING in message:
        return None
    responsible: Responsible | None = "platform" if _SERVERS_FAULT.search(message) else None
    return Blocker(causes.REFUSED, Refused(_WRAPPER.sub("", message)), responsible=responsible)


def refused_pods(refusal: Refusal, now: float) -> int:
    """How many pods are kept from existing at present."""
    event, controller = refusal.event, refusal.controller
    if now - event.last > REFUSAL_LIFETIME:
        return 0
    # Times are whole seconds, so a refusal and a creation may tie. A controller that creates pods in a batch
    # was then refused the rest of it. An ordered StatefulSet got its pod in the end, unless the refusal names
    # its next pod.
    is_of_the_rest = not controller.next_pod or f"Pod {controller.next_pod} in " in event.message
    tie = event.last == refusal.last_created and is_of_the_rest
    # ReplicaFailure goes at the first sync that succeeds, so it outlasts events that the recorder drops.
    refused_again = event.last > refusal.last_created or tie or controller.failing_since is not None
    return controller.missing if refused_again else 0


def refused_since(refusal: Refusal) -> float:
    began = refusal.controller.failing_since or refusal.first_refused
    return max(began, refusal.last_created, refusal.last_satisfied)
