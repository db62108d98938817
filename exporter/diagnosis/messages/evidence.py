"""The evidence that comes from what the scheduler says, or from its silence."""

from collections.abc import Iterator

from exporter.diagnosis.messages.grammar import POST_FILTER
from exporter.diagnosis.messages.wordings import KARPENTER_PREFIX
from exporter.model.changes import Assume
from exporter.model.pods import DEFAULT_SCHEDULER
from exporter.model.spelling import is_typo
from exporter.model.text import quoted
from exporter.model.volcano import PodGroup, Queue
from exporter.rules.framework import edits
from exporter.rules.framework.addons import Addon, is_installed, named_like, trouble_of
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, Evidence, MessageEvidence
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.registry import RULE_BY_CAUSE


class Reported(MessageEvidence, frozen=True):
    uncertain: bool = False
    """The clause may be about nodes that the pod could not use anyway."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        rule = RULE_BY_CAUSE.get(blocker.cause)
        described = None
        if rule and rule.describe_reported and pending.pod:
            described = rule.describe_reported(self, blocker, pending)
        if described is None:
            source = "Karpenter" if KARPENTER_PREFIX.match(pending.message) else "The scheduler"
            filters = POST_FILTER.split(pending.message, maxsplit=1)[0].removesuffix(". not found")
            return Description(f"{source} says: {quoted(filters)}", blocker.cause.fix)
        doubt = " The message counts other nodes too, so this is not certain." if self.uncertain else ""
        return Description(described.text + doubt, described.step)


class NoVerdict(Evidence, frozen=True):
    scheduler: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name = self.scheduler
        check = "kube-scheduler runs" if name == "default-scheduler" else f"a scheduler named {name} runs"
        return Description(
            f"Its scheduler, {name}, has given no verdict.",
            f"If this lasts over a few seconds, check that {check}.",
        ).with_cause(_why_silent(name, pending))

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        yield ctx.as_described()
        if self.scheduler != DEFAULT_SCHEDULER:
            yield ctx.cure(
                "default scheduler",
                Harm.WEAKENING,
                f"Leave it to the default scheduler, not {self.scheduler}",
                edit(edits.set_fields, {"schedulerName": DEFAULT_SCHEDULER}),
                Assume(ctx.blocker.finding),
                cost=f"It loses what {self.scheduler} does for it, such as gangs and queues.",
            )


def _why_silent(scheduler: str, pending: PendingPod) -> Description | None:
    if scheduler == DEFAULT_SCHEDULER:
        return trouble_of(Addon(("^kube-system/kube-scheduler",)), pending)
    if scheduler == "volcano" and (group := _missing_pod_group(pending)):
        return Description(
            f"It names the PodGroup {group}, which does not exist, so Volcano passes over it.",
            "Create the PodGroup, or correct the pod's annotation scheduling.k8s.io/group-name.",
        )
    if is_typo(scheduler, DEFAULT_SCHEDULER) or scheduler in {"default", "kube-scheduler"}:
        return Description(f"Kubernetes' own is named {DEFAULT_SCHEDULER}.", "Correct its schedulerName.")
    addon = named_like(scheduler.replace("scheduler", ""), "sched")
    if pending.details.sees_all_pods() and is_installed(addon, pending) is False:
        return trouble_of(addon, pending) or Description("No pod on a node has a name like that.", "")
    return trouble_of(addon, pending)


def _missing_pod_group(pending: PendingPod) -> str:
    """Volcano always has a queue, so without one it is not installed."""
    name, cluster = pending.pod.pod_group if pending.pod else "", pending.cluster
    is_known = name and cluster.is_read(PodGroup) and cluster.all(Queue)
    return name if is_known and f"{pending.namespace}/{name}" not in cluster.all(PodGroup) else ""


class StaleVerdict(Evidence, frozen=True):
    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return Description(
            "What the scheduler last complained of has changed since.",
            "Wait: it tries again within about five minutes.",
        )


class Nominated(Evidence, frozen=True):
    node: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return Description(
            f"Lower-priority pods on {self.node} are being evicted to make room for it.", blocker.cause.fix
        )


class Gang(Evidence, frozen=True):
    name: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return Description(
            f"It belongs to the group {self.name}, which the scheduler takes up only once it is complete.",
            f"Check that {self.name} exists, and that at least its minCount of pods do.",
        )


class Unreadable(Evidence, frozen=True):
    why: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return Description(
            f"The exporter does not read this pod, because it has {self.why}.",
            "See what `kubectl describe pod` says of it.",
        )
