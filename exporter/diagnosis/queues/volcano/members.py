"""Gives each pod of a gang that was let in the blocker that stops the gang."""

from dataclasses import replace

from msgspec.structs import asdict

from exporter.diagnosis.messages import volcano as said
from exporter.diagnosis.messages.evidence import NoVerdict, Reported, StaleVerdict
from exporter.diagnosis.queues.gangs import DiagnoseAny, Gang
from exporter.model import causes
from exporter.model.pods import Pod
from exporter.model.text import count
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker, Description, Evidence
from exporter.rules.framework.pending_pod import PendingPod


def of_member(gang: Gang, pod: Pod, message: str, diagnose: DiagnoseAny) -> Diagnosis:
    if pod.gates:
        return diagnose(pod, message)
    if not (gang.blocker or gang.stopped_at):
        # Volcano has let it in, and so runs. A rule that rules out every node need not wait for its word.
        own = _without_a_message(pod, diagnose) if gang.is_let_in and not message else None
        return own if own and own.blockers else diagnose(pod, message)
    if said.is_refusal(pod.message) and not gang.blocker:
        return _in_gang(diagnose(pod, message), gang, None)
    own = _without_a_message(pod, diagnose)
    if gang.blocker:
        return own._replace(blockers=(gang.blocker, *own.blockers))
    assert gang.stopped_at
    is_alike = _to_the_filters(pod) == _to_the_filters(gang.stopped_at)
    if own.blockers and not is_alike and not said.has_a_place(message):
        return own
    other = None if is_alike else gang.stopped_at
    return _in_gang(_of_the_gang(other or pod, gang, diagnose), gang, other)


def _to_the_filters(pod: Pod) -> tuple[object, ...]:
    return pod.needs, pod.labels, pod.claims, pod.device_claims


def _without_a_message(pod: Pod, diagnose: DiagnoseAny) -> Diagnosis:
    found = diagnose(pod, "")
    kept = (each for each in found.blockers if not isinstance(each.evidence, NoVerdict | StaleVerdict))
    return found._replace(blockers=tuple(kept))


def _of_the_gang(pod: Pod, gang: Gang, diagnose: DiagnoseAny) -> Diagnosis:
    if gang.message:
        return diagnose(pod, gang.message)
    if (own := _without_a_message(pod, diagnose)).blockers:
        return own
    # Neither its queue nor a filter is in the way. That leaves the PodGroup's reason, NotEnoughResources.
    clauses = [f"1 Insufficient {name}" for name in gang.short_of] or ["1 node(s) resource fit failed"]
    return diagnose(pod, f"all nodes are unavailable: {', '.join(clauses)}.")


def _in_gang(diagnosis: Diagnosis, gang: Gang, other: Pod | None) -> Diagnosis:
    """`other` is the pod that the diagnosis is of, unless it holds for this one too."""

    def reworded(blocker: Blocker) -> Blocker:
        evidence = blocker.evidence
        if isinstance(evidence, Reported):
            return blocker._replace(evidence=ReportedOfGang(**asdict(evidence), gang=gang, other=other))
        return blocker._replace(evidence=OfAnotherMember(evidence, other)) if other else blocker

    return diagnosis._replace(blockers=tuple(map(reworded, diagnosis.blockers)))


def _about(other: Pod, described: Description) -> Description:
    text = f"It waits for the pod {other.name} of its PodGroup, which cannot be placed. {described.text}"
    return Description(text, f"For {other.name}: {described.step}")


class ReportedOfGang(Reported, frozen=True):
    gang: Gang = Gang()
    other: Pod | None = None

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        gang = self.gang
        message = pending.message if said.is_refusal(pending.message) else gang.message or pending.message
        text, step = super().describe(
            blocker, replace(pending, pod=self.other or pending.pod, message=message)
        )
        pods = count(gang.min_member, "pod")
        if gang.placed:
            text = (
                f"Volcano must place {pods} together, and finds a node for only {gang.placed:,}. "
                f"After that, {text[0].lower()}{text[1:]}"
            )
        if not gang.message and blocker.cause is causes.INSUFFICIENT:
            text += " Volcano gives no node's reason, so this is not certain."
        return _about(self.other, Description(text, step)) if self.other else Description(text, step)


class OfAnotherMember(Evidence, frozen=True):
    evidence: Evidence
    pod: Pod

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        its = blocker._replace(evidence=self.evidence)
        details = pending.details._replace(member=None, template=None)
        return _about(self.pod, its.describe(replace(pending, pod=self.pod, details=details)))


class Incomplete(Evidence, frozen=True):
    group: str
    pods: int
    min_member: int

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        lacks = f"has {count(self.pods, 'pod')} and a minMember of {self.min_member:,}"
        if self.pods >= self.min_member:
            lacks = "has too few pods of some task or subgroup"
        return Description(
            f"Its PodGroup {self.group} {lacks}, so Volcano places none of them.",
            f"Have the rest created, or lower the number that {self.group} must start together.",
        )
