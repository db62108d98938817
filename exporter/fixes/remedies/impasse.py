"""What a remedy is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.node_index import NodeIndex
from exporter.explain.sentences.scene import Scene
from exporter.fixes.change import Change, EditSpec, Effect, Harm, Waive
from exporter.fixes.rehearsal import Rehearsal
from exporter.fixes.subject import Subject
from exporter.values import Member, Node, NodeSet


@dataclass(frozen=True)
class Impasse:
    blocker: Blocker
    member: Member
    scene: Scene
    rehearsal: Rehearsal
    is_platforms: bool
    alike: Sequence[tuple[Blocker, Scene]] = ()
    """For a blocker that the model does not find: all that have its cause, on any of the workload's pods."""

    @property
    def subject(self) -> Subject:
        return self.rehearsal.world.subject

    @property
    def index(self) -> NodeIndex:
        """With the nodes that earlier steps add."""
        return self.rehearsal.world.around.index

    def real(self, nodes: NodeSet) -> list[Node]:
        """Those of them that exist today, and so can be named."""
        return [node for node in self.index.members(nodes) if self.subject.index.named(node.name)]

    def kin(self) -> list[tuple[Member, Any]]:
        """Each stuck pod that has a blocker of the same cause, with its evidence."""
        return [
            (stuck.member, blocker.evidence)
            for stuck in self.rehearsal.stuck
            for blocker in stuck.blockers
            if blocker.cause is self.blocker.cause and type(blocker.evidence) is type(self.blocker.evidence)
        ]

    def change(self, kind: str, harm: Harm, summary: str, *effects: Effect, **words: Any) -> Change:
        return Change(kind, self.blocker.cause, harm, summary, effects, **words)

    def by_hand(self, harm: Harm, summary: str, **words: Any) -> Change:
        """A person's step, whose outcome the model can only assume."""
        waiver = Waive(self.blocker.finding)
        return self.change(f"{self.blocker.cause} by hand", harm, summary, waiver, modelled=False, **words)


def edit(change: Callable[..., None], *arguments: object) -> EditSpec:
    """`change` takes the arguments, and then the spec."""
    return EditSpec(partial(change, *arguments))
