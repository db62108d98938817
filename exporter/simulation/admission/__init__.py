"""What the API server makes of a template, with the namespace as it is now. Quotas come after this."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pydantic_core import to_json

from exporter.model import causes
from exporter.model.causes import Cause
from exporter.model.controllers import PodTemplate
from exporter.model.pod_spec import Spec, containers, is_same_template
from exporter.model.policies import Policies
from exporter.rules.admission.refused import Refused
from exporter.rules.framework.evidence import Blocker
from exporter.simulation.admission import kueue, limit_ranger, pod_security, webhooks
from exporter.simulation.modelled import doubts_about_namespace
from exporter.simulation.snapshot import SamplePod, Snapshot


class Admitted(NamedTuple):
    spec: bytes
    refusals: tuple[Blocker, ...]
    doubts: tuple[str, ...]


def refusal(cause: Cause, why: str, by: str = "") -> Blocker:
    return Blocker(cause, Refused(why, by, foreseen=True), by if cause.detail else "")


def admit_in(snapshot: Snapshot, template: PodTemplate, policies: Policies) -> Admitted:
    """Only the API server knows what would satisfy a webhook, so no edit ends a refusal of a dry run."""
    admitted, said = admit(template, policies, snapshot.sample), snapshot.dry_run
    if snapshot.flavor is not None:
        admitted = admitted._replace(spec=kueue.let_in(admitted.spec, snapshot.flavor))
    return (
        admitted._replace(refusals=(*admitted.refusals, said.refusal)) if said and said.refusal else admitted
    )


@lru_cache(maxsize=32)
def admit(template: PodTemplate, policies: Policies, sample: SamplePod | None) -> Admitted:
    asked = sample if sample and sample.is_dry_run and is_same_template(template, sample.template) else None
    spec = json.loads(asked.member.spec if asked else template.spec)
    set_defaults(spec, policies)
    if asked:
        doubts = list(webhooks.unseen(template, policies, asked))
    else:
        doubts = webhooks.mutate(spec, template, policies, sample)
        doubts += [
            *doubts_about_namespace(policies.namespace.annotations),
            policies.unread.get("limitranges", ""),
        ]
    doubts.append(policies.unread.get("resourcequotas", ""))
    refusals = []
    for plugin in (_service_account, _priority, _runtime_class):
        for objection in plugin(spec, policies):
            if isinstance(objection, Blocker):
                refusals.append(objection)
            elif not asked:
                doubts.append(objection)
    if sample and "priority" not in spec:  # The PriorityClasses were not read.
        spec["priority"] = sample.member.pod.priority
    invalid = limit_ranger.requests_above_limits(spec, policies.limit_ranges)
    refusals += (refusal(causes.INVALID, why) for why in invalid)
    refusals += (
        refusal(causes.LIMIT_RANGE, *each) for each in limit_ranger.violations(spec, policies.limit_ranges)
    )
    # The API server knows which version of the standards a namespace enforces, and who is exempt.
    level = "privileged" if asked and not policies.is_changed else pod_security.level_of(policies.namespace)
    if broken := pod_security.violations(spec, template, level):
        refusals.append(refusal(causes.POD_SECURITY, f"it forbids {', '.join(broken)}", level))
    if (
        "namespaces" in policies.unread
        and not asked
        and pod_security.violations(spec, template, "restricted")
    ):
        doubts.append(policies.unread["namespaces"])
    return Admitted(to_json(spec), tuple(refusals), tuple(filter(None, doubts)))


def set_defaults(spec: Spec, policies: Policies) -> None:
    """The defaults that the API server and its LimitRanges give a pod, and not its template."""
    for container in containers(spec):
        resources = container.get("resources") or {}
        limits = resources.get("limits") or {}
        requests = limits | (resources.get("requests") or {})
        container["resources"] = resources | {"requests": requests, "limits": limits}
        for port in container.get("ports") or () if spec.get("hostNetwork") else ():
            port.setdefault("hostPort", port.get("containerPort"))
    if whole := spec.get("resources"):
        requested = {name for each in containers(spec) for name in each["resources"]["requests"]}
        defaulted = {
            name: limit for name, limit in (whole.get("limits") or {}).items() if name not in requested
        }
        whole["requests"] = defaulted | (whole.get("requests") or {})
    limit_ranger.set_defaults(spec, policies.limit_ranges)


# Each plugin yields its refusal, or a doubt.


def _service_account(spec: Spec, policies: Policies) -> Iterator[Blocker | str]:
    name = spec.get("serviceAccountName") or "default"
    if name != "default" and name not in policies.service_accounts:
        missing = refusal(causes.SERVICE_ACCOUNT_MISSING, "its pods name it", name)
        yield policies.unread.get("serviceaccounts") or missing


def _priority(spec: Spec, policies: Policies) -> Iterator[Blocker | str]:
    classes, name = policies.priority_classes, spec.get("priorityClassName")
    if "priorityclasses" in policies.unread:
        if name:
            yield policies.unread["priorityclasses"]
        return
    defaults = sorted((each for each in classes.values() if each.is_default), key=lambda each: each.value)
    spec["priority"] = 0
    if chosen := classes.get(name) if name else next(iter(defaults), None):
        policy = "PreemptLowerPriority" if chosen.preempts else "Never"
        spec.update(priorityClassName=chosen.name, priority=chosen.value, preemptionPolicy=policy)
    elif name:
        yield refusal(causes.PRIORITY_CLASS_MISSING, "its pods name it", name)


def _runtime_class(spec: Spec, policies: Policies) -> Iterator[Blocker | str]:
    if not (name := spec.get("runtimeClassName")):
        return
    if (found := policies.runtime_classes.get(name)) is None:
        missing = refusal(causes.RUNTIME_CLASS_MISSING, "its pods name it", name)
        yield policies.unread.get("runtimeclasses") or missing
        return
    selector = spec.get("nodeSelector") or {}
    if any(selector.get(key, value) != value for key, value in found.node_selector.items()):
        yield refusal(causes.REFUSED, f"its nodeSelector conflicts with that of the RuntimeClass {name}")
    spec["nodeSelector"], spec["overhead"] = {**selector, **found.node_selector}, dict(found.overhead)
    spec["tolerations"] = [*(spec.get("tolerations") or ()), *map(dict, found.tolerations)]
