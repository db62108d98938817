"""The next step for a pod: the catalogue's fix, after whatever this cluster shows about it."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import NamedTuple

from exporter.diagnose import causes
from exporter.diagnose.causes import Cause
from exporter.diagnose.claims import claims_of
from exporter.diagnose.diagnosis import Diagnosis
from exporter.diagnose.node_index import NodeIndex
from exporter.diagnose.ranking import CONTROL_PLANE_TAINTS
from exporter.explain.words import amount_of, some_of
from exporter.values import Cluster, Pod

SCALING_UP = "Wait: the autoscaler is adding a node for this pod. If none joins in 15 minutes, read its log."


class Situation(NamedTuple):
    pod: Pod
    diagnosis: Diagnosis
    cluster: Cluster
    nodes: NodeIndex | None


def next_step(situation: Situation) -> str:
    cause = situation.diagnosis.finding.cause
    particular = _PARTICULARS[cause](situation) if cause in _PARTICULARS else ""
    return f"{particular} {cause.fix}".strip()


def _toleration(situation: Situation) -> str:
    key = situation.diagnosis.finding.detail
    if key in CONTROL_PLANE_TAINTS and not situation.pod.needs.affinities and situation.nodes:
        return "Only control-plane nodes suit it, and it does not ask for them: check for missing workers."
    return key and f'It needs tolerations: [{{key: "{key}", operator: Exists}}].'


def _storage_classes(situation: Situation) -> str:
    classes = situation.cluster.storage_classes
    if classes is None:
        return ""
    return f"These storage classes exist: {some_of(classes)}." if classes else "There is no storage class."


def _missing_claims(situation: Situation) -> str:
    found = zip(situation.pod.claims, claims_of(situation.pod, situation.cluster), strict=False)
    names = [name for name, claim in found if claim is None or claim.deleting]
    return f"Missing: {some_of(names)}." if names else ""


def _node_labels(situation: Situation) -> str:
    key, index = situation.diagnosis.finding.detail, situation.nodes
    if index is None or not key:
        return ""
    if key == "metadata.name":
        return "It is pinned to a node by name."
    if values := index.label_values(key):
        # Pools often carry one pair as both label and taint, and a taint's value is never shown.
        return "" if index.has_taint(key) else f"Nodes have {key} = {some_of(values)}."
    similar = get_close_matches(key, index.label_keys()[:500], n=1, cutoff=0.8)
    return f"No node has the label {key}" + (f", but some have {similar[0]}." if similar else ".")


def _largest_node(situation: Situation) -> str:
    if situation.nodes is None:
        return ""
    requests, nodes = dict(situation.pod.needs.requests), situation.diagnosis.candidates
    sentences = []
    for name in situation.diagnosis.finding.detail.split(","):
        largest = situation.nodes.largest(name, nodes)
        holds = f"the largest node holds {amount_of(name, largest)}" if largest else "the nodes hold none"
        sentences.append(f"It asks for {amount_of(name, requests.get(name))}, and {holds}.")
    return " ".join(sentences)


def _nodes_out_of_service(situation: Situation) -> str:
    pod, diagnosis, _, index = situation
    if pod.node:
        return f"It is on {pod.node}."
    if index is None or not diagnosis.out_of_service:
        return ""
    return f"Out of service: {some_of(node.name for node in index.members(diagnosis.out_of_service))}."


_PARTICULARS: dict[Cause, Callable[[Situation], str]] = {
    causes.UNTOLERATED: _toleration,
    causes.STORAGE_CLASS_MISSING: _storage_classes,
    causes.CLAIM_MISSING: _missing_claims,
    causes.NO_MATCHING_NODE: _node_labels,
    causes.TOO_LARGE: _largest_node,
    **dict.fromkeys(causes.RUNBOOK["node-state"], _nodes_out_of_service),
}
