"""The blockers that only the cluster's own words show, such as an image that cannot be pulled."""

from collections.abc import Sequence

from exporter.diagnose import causes
from exporter.diagnose import evidence as e
from exporter.diagnose.closer import is_modelled
from exporter.diagnose.diagnosis import Blocker
from exporter.explain.sentences.scene import Scene
from exporter.fixes.search import Reported
from exporter.fixes.subject import Subject
from exporter.quantities import parse_quantity
from exporter.simulation.admission.pod_security import level_of
from exporter.simulation.run import Outcome
from exporter.values import DEFAULT_SCHEDULER

_SIMULATED = e.AboutNodes | e.AboutNeighbours | e.QuotaShort
_USUAL_START, _USUAL_VERDICT = 600, 60
_REFUSALS_THAT_END_WITH_THEIR_CAUSE = {
    *(causes.SERVICE_ACCOUNT_MISSING, causes.PRIORITY_CLASS_MISSING, causes.RUNTIME_CLASS_MISSING),
    *(causes.LIMIT_RANGE, causes.REQUEST_UNSPECIFIED),
}


def reported_blockers(scenes: Sequence[Scene], unchanged: Outcome, subject: Subject) -> Reported:
    """Without those that the simulation finds for itself, and those of pods that are on their way out."""
    found = {each.cause for stuck in unchanged.stuck for each in stuck.blockers}
    found |= {each.blocker.cause for each in unchanged.refusals}

    def is_found(blocker: Blocker, scene: Scene) -> bool:
        if scene.case.pod and scene.case.pod.node:
            return blocker.cause in found and _awaits_a_disk(blocker)
        return blocker.cause in found or isinstance(blocker.evidence, _SIMULATED)

    return [
        (blocker, scene)
        for scene in scenes
        if not _has_moved_on(scene, unchanged, subject)
        for blocker in scene.case.diagnosis.blockers
        if not is_found(blocker, scene)
    ]


def may_pass(blocker: Blocker, scene: Scene, subject: Subject) -> bool:
    """Whether it ends by itself, if the simulation sees nothing in the way."""
    pod, age = scene.case.pod, subject.snapshot.now - scene.case.since
    if pod is None:
        return _is_outdated_refusal(blocker, subject)
    if pod.node:
        holders = (
            other for name in pod.claims for other in subject.snapshot.nodes.with_claim(pod.namespace, name)
        )
        lets_go = _awaits_a_disk(blocker) and any(other.terminating for other in holders)
        return lets_go or (blocker.cause.passing and age < _USUAL_START)
    if isinstance(blocker.evidence, e.NoVerdict):
        return pod.scheduler == DEFAULT_SCHEDULER and age < _USUAL_VERDICT
    return subject.sees_other_pods and (is_modelled(blocker) or isinstance(blocker.evidence, e.Nominated))


def _awaits_a_disk(blocker: Blocker) -> bool:
    said = (
        blocker.evidence.messages if isinstance(blocker.evidence, e.SetupTrouble | e.ContainerTrouble) else ()
    )
    return any("Multi-Attach" in message for message in said)


def _has_moved_on(scene: Scene, unchanged: Outcome, subject: Subject) -> bool:
    """Since the case was made, or once its controller has done what it is about to."""
    case, state = scene.case, unchanged.state
    if case.pod is None:
        return ("ReplicaSet", case.revision.name) in state.disregarded
    if "members" in subject.snapshot.policies.unread:
        return False
    now, later = subject.member(case.pod.name), state.members.get(case.pod.name)
    if now is None or later is None or later.created != now.created or later.owner in state.disregarded:
        return True
    return now.ready or now.pod.node != case.pod.node


def _is_outdated_refusal(blocker: Blocker, subject: Subject) -> bool:
    """A controller's last refusal stands until it tries again."""
    snapshot, evidence = subject.snapshot, blocker.evidence
    if isinstance(evidence, e.Refused) and blocker.cause is causes.POD_SECURITY:
        # Without the label, the level comes from the API server's configuration, which cannot be read.
        labelled = any(key.endswith("/enforce") for key, _ in snapshot.policies.namespace.labels)
        return labelled and level_of(snapshot.policies.namespace) != evidence.by
    if not isinstance(evidence, e.QuotaExceeded):
        return (
            blocker.cause in _REFUSALS_THAT_END_WITH_THEIR_CAUSE
            and not subject.admit(subject.template.spec).doubts
        )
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
