"""Sorts waiting pods by what they would take of a new node."""

from exporter.diagnosis.case import Case
from exporter.model.caching import cache_last
from exporter.model.labels import HOSTNAME
from exporter.model.needs import Needs, Toleration
from exporter.model.pods import PodInfo
from exporter.model.selectors import LabelPairs

_EVERYTHING = (Toleration(operator="Exists"),)


def equivalence_class(case: Case) -> PodInfo | None:
    """A pod that stands for all that are like it. `None` for one that was refused, or has its node."""
    pod = case.pod
    return None if pod is None or pod.node else _class_of(pod.needs, pod.namespace, pod.labels)


@cache_last
def _class_of(needs: Needs, namespace: str, labels: LabelPairs) -> PodInfo:
    """The new node is like one that the pod may use, so only the rules within one node remain."""
    rules = tuple(each for each in needs.rules if each.kind != "affinity" and each.topology_key == HOSTNAME)
    kept = Needs(tolerations=_EVERYTHING, requests=needs.requests, host_ports=needs.host_ports, rules=rules)
    if any(each.kind == "spread" for each in rules):  # These decide which nodes the constraint counts.
        kept = kept._replace(affinities=needs.affinities, tolerations=needs.tolerations)
    return PodInfo(namespace, labels=labels, needs=kept) if rules else PodInfo(needs=kept)
