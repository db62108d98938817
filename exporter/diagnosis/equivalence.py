"""Sorts waiting pods by what they would take of a new node."""

from exporter.diagnosis.case import Case
from exporter.model.caching import cache_last
from exporter.model.labels import HOSTNAME
from exporter.model.needs import Needs, Toleration
from exporter.model.pods import PodInfo
from exporter.model.selectors import LabelPairs

_EVERYTHING = (Toleration(operator="Exists"),)


def equivalence_class(case: Case) -> PodInfo | None:
    """One pod that stands for the case's equivalence class. `None` if it was refused, or has a place, or if
    it is not known how many such pods a new node has devices for."""
    pod, claims = case.pod, case.diagnosis.claims_of_a_new_node
    if pod is None or pod.node or (pod.device_claims and not claims):
        return None
    if case.job and _has_a_place(case.message):
        return None
    alike = _class_of(pod.needs, pod.namespace, pod.labels)
    return alike._replace(namespace=pod.namespace, wanted_claims=claims) if claims else alike


def _has_a_place(message: str) -> bool:
    # Imported late, since most clusters have no queues.
    from exporter.diagnosis.messages.volcano import has_a_place

    return has_a_place(message)


@cache_last
def _class_of(needs: Needs, namespace: str, labels: LabelPairs) -> PodInfo:
    """A new node copies one that the pod may use, so only the rules that act within a node are kept."""
    rules = tuple(each for each in needs.rules if each.kind != "affinity" and each.topology_key == HOSTNAME)
    kept = Needs(tolerations=_EVERYTHING, requests=needs.requests, host_ports=needs.host_ports, rules=rules)
    if any(each.kind == "spread" for each in rules):  # These decide which nodes the constraint counts.
        kept = kept._replace(affinities=needs.affinities, tolerations=needs.tolerations)
    return PodInfo(namespace, labels=labels, needs=kept) if rules else PodInfo(needs=kept)
