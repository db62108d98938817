"""Webhooks and admission policies cannot be run here. A pod that they have let through shows what they do."""

import json
from collections.abc import Iterator

from exporter.model.controllers import PodTemplate
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import Spec, containers, is_same_template, resources
from exporter.model.pods import DEFAULT_SCHEDULER
from exporter.model.policies import Policies
from exporter.simulation.snapshot import SamplePod

_KINDS = (
    *("mutatingwebhookconfigurations", "validatingwebhookconfigurations"),
    *("validatingadmissionpolicies", "validatingadmissionpolicybindings"),
)
_ADDED_WHOLE = ("affinity", "topologySpreadConstraints", "runtimeClassName", "overhead", "schedulingGates")


def unseen(template: PodTemplate, policies: Policies, sample: SamplePod | None) -> Iterator[str]:
    """A doubt about each webhook of which the sample does not show what it does to this template's pods."""
    unchanged = sample is not None and is_same_template(template, sample.template)
    for webhook in policies.webhooks_for(template.labels):
        has_seen_one = sample is not None and sample.member.created >= webhook.changed
        if not (has_seen_one and (unchanged or webhook.mutates)):
            yield f"The {webhook.name} may {'change' if webhook.mutates else 'refuse'} its new pods."


def mutate(spec: Spec, template: PodTemplate, policies: Policies, sample: SamplePod | None) -> list[str]:
    """Adds to `spec` what was injected into the sample pod, and returns the doubts."""
    applying = policies.webhooks_for(template.labels)
    doubts = [policies.unread[kind] for kind in _KINDS if kind in policies.unread]
    doubts += unseen(template, policies, sample)
    if sample:
        written, live = json.loads(sample.template.spec), json.loads(sample.member.spec)
        if sample.member.pod.workload.type == "daemonset":
            live.pop("affinity", None)  # The DaemonSet controller set it, and no webhook.
        _add_injected(spec, written, live, by_webhook=any(each.mutates for each in applying))
        doubts += _rewritten(written, live, sample, policies)
    return doubts


def _add_injected(spec: Spec, written: Spec, live: Spec, *, by_webhook: bool) -> None:
    own = {each.get("name") for each in (*containers(written), *containers(spec))}
    for section in ("containers", "initContainers"):
        if injected := [each for each in live.get(section) or () if each.get("name") not in own]:
            spec[section] = [*(spec.get(section) or ()), *injected]
    for key in (live.get("nodeSelector") or {}).keys() - (written.get("nodeSelector") or {}).keys():
        spec["nodeSelector"] = {key: live["nodeSelector"][key]} | (spec.get("nodeSelector") or {})
    for name in _ADDED_WHOLE:
        if live.get(name) and not (written.get(name) or spec.get(name)):
            spec[name] = live[name]
    if written.get("schedulerName", DEFAULT_SCHEDULER) != live.get("schedulerName", DEFAULT_SCHEDULER):
        spec["schedulerName"] = live.get("schedulerName")
    # A toleration on a live pod may have been added by hand, to that pod alone. So it is carried over only if
    # a webhook may have added it, or the API server did for an extended resource.
    devices = {name for each in containers(spec) for name in resources(each, "limits")}
    added = (each for each in live.get("tolerations") or () if each not in (written.get("tolerations") or ()))
    if kept := [each for each in added if by_webhook or each.get("key") in devices]:
        spec["tolerations"] = [*(spec.get("tolerations") or ()), *kept]


def _rewritten(written: Spec, live: Spec, sample: SamplePod, policies: Policies) -> Iterator[str]:
    """Doubts about fields that were changed, and not merely added: those cannot be carried over."""
    by_name = {each.get("name"): each for each in containers(live)}
    defaulted = {name for each in policies.limit_ranges for name in each.default_requests}
    for container in containers(written):
        requested = resources(container, "limits") | resources(container, "requests")
        given = resources(by_name.get(container.get("name"), container), "requests")
        comparable = (name for name in given if name in requested or name not in defaulted)
        if any(requested.get(name) != given[name] for name in comparable):
            yield "Its pods' requests are not those of their template, as when a webhook sets them."
    before, after = needs_in(sample.template.spec), sample.member.pod.needs
    if before.rules and len(before.rules) != len(after.rules):
        yield "Its pods' affinity is not that of their template, as when a webhook sets it."
