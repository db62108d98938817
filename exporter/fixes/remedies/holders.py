"""Ports, attachments and claims that other pods hold."""

import json
from collections.abc import Iterator

from exporter.diagnose.checks.neighbours.attachments import claims_by_driver
from exporter.diagnose.evidence import AttachLimit, ClaimHeld, PortTaken
from exporter.fixes import edits
from exporter.fixes.change import Change, Harm
from exporter.fixes.remedies.eviction import by_node, moving
from exporter.fixes.remedies.impasse import Impasse, edit
from exporter.fixes.remedies.nodes import more_nodes

_LAST_PORT = 65535


def port_taken(evidence: PortTaken, at: Impasse) -> Iterator[Change]:
    yield from more_nodes(evidence.nodes, at)
    yield from moving(by_node(dict.fromkeys(pod for _, each in at.kin() for pod in each.holders)), at)
    around, port = at.rehearsal.world.around, evidence.ports[0]
    on_host_network = json.loads(at.member.spec).get("hostNetwork")
    own = {each.number for each in at.member.pod.needs.host_ports}
    numbers = (*range(port.number + 1, _LAST_PORT + 1), *range(1024, port.number))
    free = next(number for number in numbers if number not in own and not around.with_port(number))
    if any(holder.workload != at.subject.workload for holder in evidence.holders):
        listens = " Its program must listen there: change its arguments and probes to match."
        yield at.change(
            "another port",
            Harm.ADAPTATION,
            f"Use the host port {free} in place of {port.number}",
            edit(edits.move_port, port, free),
            cost=f"Its clients must use the port {free}.{listens if on_host_network else ''}",
        )
    if not on_host_network:
        yield at.change(
            "no host port",
            Harm.SACRIFICE,
            f"Drop the host port {port.number}",
            edit(edits.move_port, port, None),
            cost="Its clients must reach it through a Service.",
        )


def attach_limit(evidence: AttachLimit, at: Impasse) -> Iterator[Change]:
    yield from more_nodes(evidence.nodes, at)
    around = at.rehearsal.world.around
    pods = (pod for _, each in at.kin() for node in at.real(each.nodes) for pod in around.on(node.name))
    attached = (
        pod for pod in pods if evidence.driver in claims_by_driver([pod], around.surroundings.cluster)
    )
    yield from moving(([pod] for pod in dict.fromkeys(attached)), at)


def claim_held(evidence: ClaimHeld, at: Impasse) -> Iterator[Change]:
    yield from moving([evidence.holders], at)
