"""The `CureContext` of one blocker, after the cures that a fix has so far."""

from collections.abc import Iterable, Iterator, Sequence

from exporter.diagnosis.next_step import MOST_BLOCKERS
from exporter.fixes import eviction, guards
from exporter.fixes.jobs import KEEP_THE_JOB
from exporter.fixes.new_nodes import more_nodes
from exporter.fixes.ordering import retry_command
from exporter.fixes.subject import Subject
from exporter.model.controllers import Member
from exporter.model.nodes import Node, NodeSet
from exporter.model.parse_needs import needs_in
from exporter.model.pods import PodInfo
from exporter.rules.admission.refused import Refused
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.cure_context import CureContext, E
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.node_resources_fit import NoRoom
from exporter.simulation.outcome import Outcome


class Context(CureContext):
    def __init__(
        self,
        blocker: Blocker,
        member: Member,
        pending: PendingPod,
        subject: Subject,
        outcome: Outcome,
        *,
        platform_is_responsible: bool,
        reported: Sequence[tuple[Blocker, PendingPod]] = (),
    ) -> None:
        """`reported` is for a blocker that the simulation does not find: each pod's blocker like it."""
        self.blocker, self.pending, self.platform_is_responsible = blocker, pending, platform_is_responsible
        self.pod, self.spec = member.pod, member.spec
        self.infos, self.missing = outcome.state.nodes, outcome.missing
        self.controller, self.template = subject.top, subject.template
        self.members, self.has_work_to_keep = subject.snapshot.members, subject.has_work_to_keep
        self.policies, self.changed_policies = subject.snapshot.policies, outcome.state.policies
        self.subject, self.outcome = subject, outcome
        self._member, self._reported = member, reported

    def existing(self, nodes: NodeSet) -> list[Node]:
        return [node for node in self.index.members(nodes) if self.subject.index.named(node.name)]

    def all_like(self, evidence: E) -> list[E]:
        return [each for _, each in self._stuck_by(type(evidence))]

    def is_outgoing(self, pod: PodInfo) -> bool:
        member = self.outcome.state.members.get(pod.name)
        if member is None or member.pod.key != pod.key:
            return False
        same_revision = self.subject.kind == "Deployment" or member.revision == self._member.revision
        return not (same_revision and member.owner == self._member.owner)

    def original_requests(self) -> dict[str, int]:
        return dict(needs_in(self.subject.admit(self.template.spec).spec).requests)

    def has_guarding_taint(self, node: Node) -> bool:
        return any(guards.protecting_taints(node, self.subject))

    def is_kept_out_of_service(self, node: Node) -> bool:
        return bool(guards.why_out_of_service(node, self.subject))

    def retry_command(self) -> str | None:
        return self.subject.refusal and retry_command(self.subject.refusal, self.subject)

    def add_nodes(self, like: NodeSet) -> Iterator[Cure]:
        return more_nodes(like, self, self.subject)

    def move(self, groups: Iterable[Sequence[PodInfo]]) -> Iterator[Cure]:
        return eviction.moving(groups, self, self.subject)

    def make_room(self) -> Iterator[Cure]:
        stuck = [(pod, evidence.nodes) for pod, evidence in self._stuck_by(NoRoom)]
        return eviction.making_room(stuck, self, self.subject)

    def as_described(self) -> Cure:
        blocker, pending = self.blocker, self.pending
        own = [(each, pending) for each in pending.diagnosis.blockers if each.finding == blocker.finding]
        alike = (self._reported or own or [(blocker, pending)])[:MOST_BLOCKERS]
        steps = list(dict.fromkeys(each.describe(pod).step for each, pod in alike))
        first, _, rest = " ".join([*steps, KEEP_THE_JOB] if self.has_work_to_keep else steps).partition(". ")
        # Only the simulation found this refusal, so the user has not yet been told of it.
        if isinstance(blocker.evidence, Refused) and blocker.evidence.foreseen:
            rest = f"{blocker.describe(pending).text} {rest}".strip()
        return self.by_hand(Harm.ADAPTATION, first.removesuffix("."), detail=rest)

    def _stuck_by(self, evidence: type[E]) -> list[tuple[PodInfo, E]]:
        return [
            (stuck.member.pod, blocker.evidence)
            for stuck in self.outcome.stuck
            for blocker in stuck.blockers
            if blocker.cause is self.blocker.cause and isinstance(blocker.evidence, evidence)
        ]
