"""Taints that someone set on purpose."""

from exporter.diagnosis.checks.check import Ask, Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import Untolerated
from exporter.model import causes
from exporter.model.labels import asks_for_a_kind
from exporter.model.nodes import NodeSet
from exporter.model.taints import SYSTEM_TAINTS
from exporter.rules.framework.node_index import NodeIndex


def check(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome:
    tainted = index.tainted(ask.needs.tolerations)
    if tolerated := nodes & ~tainted.reserved:
        return Outcome(tolerated)

    large_enough = index.holding_all(ask.needs.requests)

    def distance(keys: tuple[str, ...]) -> tuple[bool, bool, bool, int, int, tuple[str, ...]]:
        group = nodes & tainted.by_keys[keys]
        fitting = group & large_enough
        in_service = (fitting or group) & ~tainted.out_of_service
        return (
            not SYSTEM_TAINTS.isdisjoint(keys),
            not fitting,
            not in_service,
            len(keys),
            -group.bit_count(),
            keys,
        )

    keys = min((keys for keys, group in tainted.by_keys.items() if nodes & group), key=distance)
    closest = nodes & tainted.by_keys[keys]
    detail = min(keys, key=SYSTEM_TAINTS.__contains__)
    if SYSTEM_TAINTS.isdisjoint(keys) or ask.pinned or asks_for_a_kind(ask.needs.affinities):
        return Outcome(closest, (Blocker(causes.UNTOLERATED, Untolerated(keys, closest, False), detail),))
    # The workers are missing, and nothing is known of what they would be like.
    return Outcome(
        0, (Blocker(causes.UNTOLERATED, Untolerated(keys, closest, True), detail, "maybe", "platform"),)
    )
