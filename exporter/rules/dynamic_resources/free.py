"""Some node must have the pod's devices free. If none has, this says who holds them."""

from collections import Counter
from collections.abc import Iterator

from exporter.model import causes
from exporter.model.causes import Help
from exporter.model.devices import Request, WantedClaim
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.text import count, some_of
from exporter.rules.dynamic_resources.published import taints_on
from exporter.rules.dynamic_resources.unmet import AllocatedElsewhere, alternatives_asked
from exporter.rules.framework.cure import Cure
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.devices.allocations import Held
from exporter.rules.framework.devices.allocator import Option
from exporter.rules.framework.devices.nodes import NodeDevices
from exporter.rules.framework.devices.resource_pools import DeviceSet
from exporter.rules.framework.evidence import Blocker, Description, OtherPodsEvidence
from exporter.rules.framework.holders import Holders, own_surge
from exporter.rules.framework.node_index import union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Status

_ONE = 1000
"""`Holders` counts in thousandths."""


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status:
    allocations = infos.allocations
    claims = allocations.claims_of(pod)
    for claim in (each for each in claims.values() if each.allocated_on):
        if not nodes & (where := infos.index.matching(claim.allocated_on or ())):
            evidence = AllocatedElsewhere(claim, where)
            return Status(nodes, (Blocker(causes.DEVICE_CLAIM, evidence, claim.device_class, "no"),))
        nodes &= where
    if (free := allocations.fitting(claims, nodes)) or (devices := allocations.nodes) is None:
        return Status(free)
    wanted = [each for each in claims.values() if each.allocated_on is None]
    requests = devices.demand(wanted).requests
    if not (able := devices.meeting(requests, nodes)):
        return Status(nodes)  # The filter of `Phase.NODES` has said why.
    # The requests that cannot be met even alone or, if each can, all of them.
    short = [each for each in requests if not devices.meeting([each], able, allocations.taken_on)][
        :1
    ] or requests
    options = [option for each in short for option in each]
    candidates = union(each.usable for each in options) & devices.on_any(able)
    most = max(
        (devices.on(node.name) & candidates & ~allocations.taken_on(node.name)).bit_count()
        for node in infos.index.members(able)
    )
    holdings = tuple(
        _holding(key, held, number, infos)
        for key, held in sorted(allocations.held.items())
        if key not in claims and (number := (held.devices & candidates).bit_count())
    )
    taken = Taken(
        nodes,
        wanted[options[0].claim],
        tuple(tuple(option.request for option in each) for each in short),
        candidates.bit_count(),
        most,
        holdings,
        taints_on(options[0], devices.on_any(able), devices.inventory),
        more_nodes_help(options, candidates, devices),
    )
    return Status(
        nodes, (Blocker(causes.DEVICE_CLAIM, taken, options[0].request.device_class, taken.helped),)
    )


def more_nodes_help(options: list[Option], devices: DeviceSet, nodes: NodeDevices) -> Help:
    """A new node brings its own devices, and none of those that nodes share."""
    shared = [bool(each.usable & devices & nodes.remote) for each in options]
    local = devices & ~nodes.remote
    return "yes" if not any(shared) else "maybe" if local else "no"


_Holding = tuple[str, int, tuple[str, ...], tuple[PodInfo, ...]]
"""A claim's key, how many of the devices it has, its consumers, and those of them that are pods on a node."""


def _holding(key: str, held: Held, number: int, infos: NodeInfos) -> _Holding:
    namespace = key.partition("/")[0]
    pods = tuple(pod for name in held.consumers for pod in infos.claiming_devices(namespace, name))
    return key, number, held.consumers, pods


class Taken(OtherPodsEvidence, frozen=True):
    claim: WantedClaim
    requests: tuple[tuple[Request, ...], ...]
    devices: int
    most_free: int
    holdings: tuple[_Holding, ...]
    taints: str
    helped: Help

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        asked = ", and ".join(alternatives_asked(each) for each in self.requests[:3])
        subject = "It asks" if self.requests[1:] else f"Its {self.claim} asks"
        free = f"at most {self.most_free} free" if self.most_free else "none free"
        in_all = "" if self.nodes.bit_count() == 1 else " in all"
        nodes = pending.refusing(self.nodes, "has", "each have")
        sentences = [
            f"{subject} for {asked}.",
            f"{nodes} {free}, of {self.devices:,}{in_all} that would do.",
            "A matchAttribute also wants them to be alike."
            if self.claim.spec.constraints and self.most_free
            else "",
        ]
        step = f"Free a device{pending.or_add_nodes(self.nodes) if self.helped != 'no' else ''}."
        held: Counter[PodInfo] = Counter()
        for _, number, _, pods in self.holdings:
            held.update(dict.fromkeys(pods[:1], number * _ONE))  # A shared claim counts for its first pod.
        if held:
            holders = Holders(held.items(), "of them", pending)
            sentences += [
                f"{'The rest' if self.most_free else 'They'} are held by {holders.names()}.",
                own_surge(held, pending),
            ]
            for text, advice in holders.oddities(_ONE):
                sentences, step = [*sentences, text], advice or step
        stray = self._without_a_pod(pending)
        besides = f"Besides, {self.taints}" if self.taints else ""
        return Description(" ".join([*sentences, besides]), step).with_cause(stray)

    def _without_a_pod(self, pending: PendingPod) -> Description | None:
        """Only where every pod was read does a consumer that is not among them no longer run."""
        waiting, knows_all = {pod.key for pod in pending.details.queue}, pending.details.sees_all_pods()
        claims: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
        for key, number, consumers, pods in self.holdings:
            may_live = any(
                "/" in name or not knows_all or (key.partition("/")[0], name) in waiting for name in consumers
            )
            claims[may_live] += Counter({} if pods else {key: number})
        texts = [
            f"{count(found.total(), 'device')} {'is' if found.total() == 1 else 'are'} allocated to the "
            f"ResourceClaim{'s' if len(found) > 1 else ''} {some_of(found, 3)}"
            f"{'' if may_live else ', which no live pod uses'}."
            for may_live, found in claims.items()
            if found
        ]
        step = f"Find out why {some_of(claims[False], 3)} is not freed by kube-controller-manager."
        return Description(" ".join(texts), step if claims[False] else "") if texts else None

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        if self.helped != "no":
            yield from ctx.add_nodes(self.nodes)
        # A claim is freed only once all its pods have gone, and a replacement would keep a named one.
        groups = [
            pods
            for _, _, consumers, pods in self.holdings
            if pods and len(pods) == len(consumers) and all(map(_lets_go, pods))
        ]
        yield from ctx.move(sorted(groups, key=lambda pods: pods[0].node))


def _lets_go(pod: PodInfo) -> bool:
    is_replaced = not pod.terminating and pod.workload.type != "barepod"
    return not is_replaced or all(each.template for each in pod.device_claims)
