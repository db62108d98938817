"""Ports, attachments and claims that other pods hold."""

import json
from collections.abc import Iterator

from exporter.diagnosis.checks.neighbours.attachments import claims_by_driver
from exporter.diagnosis.evidence import AttachLimit, ClaimHeld, PortTaken
from exporter.fixes.remedies.context import Context, edit
from exporter.fixes.remedies.eviction import by_node, moving
from exporter.fixes.remedies.nodes import more_nodes
from exporter.model.labels import HOSTNAME
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm

_LAST_PORT = 65535


def port_taken(evidence: PortTaken, at: Context) -> Iterator[Cure]:
    yield from more_nodes(evidence.nodes, at)
    yield from moving(by_node(dict.fromkeys(pod for _, each in at.kin() for pod in each.holders)), at)
    infos, port = at.nodes, evidence.ports[0]
    on_host_network = json.loads(at.member.spec).get("hostNetwork")
    own = {each.number for each in at.member.pod.needs.host_ports}
    numbers = (*range(port.number + 1, _LAST_PORT + 1), *range(1024, port.number))
    free = next(number for number in numbers if number not in own and not infos.with_port(number))
    if any(holder.workload != at.subject.workload for holder in evidence.holders):
        listens = " Its program must listen there: change its arguments and probes to match."
        yield at.cure(
            "another port",
            Harm.ADAPTATION,
            f"Use the host port {free} in place of {port.number}",
            edit(edits.move_port, port, free),
            cost=f"Its clients must use the port {free}.{listens if on_host_network else ''}",
        )
    # Where only its own old pods hold it, the port is what its clients are using now.
    if not on_host_network and not all(at.is_outgoing(holder) for holder in evidence.holders):
        yield at.cure(
            "no host port",
            Harm.SACRIFICE,
            f"Drop the host port {port.number}",
            edit(edits.move_port, port, None),
            cost="Its clients must reach it through a Service.",
        )


def attach_limit(evidence: AttachLimit, at: Context) -> Iterator[Cure]:
    yield from more_nodes(evidence.nodes, at)
    infos = at.nodes
    pods = (pod for _, each in at.kin() for node in at.real(each.nodes) for pod in infos.on(node.name))
    attached = (pod for pod in pods if evidence.driver in claims_by_driver([pod], infos.related.cluster))
    yield from moving(([pod] for pod in dict.fromkeys(attached)), at)


def claim_held(evidence: ClaimHeld, at: Context) -> Iterator[Cure]:
    yield from moving([evidence.holders], at)
    top = at.subject.top
    if not any(
        each.workload == at.member.pod.workload and not at.is_outgoing(each) for each in evidence.holders
    ):
        return
    summary = f"Give each replica a claim of its own, or make {evidence.claim} ReadWriteMany"
    yield at.by_hand(Harm.DISRUPTION, summary, cost="Its data must be moved or shared.")
    labels = {each.key: each.values[0] for each in (top.selector if top else ()) if each.operator == "In"}
    if labels and not evidence.for_one_pod:
        yield at.cure(
            "one node",
            Harm.WEAKENING,
            f"Keep its replicas on the one node that has the disk of {evidence.claim}",
            edit(edits.follow, labels, HOSTNAME),
            cost="They all fail with that node.",
        )
