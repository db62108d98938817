"""SchedulingGates: a gate keeps the pod out of the scheduler's queue, which leaves no event."""

from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.text import some_of
from exporter.rules.framework.evidence import Blocker, Description, Evidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.wording import Stage, worded_as


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    if not pod.gates:
        return None
    return Status(nodes, (Blocker(causes.SCHEDULING_GATE, Gates(pod.gates), pod.gates[0]),))


class Gates(Evidence, frozen=True):
    names: tuple[str, ...]

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        names = some_of(self.names)
        by_kueue = any(name.startswith("kueue.") for name in self.names)
        return Description(
            f"It is held by the scheduling {'gate' if len(self.names) == 1 else 'gates'} {names}.",
            "Read why on its Kueue Workload object."
            if by_kueue
            else f"Ask the controller that sets {names}.",
        )


RULE = Rule(
    Phase.POD,
    filter_nodes,
    causes.SCHEDULING_GATE,
    wordings=worded_as(
        Stage.POD, causes.SCHEDULING_GATE, r"scheduling is blocked due to non-empty scheduling gates"
    ),
)
