"""What a remedy is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.sentences.scene import Scene
from exporter.fixes.subject import Subject
from exporter.model.changes import Assume
from exporter.model.controllers import Member
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.cure import Cure, EditSpec, Effect, Harm
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.simulation.run import Outcome


@dataclass(frozen=True)
class Context:
    blocker: Blocker
    member: Member
    scene: Scene
    subject: Subject
    outcome: Outcome
    """Of the remedies before this one."""
    is_platforms: bool
    alike: Sequence[tuple[Blocker, Scene]] = ()
    """For a blocker that the simulation does not find: all that have its cause, on any of the pods."""

    @property
    def nodes(self) -> NodeInfos:
        return self.outcome.state.nodes

    @property
    def index(self) -> NodeIndex:
        """With the nodes that earlier steps add."""
        return self.nodes.index

    def real(self, nodes: NodeSet) -> list[Node]:
        """Those of them that exist today, and so can be named."""
        return [node for node in self.index.members(nodes) if self.subject.index.named(node.name)]

    def is_outgoing(self, pod: PodInfo) -> bool:
        """Whether it is one of the workload's own, of an older revision than the pod that is stuck."""
        member = self.outcome.state.members.get(pod.name)
        if member is None or member.pod.key != pod.key:
            return False
        same_revision = self.subject.kind == "Deployment" or member.revision == self.member.revision
        return not (same_revision and member.owner == self.member.owner)

    def kin(self) -> list[tuple[Member, Any]]:
        """Each stuck pod that has a blocker of the same cause, with its evidence."""
        return [
            (stuck.member, blocker.evidence)
            for stuck in self.outcome.stuck
            for blocker in stuck.blockers
            if blocker.cause is self.blocker.cause and type(blocker.evidence) is type(self.blocker.evidence)
        ]

    def cure(self, kind: str, harm: Harm, summary: str, *effects: Effect, **words: Any) -> Cure:
        return Cure(kind, self.blocker.cause, harm, summary, effects, **words)

    def by_hand(self, harm: Harm, summary: str, **words: Any) -> Cure:
        """A person's step, whose outcome can only be assumed."""
        return self.cure(
            f"{self.blocker.cause} by hand", harm, summary, Assume(self.blocker.finding), **words
        )


def edit(change: Callable[..., None], *arguments: object) -> EditSpec:
    """`change` takes the arguments, and then the spec."""
    return EditSpec(partial(change, *arguments))
