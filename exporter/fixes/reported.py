"""The blockers that only the cluster's own words show, such as an image that cannot be pulled."""

import re
from collections.abc import Sequence

from exporter.diagnosis.case import Case
from exporter.diagnosis.messages.evidence import Nominated, NoVerdict
from exporter.diagnosis.startup_attachments import ATTACHED_ELSEWHERE, needs_a_person
from exporter.diagnosis.startup_evidence import ContainerTrouble, SetupTrouble
from exporter.diagnosis.with_other_pods import is_modelled
from exporter.fixes.options import ReportedBlockers
from exporter.fixes.subject import Subject
from exporter.model import causes
from exporter.model.controllers import Key
from exporter.model.pods import DEFAULT_SCHEDULER
from exporter.model.quantities import parse_quantity
from exporter.rules.admission.refused import Refused
from exporter.rules.admission.resource_quota import QuotaExceeded, QuotaShort
from exporter.rules.framework.evidence import Blocker, NodeEvidence, OtherPodsEvidence
from exporter.simulation.admission.pod_security import level_of
from exporter.simulation.kubelet import USUAL_START
from exporter.simulation.outcome import Outcome

_SIMULATED = NodeEvidence | OtherPodsEvidence | QuotaShort
_USUAL_VERDICT = 60
_DECIDED_BY = {
    causes.SERVICE_ACCOUNT_MISSING: "serviceaccounts",
    causes.PRIORITY_CLASS_MISSING: "priorityclasses",
    causes.RUNTIME_CLASS_MISSING: "runtimeclasses",
}


def reported_blockers(cases: Sequence[Case], unchanged: Outcome, subject: Subject) -> ReportedBlockers:
    """The cases' blockers that the simulation does not find, except those of pods that are being replaced."""
    found = {each.cause for stuck in unchanged.stuck for each in stuck.blockers}
    found |= {each.blocker.cause for each in unchanged.refusals}

    def is_found(blocker: Blocker, case: Case) -> bool:
        if case.pod and case.pod.node:
            return (
                blocker.cause in found
                and _awaits_a_disk(blocker)
                and not needs_a_person(subject.pending(case))
            )
        return blocker.cause in found or isinstance(blocker.evidence, _SIMULATED)

    return [
        (blocker, case)
        for case in cases
        if not _has_moved_on(case, unchanged, subject)
        for blocker in case.diagnosis.blockers
        if not is_found(blocker, case)
    ]


def may_pass(blocker: Blocker, case: Case, subject: Subject) -> bool:
    """Whether the blocker ends by itself, if the simulation sees nothing in the way."""
    pod, age = case.pod, subject.snapshot.now - case.since
    if pod is None:
        return not case.operated and _is_outdated_refusal(blocker, subject)
    if pod.node and needs_a_person(subject.pending(case)):
        return False
    if pod.node:
        return _is_being_detached(blocker, case, subject) or (blocker.cause.passing and age < USUAL_START)
    if isinstance(blocker.evidence, NoVerdict):
        return pod.scheduler == DEFAULT_SCHEDULER and age < _USUAL_VERDICT
    if blocker.cause is causes.DEVICE_CLAIM and not pod.device_claims:
        return False  # DRA serves one of its extended resources, which is not modelled.
    return subject.sees_other_pods and (is_modelled(blocker) or isinstance(blocker.evidence, Nominated))


def _is_being_detached(blocker: Blocker, case: Case, subject: Subject) -> bool:
    pod, snapshot = case.pod, subject.snapshot
    if not (pod and _awaits_a_disk(blocker) and subject.sees_other_pods):
        return False
    holders = [
        p for name in pod.claims for p in snapshot.nodes.with_claim(pod.namespace, name) if p.node != pod.node
    ]
    began = max(case.since, subject.top.changed if subject.top else 0)
    return all(each.terminating for each in holders) if holders else snapshot.now - began < USUAL_START


def _awaits_a_disk(blocker: Blocker) -> bool:
    said = blocker.evidence.messages if isinstance(blocker.evidence, SetupTrouble | ContainerTrouble) else ()
    return any(re.search(ATTACHED_ELSEWHERE, message) for message in said)


def still_lacks_pods(refused: Key | None, unchanged: Outcome, subject: Subject) -> bool:
    """Whether a controller is yet to create its pods. The count of refused pods lags behind their creation.

    Without a key, this is about the controller of `subject.refusal`.
    """
    state = unchanged.state
    if refused is None and subject.refusal:
        refused = subject.refusal.event.subject.kind, subject.refusal.event.subject.name
    if refused in state.disregarded:
        return False
    return refused not in state.controllers or refused in state.creators or refused in state.refusals


def _has_moved_on(case: Case, unchanged: Outcome, subject: Subject) -> bool:
    """Whether the case is out of date, or will be once its controller has acted."""
    state = unchanged.state
    if case.pod is None:
        refused = ("ReplicaSet", case.revision.name) if case.revision.name else None
        return not still_lacks_pods(refused, unchanged, subject)
    if "members" in subject.snapshot.policies.unread:
        return False
    now, later = subject.member(case.pod.name), state.members.get(case.pod.name)
    if now is None or later is None or later.created != now.created or later.owner in state.disregarded:
        return True
    return now.ready or now.pod.node != case.pod.node


def _is_outdated_refusal(blocker: Blocker, subject: Subject) -> bool:
    """Whether the pod would now be admitted. A controller's last refusal shows until it tries again."""
    snapshot, evidence = subject.snapshot, blocker.evidence
    if isinstance(evidence, Refused) and blocker.cause is causes.POD_SECURITY:
        # Without the label, the level comes from the API server's configuration, which cannot be read.
        labelled = any(key.endswith("/enforce") for key, _ in snapshot.policies.namespace.labels)
        return labelled and level_of(snapshot.policies.namespace) != evidence.by
    if blocker.cause in _DECIDED_BY:
        return _DECIDED_BY[blocker.cause] not in snapshot.policies.unread
    if blocker.cause in {causes.LIMIT_RANGE, causes.REQUEST_UNSPECIFIED}:  # Perhaps of a webhook's sidecar.
        return not subject.admit(subject.template.spec).doubts
    if not isinstance(evidence, QuotaExceeded):
        return False
    if "resourcequotas" in snapshot.policies.unread:
        return False
    quota = next((each for each in snapshot.quotas if each.name == evidence.quota), None)
    if quota is None:
        return True
    try:
        needed = {use.resource: parse_quantity(use.needed) for use in evidence.uses}
    except ValueError:
        return False
    full = any(
        name in quota.hard and quota.used.get(name, 0) + n > quota.hard[name] for name, n in needed.items()
    )
    return not full or any(each.pod.terminating for each in snapshot.members)
