"""Tells apart the ways in which nodes can lack room for a pod."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from exporter.model import causes
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import Pod
from exporter.model.quantities import Amounts, format_quantity
from exporter.model.text import amount_of, count, some_of
from exporter.output.model import NodeRoom, Observation, Shortage
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos

_MOST_LISTED = 50
_FULL, _IDLE = 0.9, 0.5


class _Room(NamedTuple):
    """How full a node is."""

    node: Node
    requested: Amounts
    used: Amounts

    def free(self, resource: str) -> int:
        return max(0, self.node.allocatable.get(resource, 0) - self.requested.get(resource, 0))


def shortage(
    pod: Pod, diagnosis: Diagnosis, index: NodeIndex, infos: NodeInfos | None, usage: Mapping[str, Amounts]
) -> Shortage | None:
    """`infos` is `None` if other pods were not read."""
    funnel = diagnosis.funnel
    if diagnosis.finding.cause not in {causes.INSUFFICIENT, causes.TOO_LARGE} or not funnel.candidates:
        return None

    def rooms_on(nodes: NodeSet) -> list[_Room]:
        if not infos:
            return []
        read = index.members(nodes & infos.read)
        return [_Room(node, infos.requested(node.name), usage.get(node.name, {})) for node in read]

    rooms, tainted = rooms_on(funnel.candidates), rooms_on(funnel.behind_taints)
    wants = {**dict(pod.needs.requests), "pods": 1000}
    short_of = [name for name in diagnosis.finding.detail.split(",") if name in wants] or list(wants)
    observations = list(_about_candidates(diagnosis, rooms, wants, short_of))
    if " request " in pod.defaulted_requests:
        filled = pod.defaulted_requests.removeprefix("LimitRanger plugin set: ")[:300]
        text = f"A LimitRange set requests that the pod's author did not: {filled}."
        observations.append(Observation(kind="limit_range", text=text))
    if fitting := next((room.node for room in tainted if _fits(room, wants)), None):
        by_keys = index.tainted(pod.needs.tolerations).by_keys
        keys = next(keys for keys, nodes in by_keys.items() if nodes & index.named(fitting.name))
        text = f"{fitting.name} has room for it, behind the taint {some_of(keys)}."
        observations.append(Observation(kind="fits_behind_taint", text=text))
    emptiest_first = sorted(rooms, key=lambda room: -room.free(short_of[0]))
    return Shortage(
        requests=_quantities(wants, [name for name, _ in pod.needs.requests]),
        nodes=[_describe(room, short_of) for room in emptiest_first[:_MOST_LISTED]],
        observations=observations,
    )


def _about_candidates(
    diagnosis: Diagnosis, rooms: list[_Room], wants: Amounts, short_of: list[str]
) -> Iterator[Observation]:
    if diagnosis.finding.cause is causes.TOO_LARGE:
        requests = " and ".join(amount_of(name, wants[name]) for name in short_of)
        yield Observation(
            kind="larger_than_any_node", text=f"With {requests}, it is larger than any node it may use."
        )
        return
    if fitting := next((room.node.name for room in rooms if _fits(room, wants)), None):
        text = f"{fitting} has room now. Another rule may refuse it, or the scheduler is yet to try again."
        yield Observation(kind="fits_now", text=text)
        return
    for name in short_of if rooms else ():
        free = [room.free(name) for room in rooms]
        if max(free) < wants[name] <= sum(free):
            text = (
                f"{amount_of(name, sum(free))} is free in total on {count(len(rooms), 'node')}, "
                f"but at most {amount_of(name, max(free))} on any one."
            )
            yield Observation(kind="fragmented", text=text)
        if full := _fully_requested(rooms, name):
            yield full


def _fully_requested(rooms: list[_Room], name: str) -> Observation | None:
    allocatable = sum(room.node.allocatable.get(name, 0) for room in rooms)
    requested = sum(room.requested.get(name, 0) for room in rooms)
    if not allocatable or requested < _FULL * allocatable:
        return None
    what = {"cpu": "CPU", "pods": "pod slots"}.get(name, name)
    text = f"{requested / allocatable:.0%} of the nodes' {what} is requested"
    if all(name in room.used for room in rooms):
        share = sum(room.used[name] for room in rooms) / allocatable
        text += (
            f", though only {share:.0%} is in use: lower the requests"
            if share < _IDLE
            else f" and {share:.0%} is in use"
        )
    elif name in {"cpu", "memory"}:
        text += ", however idle they may be: requests count, not usage"
    return Observation(kind="fully_requested", text=f"{text}.")


def _fits(room: _Room, wants: Amounts) -> bool:
    return all(room.free(name) >= amount for name, amount in wants.items())


def _describe(room: _Room, names: list[str]) -> NodeRoom:
    return NodeRoom(
        node=room.node.name,
        allocatable=_quantities(room.node.allocatable, names),
        requested=_quantities(room.requested, names),
        free=_quantities({name: room.free(name) for name in names}, names),
        used=_quantities(room.used, [name for name in names if name in room.used]),
    )


def _quantities(amounts: Amounts, names: Sequence[str]) -> dict[str, str]:
    return {name: format_quantity(name, amounts.get(name, 0)) for name in names}
