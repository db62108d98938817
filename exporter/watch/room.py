"""How full some nodes are. Only the `explain` command reads this: the server never sees running pods."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence

from exporter.decode.common import Wire, amounts
from exporter.decode.needs import needs_of
from exporter.decode.pods import PodObject
from exporter.values import Amounts, Node, Room
from exporter.watch.api import Api, ApiError
from exporter.watch.collection import Collection, decode
from exporter.watch.resources import Resource

_AT_ONCE = 8
_REQUESTS = Resource(
    "pods",
    "pods",
    PodObject,
    lambda pod: dict(needs_of(pod.needs).requests),
    lambda metadata: metadata.uid,
    selector=("status.phase!=Succeeded", "status.phase!=Failed"),
)


class _Usage(Wire):
    usage: dict[str, str] | None = None


async def read_rooms(api: Api, nodes: Sequence[Node]) -> list[Room]:
    rooms: list[Room] = []
    for start in range(0, len(nodes), _AT_ONCE):
        batch = (_read_room(api, node) for node in nodes[start : start + _AT_ONCE])
        for result in await asyncio.gather(*batch, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
            rooms.append(result)
    return rooms


async def _read_room(api: Api, node: Node) -> Room:
    pods = await Collection(api, _REQUESTS.only(f"spec.nodeName={node.name}")).list()
    return Room(node, total_requests(pods.values()), await _usage(api, node))


def total_requests(pods: Iterable[Amounts]) -> Amounts:
    total: Counter[str] = Counter(pods=0)
    for requests in pods:
        total.update(requests, pods=1000)
    return total


async def _usage(api: Api, node: Node) -> Amounts:
    """Empty unless metrics-server is there and answers promptly."""
    try:
        async with asyncio.timeout(3):
            return amounts(
                decode(_Usage, await api.get(f"/apis/metrics.k8s.io/v1beta1/nodes/{node.name}")).usage
            )
    except (ApiError, TimeoutError, ValueError):
        return {}
