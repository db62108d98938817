"""The objects behind a refusal, which the API server's message does not name."""

import json
import re

from exporter.model import causes
from exporter.model.causes import Cause
from exporter.model.pod_spec import containers
from exporter.model.spelling import meant_by
from exporter.model.text import pod_list, some_of
from exporter.rules.framework.addons import Addon, trouble_of
from exporter.rules.framework.evidence import Description
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pod_status import status_of

_SERVICE = re.compile(r"https://([a-z0-9-]{1,63})\.([a-z0-9-]{1,63})\.svc\b")
_UNSPECIFIED = re.compile(r" for: ([a-z0-9,-]{1,2000})")
_MOST_REASONS = 3
_OF_THE_HOST = re.compile(r"host namespaces|hostPath|hostPort|non-default capabilities|privileged \(")
_GRANTED_POLICY = re.compile(r"security context constraint|PodSecurityPolicy|pod security policy")


def behind(cause: Cause, by: str, message: str, pending: PendingPod) -> Description | None:
    policies = pending.details.policies
    if cause in {causes.LIMIT_RANGE, causes.INVALID}:
        return _limit_ranges(cause, pending)
    if cause is causes.REQUEST_UNSPECIFIED:
        return _injected(
            {name for names in _UNSPECIFIED.findall(message) for name in names.split(",")}, pending
        )
    if cause is causes.POD_SECURITY:
        words = _pod_security(by, pending).with_cause(_needs_the_host(message))
        return words.with_cause(_injected(_containers_in(message), pending))
    if cause is causes.POLICY and (policy := _GRANTED_POLICY.search(message)):
        return _not_granted(policy[0], pending)
    if cause is causes.WEBHOOK_UNREACHABLE:
        return _configuration_of(by, pending).with_cause(
            _service_behind(message, pending) or _way_to_it(message)
        )
    if cause is causes.WEBHOOK_DENIED:
        return _configuration_of(by, pending)
    if cause is causes.REFUSED and re.search(
        r"namespace (?:node label selector|tolerations|whitelist)", message
    ):
        keys = some_of(policies.namespace.annotations)
        return Description(f"Its namespace sets that by the annotation {keys}.", "") if keys else None
    places = set(pending.details.background.accounts_elsewhere.get(by, ()))
    if cause is causes.SERVICE_ACCOUNT_MISSING and places and pending.namespace not in places:
        where = some_of(places, 3)
        return Description(
            f"There is one in {where}, but a pod can use only its own namespace's ServiceAccounts.",
            f"Create {by} and its role bindings for {pending.namespace}, or run the pod in {where}.",
        )
    names = {
        causes.SERVICE_ACCOUNT_MISSING: ("serviceaccounts", policies.service_accounts),
        causes.PRIORITY_CLASS_MISSING: ("priorityclasses", policies.priority_classes),
        causes.RUNTIME_CLASS_MISSING: ("runtimeclasses", policies.runtime_classes),
    }
    kind, present = names.get(cause, ("", ()))
    if not present or kind in policies.unread or by in present:
        return None
    meant = meant_by(by, tuple(sorted(present)))
    return Description(f"There is {meant}." if meant else f"These exist: {some_of(present, 6)}.", "")


def _containers_in(message: str) -> set[str]:
    lists = re.findall(r'containers? ((?:"[a-z0-9-]{1,63}"(?:, )?){1,50})', message)
    return {name for each in lists for name in re.findall(r'"([^"]*)"', each)}


def _limit_ranges(cause: Cause, pending: PendingPod) -> Description | None:
    details = pending.details
    if reasons := [why for found, why in details.refusals if found is cause][:_MOST_REASONS]:
        step = "Give that container a limit of its own, no lower than its request."
        text = " ".join(f"{why[0].upper()}{why[1:]}." for why in reasons)
        return Description(text, step if cause is causes.INVALID else "")
    ranges = some_of(each.name for each in details.policies.limit_ranges)
    if (
        cause is causes.LIMIT_RANGE
        and ranges
        and details.template
        and (webhooks := pending.mutating_webhooks())
    ):
        text = f"Its template is within the LimitRange {ranges}, but {webhooks} may add to its pods."
        return Description(text, "")
    return None


