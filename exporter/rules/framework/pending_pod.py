"""The pod that a sentence is about, and the phrases that sentences share."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from exporter.model import causes
from exporter.model.cluster import Cluster, bound_claims_of, claims_of
from exporter.model.device_claims import wanted_claims
from exporter.model.events import Event
from exporter.model.labels import ZONE, names_its_nodes
from exporter.model.needs import Needs, PodRule
from exporter.model.nodes import NodeSet
from exporter.model.pods import Pod, PodInfo
from exporter.model.references import WorkloadKey
from exporter.model.selectors import Requirement, requirements_in
from exporter.model.storage import BoundClaim, Claim
from exporter.model.text import pod_list, some_of
from exporter.rules.framework.details import Details
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import MessageEvidence, OtherPodsEvidence
from exporter.rules.framework.node_index import NodeIndex

_SIGNS = {"Gt": ">", "Lt": "<"}
_HIDDEN = "(a taint's value)"


@dataclass(frozen=True)
class PendingPod:
    pod: Pod | None
    """`None` for pods that the API server refused."""
    workload: WorkloadKey
    diagnosis: Diagnosis
    message: str
    pods: int
    """How many pods were refused, or else 1."""
    cluster: Cluster
    index: NodeIndex
    details: Details

    @property
    def in_daemon_set(self) -> bool:
        return self.workload[1] == "daemonset"

    @property
    def needs(self) -> Needs:
        return self.pod.needs if self.pod else Needs()

    @property
    def namespace(self) -> str:
        return self.workload[0]

    @property
    def claims(self) -> dict[str, Claim | None]:
        return claims_of(self.pod, self.cluster) if self.pod else {}

    @property
    def bound_claims(self) -> tuple[BoundClaim, ...]:
        return (bound_claims_of(self.pod, self.cluster) or ()) if self.pod else ()

    @property
    def pinned(self) -> bool:
        return self.diagnosis.pinned

    def names(self, nodes: NodeSet) -> str:
        return some_of((node.name for node in self.index.members(nodes)), most=4)

    def its_nodes(self, nodes: NodeSet, singular: str, plural: str) -> str:
        """The pod's nodes as a sentence's subject, followed by the form of the verb that agrees."""
        diagnosis, names = self.diagnosis, self.names(nodes)
        if not nodes:
            return f"The nodes that it may use {plural}"
        if self.pinned and nodes.bit_count() == 1:
            return f"{self.pin()} {names}, which {singular}"
        if diagnosis.finding.cause is causes.NO_MATCHING_NODE:
            return self.nearest(nodes, singular, plural)
        some_are_down = any(cause.reason == "node-state" for cause, _ in diagnosis.background) or any(
            each.evidence.leaves_other_nodes for each in diagnosis.blockers
        )
        up = " in service" if some_are_down else ""
        if nodes.bit_count() == 1:
            return f"The only node{up} that suits it, {names}, {singular}"
        return f"Its nodes{up} ({names}) {plural}"

    def nearest(self, nodes: NodeSet, singular: str, plural: str) -> str:
        if nodes.bit_count() == 1:
            return f"The node nearest to what it asks for, {self.names(nodes)}, {singular}"
        return f"The nodes nearest to what it asks for ({self.names(nodes)}) {plural}"

    def refusing(self, nodes: NodeSet, singular: str, plural: str) -> str:
        """Like `its_nodes`, for a blocker that may hold on some nodes while another holds on the rest."""
        subject = self.its_nodes(nodes, singular, plural)
        blockers, background, *_ = self.diagnosis
        if any(
            isinstance(each.evidence, OtherPodsEvidence) and each.evidence.nodes & ~nodes for each in blockers
        ):
            return f"Of its nodes, {self.names(nodes)} {singular if nodes.bit_count() == 1 else plural}"
        clauses = sum(isinstance(each.evidence, MessageEvidence) for each in blockers)
        shared = clauses > 1 or causes.Finding(causes.POD_AFFINITY) in background
        return f"Some of {subject[0].lower()}{subject[1:]}" if shared and nodes.bit_count() > 1 else subject

    def pin(self) -> str:
        if self.in_daemon_set:
            return "Its DaemonSet pins it to"
        if names_its_nodes(self.needs.affinities):
            return "It is pinned to"
        if self.pod and any(
            names_its_nodes(c.allocated_on or ()) for c in wanted_claims(self.pod, self.cluster)
        ):
            return "The ResourceClaim that it shares with other pods pins it to"
        is_bound = any(names_its_nodes(each.affinities) for each in self.bound_claims)
        return "Its local volume pins it to" if is_bound else "The local volumes of its class confine it to"

    def values(self, key: str, values: Iterable[str]) -> str:
        """A label's values, with any hidden that is also a taint's: pools often use one pair for both."""
        return some_of(
            _HIDDEN if value and self.index.is_taint(key, value) else value or '""' for value in values
        )

    def requirement(self, requirement: Requirement) -> str:
        """As kubectl's --selector spells it."""
        key, operator, values, _ = requirement
        if operator in {"Exists", "DoesNotExist"}:
            return f"the label {key}" if operator == "Exists" else f"no label {key}"
        if operator in _SIGNS or len(values) == 1:
            return f"{key}{_SIGNS.get(operator, '=' if operator == 'In' else '!=')}{self.values(key, values)}"
        return f"{key} {operator.lower()} ({self.values(key, values)})"

    def term(self, requirements: Iterable[Requirement]) -> str:
        return " and ".join(map(self.requirement, list(requirements)[:6]))

    def selection(self, rule: PodRule) -> str:
        """The pods that a rule is about."""
        if rule.selector is None:
            return f"no pods, for it has no labelSelector, by {rule.topology_key}"
        places = [some_of(rule.namespaces)] if rule.namespaces else []
        if rule.namespace_selector is not None:
            labels = self.term(rule.namespace_selector)
            places.append(f"namespaces with {labels}" if labels else "any namespace")
        where = f" in {' or '.join(places)}" if places else ""
        return f"pods with {self.term(rule.selector) or 'any labels'}{where} by {rule.topology_key}"

    def events(self, reason: str) -> list[Event]:
        """The pod's events with that reason, oldest first."""
        events = self.cluster.pod_events.get((self.pod.namespace, self.pod.uid), {}) if self.pod else {}
        return sorted((each for each in events.values() if each.reason == reason), key=lambda each: each.last)

    def mutating_webhooks(self) -> str:
        """Those that see its pods, to stand as a subject. Which of them made a change is recorded nowhere."""
        details = self.details
        webhooks = details.policies.webhooks_for(details.template.labels) if details.template else []
        names = sorted({each.name for each in webhooks if each.mutates})
        return " or ".join(f"the {name}" for name in names[:4]) + (" or another" if names[4:] else "")

    def place(self, nodes: NodeSet) -> str:
        """The pool and the zone that `nodes` share, as words to follow a noun."""
        zones = {node.labels.get(ZONE, "") for node in self.index.members(nodes)}
        zone = zones.pop() if len(zones) == 1 else ""
        return self._pool(nodes) + (f" in zone {self.values(ZONE, [zone])}" if zone else "")

    def more_like(self, nodes: NodeSet) -> str:
        """Words for nodes to add. The zone is named only if the pod or its volume requires one."""
        affinities = PodInfo(needs=self.needs, bound_claims=self.bound_claims).affinities
        zonal = any(requirement.key.endswith("zone") for requirement in requirements_in(affinities))
        return f"nodes{self.place(nodes) if zonal else self._pool(nodes)}"

    def or_add_nodes(self, nodes: NodeSet) -> str:
        return "" if self.pinned else f", or add {self.more_like(nodes)}"

    def pod_names(self, pods: Collection[PodInfo]) -> str:
        own = f"its own {'replica' if len(pods) == 1 else 'replicas'} " if self.are_replicas(pods) else ""
        return own + pod_list(pods)

    def are_replicas(self, pods: Collection[PodInfo]) -> bool:
        return all((pod.namespace, *pod.workload) == self.workload for pod in pods)

    def pod_rules(self, kind: str) -> list[PodRule]:
        """The pod's rules of one kind, up to as many as a sentence can name."""
        return [rule for rule in self.needs.rules if rule.kind == kind][:4]

    def selections(self, rules: Sequence[PodRule]) -> str:
        return ", and ".join(map(self.selection, rules[:4]))

    def _pool(self, nodes: NodeSet) -> str:
        return f" in pool {pool}" if (pool := self.index.shared_pool(nodes)) else ""
