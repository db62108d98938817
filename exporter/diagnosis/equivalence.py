"""Sorts waiting pods by what they would take of a new node."""

from exporter.diagnosis.case import Case
from exporter.model.caching import cache_last
from exporter.model.labels import HOSTNAME
from exporter.model.needs import Needs, Toleration
from exporter.model.pods import PodInfo
from exporter.model.selectors import LabelPairs

_EVERYTHING = (Toleration(operator="Exists"),)


def equivalence_class(case: Case) -> PodInfo | None:
    """One pod that stands for the case's equivalence class. `None` if it was refused, or has a node."""
    pod = case.pod
    return None if pod is None or pod.node else _class_of(pod.needs, pod.namespace, pod.labels)


@cache_last
def _class_of(needs: Needs, namespace: str, labels: LabelPairs) -> PodInfo:
    """A new node copies one that the pod may use, so only the rules that act within a node are kept."""
    rules = tuple(each for each in needs.rules if each.kind != "affinity" and each.topology_key == HOSTNAME)
    kept = Needs(tolerations=_EVERYTHING, requests=needs.requests, host_ports=needs.host_ports, rules=rules)
    if any(each.kind == "spread" for each in rules):  # These decide which nodes the constraint counts.
        kept = kept._replace(affinities=needs.affinities, tolerations=needs.tolerations)
    return PodInfo(namespace, labels=labels, needs=kept) if rules else PodInfo(needs=kept)