def _injected(named: set[str], pending: PendingPod) -> Description | None:
    """The containers that the message names may be a webhook's."""
    if (template := pending.details.template) is None:
        return None
    spec = json.loads(template.spec)
    own = {each.get("name") for each in containers(spec)}
    if added := named - own:
        by = pending.mutating_webhooks() or "admission"
        return Description(
            f"The container {some_of(added)} is not in its template: {by} adds it.",
            f"Change what {by} sets on {some_of(added)}.",
        )
    inits = named & {each.get("name") for each in spec.get("initContainers", ())}
    return Description(f"That includes its init container {some_of(inits)}.", "") if inits else None


def _pod_security(level: str, pending: PendingPod) -> Description:
    policies, label = pending.details.policies, "pod-security.kubernetes.io/enforce"
    labels = dict(policies.namespace.labels)
    if labels.get(label) == level:
        return Description(f"The level comes from the label {label}={level} of {pending.namespace}.", "")
    if policies.namespace.name and label not in labels and "namespaces" not in policies.unread:
        return Description(
            f"{pending.namespace} has no label {label}, so that is the API server's default.", ""
        )
    return Description("", "")


def _needs_the_host(message: str) -> Description | None:
    """A node's agent cannot do without the host, so changing its template is no way out."""
    text = "If it needs that access to the host, it can run only in a namespace whose level is privileged."
    return Description(text, "") if _OF_THE_HOST.search(message) else None


def _not_granted(kind: str, pending: PendingPod) -> Description:
    template = pending.details.template
    name = json.loads(template.spec).get("serviceAccountName", "default") if template else ""
    account = f"its ServiceAccount {name}".rstrip()
    return Description(
        f"No {kind} that {account} may use allows such a pod.",
        f"Remove what the message names from the pod, or let {account} use a {kind} that allows it.",
    )


def _way_to_it(message: str) -> Description | None:
    if "x509" in message:
        return Description(
            "The API server reaches it, and does not trust its certificate.",
            "Renew the webhook's certificate, or correct the caBundle in its configuration.",
        )
    if re.search(r"deadline exceeded|[tT]imeout", message) and _SERVICE.search(message):
        step = "Check the webhook's pods, and that no firewall or NetworkPolicy shuts out the API server."
        return Description("", step)
    return None


def _configuration_of(name: str, pending: PendingPod) -> Description:
    for each in pending.details.policies.webhooks:
        if each.name == f"webhook {name}":
            kind = f"{'Mutating' if each.mutates else 'Validating'}WebhookConfiguration"
            return Description(f"The webhook is in the {kind} {each.configuration}.", "")
    return Description("", "")


def _service_behind(message: str, pending: PendingPod) -> Description | None:
    if not (found := _SERVICE.search(message)):
        return None
    service, namespace = found.groups()
    details, name = pending.details, f"{namespace}/{service}"
    if re.search(rf'services? \\?"{service}\\?" not found', message):
        return Description(
            f"The Service {name} does not exist, and the webhook's failurePolicy is Fail.",
            f"Install what serves {name} again or, if that was removed on purpose, delete the webhook's "
            "configuration.",
        )
    stem = re.sub(r"-(?:webhook|admission|service|svc|server)\b.*", "", service)
    if trouble := trouble_of(Addon((f"^{namespace}/", re.escape(stem)), tuple(service.split("-"))), pending):
        way_out = f"If it needs these pods, exempt {pending.namespace} with the webhook's namespaceSelector."
        return trouble._replace(step=f"{trouble.step} {way_out}")
    if not (details.infos and details.sees_all_pods()):
        return None
    there = [pod for pod in (*details.infos.pods(), *details.queue) if pod.namespace == namespace]
    if any(not status_of(pod) for pod in there):
        return None
    own = (
        " Its own pods need the webhook, so they cannot come back." if namespace == pending.namespace else ""
    )
    others = f": there is only {pod_list(there)}" if all(pod.node for pod in there) and there else ""
    return Description(f"No pod is ready in {namespace}, where its Service {service} is{others}.{own}", "")
