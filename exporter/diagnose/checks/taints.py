"""Taints that someone set on purpose."""

from exporter.diagnose import causes
from exporter.diagnose.checks.check import Ask, Outcome
from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.evidence import Untolerated
from exporter.diagnose.labels import asks_for_a_kind
from exporter.diagnose.node_index import NodeIndex
from exporter.diagnose.taints import SYSTEM_TAINTS
from exporter.values import NodeSet


def check(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome:
    barriers = index.barriers(ask.needs.tolerations)
    if tolerated := nodes & ~barriers.reserved:
        return Outcome(tolerated)

    large_enough = index.holding_all(ask.needs.requests)

    def distance(keys: tuple[str, ...]) -> tuple[bool, bool, bool, int, int, tuple[str, ...]]:
        group = nodes & barriers.by_keys[keys]
        fitting = group & large_enough
        in_service = (fitting or group) & ~barriers.out_of_service
        return (
            not SYSTEM_TAINTS.isdisjoint(keys),
            not fitting,
            not in_service,
            len(keys),
            -group.bit_count(),
            keys,
        )

    keys = min((keys for keys, group in barriers.by_keys.items() if nodes & group), key=distance)
    closest = nodes & barriers.by_keys[keys]
    detail = min(keys, key=SYSTEM_TAINTS.__contains__)
    if SYSTEM_TAINTS.isdisjoint(keys) or ask.pinned or asks_for_a_kind(ask.needs.affinities):
        return Outcome(closest, (Blocker(causes.UNTOLERATED, Untolerated(keys, closest, False), detail),))
    # The workers are missing, and nothing is known of what they would be like.
    return Outcome(
        0, (Blocker(causes.UNTOLERATED, Untolerated(keys, closest, True), detail, "maybe", "platform"),)
    )
