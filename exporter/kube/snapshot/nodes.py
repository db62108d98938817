"""Reads what is on and about the nodes, once for all the workloads that are explained together."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from exporter.kube import kinds, queries
from exporter.kube.api import ApiError
from exporter.kube.snapshot.other_pods import read_other_pods
from exporter.kube.snapshot.reads import Reads
from exporter.model.cluster import NO_PODS, Cluster, OtherPods, PodsToRead, RelatedObjects
from exporter.model.controllers import WorkloadObjects
from exporter.model.nodes import CORDON
from exporter.model.pod_selection import needs_namespace_labels
from exporter.model.quantities import Amounts

_LONGEST_WAIT_FOR_USAGE = 3


class NodeObjects(NamedTuple):
    other_pods: OtherPods
    related: RelatedObjects
    cordons: Mapping[str, str]
    """The nodes that are cordoned for work under way, each with the evidence of that."""
    usage: Mapping[str, Amounts]
    """What is in use on each node, if there is a metrics API."""


async def read_nodes(
    cluster: Cluster,
    workloads: Sequence[WorkloadObjects],
    wanted: Sequence[PodsToRead],
    reads: Reads,
    *,
    with_usage: bool,
) -> NodeObjects:
    others = OtherPods(None)
    if cluster.nodes is not None and any(each is not NO_PODS for each in wanted):
        others = await read_other_pods(wanted, cluster.nodes, reads)
    related = RelatedObjects(cluster, unread_nodes=others.unread_nodes)
    pods = chain(*(each.own_pods for each in wanted), (others.bound or {}).values(), others.queue)
    if any(needs_namespace_labels(rule) for pod in pods for rule in pod.needs.rules):
        related = related._replace(namespaces=await reads.list(queries.NAMESPACES, under="labels") or {})
    if any(each.has_claims for each in workloads):
        related = await _with_attach_limits(related, reads)
    cordoned = any(
        taint.key == CORDON.key for node in (cluster.nodes or {}).values() for taint in node.taints
    )
    cordons = await reads.list(queries.CORDONS, under="cordons") if cordoned else {}
    usage = {}
    if with_usage and others.bound is not None:
        with suppress(ApiError, TimeoutError):  # Many clusters have no metrics-server, or a slow one.
            async with asyncio.timeout(_LONGEST_WAIT_FOR_USAGE):
                usage = await reads.reader.list(queries.NODE_USAGE)
    return NodeObjects(others, related, cordons or {}, usage)


async def _with_attach_limits(related: RelatedObjects, reads: Reads) -> RelatedObjects:
    """Every namespace's claims count against a node's limit."""
    limits = {
        node: {driver: most for driver, most in drivers.items() if most is not None}
        for node, drivers in (await reads.all(kinds.CSI_NODE)).items()
    }
    if not any(limits.values()):
        return related
    claims = {**(await reads.list(queries.CLAIMS) or {}), **(related.cluster.claims or {})}
    return related._replace(attach_limits=limits, cluster=related.cluster._replace(claims=claims))
