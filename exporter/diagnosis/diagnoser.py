"""Finds the blockers of one pod."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

from exporter.diagnosis.messages.about_pod import about_pod
from exporter.diagnosis.messages.evidence import StaleVerdict, Unreadable
from exporter.diagnosis.messages.grammar import Verdict, parse
from exporter.diagnosis.messages.ranking import from_message
from exporter.diagnosis.placement import place
from exporter.diagnosis.queues.gangs import Gangs
from exporter.diagnosis.queues.jobs import JobIndex
from exporter.diagnosis.startup import on_its_node
from exporter.model import causes
from exporter.model.causes import Responsible
from exporter.model.cluster import Cluster, RelatedObjects
from exporter.model.device_claims import devices_differ, wanted_claims
from exporter.model.events import Event
from exporter.model.kueue import ADMISSION_GATE
from exporter.model.labels import Conventions
from exporter.model.needs import Toleration
from exporter.model.pods import DEFAULT_SCHEDULER, UNDECODABLE, Pod, PodInfo
from exporter.model.storage import StorageClass
from exporter.rules.filtering import Narrowing, narrow, pre_filter
from exporter.rules.framework.delayed_claims import DelayedClaims, constraints_of
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import EMPTY_INDEX, NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.registry import READ_BY_RULES

MAKES_ITS_OWN_NODES = "fargate-scheduler"
_READ_BY_FILTERS = (StorageClass, *READ_BY_RULES)


class Diagnoser:
    """Diagnoses pods against the cluster that `set_cluster` last gave it.

    A pod that has a node is diagnosed from its containers and events. For any other pod, what holds the pod
    itself comes first: gates, claims, and what the scheduler says of the whole pod. Then `place` says why no
    node takes it or, if nodes were not read, the scheduler's message alone does. Results are cached until the
    nodes or the other objects that the filters read change, so an equivalence class is filtered once.
    """

    def __init__(self, conventions: Conventions) -> None:
        self.conventions = conventions
        self._cluster = Cluster(pods={})
        self._infos = NodeInfos(EMPTY_INDEX, RelatedObjects(self._cluster))
        self._delayed_claims: DelayedClaims | None = None
        self._answers: dict[tuple[PodInfo, str], Diagnosis] = {}
        # A pod is diagnosed again at each new message from the scheduler, on which the filters do not depend.
        self._narrowed = lru_cache(maxsize=256)(self._narrow)
        self._last: tuple[Hashable, Diagnosis] | None = None
        """The latest result. Replicas come one after another, and mostly share it."""
        self.index: NodeIndex | None = None
        self.jobs, self.gangs = JobIndex(), Gangs()
        self.filter_runs = 0

    def set_cluster(self, cluster: Cluster) -> None:
        if cluster.nodes is not self._cluster.nodes and cluster.nodes != self._cluster.nodes:
            self.index = (
                None if cluster.nodes is None else NodeIndex(cluster.nodes.values(), self.conventions)
            )
            self.forget()
        elif any(cluster.objects.get(each) != self._cluster.objects.get(each) for each in _READ_BY_FILTERS):
            self.forget()
        elif devices_differ(self._cluster, cluster):
            self._answers = {key: each for key, each in self._answers.items() if not key[0].wanted_claims}
            self._narrowed.cache_clear()
        self.jobs.set_cluster(cluster)
        self._cluster, self._last = cluster, None
        self._infos = NodeInfos(self.index or EMPTY_INDEX, RelatedObjects(cluster))
        self._delayed_claims = DelayedClaims(cluster, self.index) if self.index else None

    def forget(self) -> None:
        self._answers.clear()
        self._narrowed.cache_clear()

    def diagnose(self, pod: Pod, message: str, events: Sequence[Event]) -> Diagnosis:
        if why := pod.unreadable:
            responsible: Responsible = "platform" if why == UNDECODABLE else "application"
            return Diagnosis((Blocker(causes.UNRECOGNIZED, Unreadable(why), responsible=responsible),))
        if pod.node:
            return on_its_node(pod, events, self.index)
        equivalence_key = pod.equivalence_key(), message
        if self._last is None or self._last[0] != equivalence_key:
            diagnosis = self._of_unplaced(pod, message)
            self._last = (
                equivalence_key,
                self._of_devices(diagnosis, pod, message) if pod.device_claims else diagnosis,
            )
        return self._last[1]

    def _of_unplaced(self, pod: Pod, message: str) -> Diagnosis:
        cluster, verdict = self._cluster, _verdict(message)
        info = PodInfo(
            pod.namespace,
            pod.name,
            needs=pod.needs,
            claims=pod.claims,
            gates=pod.gates,
            device_claims=pod.device_claims,
            created=pod.created,
        )
        own = pre_filter(info, self._infos)
        if pod.device_claims and _has_read_the_claims(verdict, message):
            from exporter.rules.dynamic_resources.claims import is_only_unnamed

            own = [each for each in own if not is_only_unnamed(each, pod.namespace, cluster)]
        # A missing DeviceClass keeps no scheduler from giving a verdict, so another's silence still counts.
        is_silent = verdict is None and pod.scheduler != DEFAULT_SCHEDULER
        later = [each for each in own if is_silent and each.cause is causes.DEVICE_CLAIM and each.detail]
        own = [each for each in own if each not in later]
        said = about_pod(pod, verdict, cluster, own)
        own += (*(said or ()), *later)

        # A scheduler whose message we cannot read may not follow the usual rules either.
        usual_rules = pod.scheduler != MAKES_ITS_OWN_NODES and not (verdict and verdict.is_unknown)
        about_nodes = said is None
        if own and not (usual_rules or about_nodes):
            return Diagnosis(tuple(own))
        of_nodes = self._of_nodes(pod, message if about_nodes else "")
        if of_nodes.blockers and not own:
            return of_nodes
        blockers = (*own, *of_nodes.blockers) or (Blocker(causes.WAITING, StaleVerdict()),)
        return Diagnosis(blockers, pinned=bool(of_nodes.pinned))

    def _of_devices(self, diagnosis: Diagnosis, pod: Pod, message: str) -> Diagnosis:
        """What the claims and the slices show replaces the scheduler's word on them."""
        from exporter.rules.dynamic_resources.reported import is_reported, selector_error

        claims, blockers = wanted_claims(pod, self._cluster), diagnosis.blockers
        found = [each for each in blockers if each.cause is causes.DEVICE_CLAIM and not is_reported(each)]
        if not found and "CEL runtime error" in message and (error := selector_error(claims, self._infos)):
            found = [error]
        if found:
            blockers = tuple(dict.fromkeys(found[0] if is_reported(each) else each for each in blockers))
        # Replicas that share a claim must all go to one node, however many are added.
        are_its_own = pod.workload.type == "barepod" or all(each.from_template for each in claims)
        countable = (
            diagnosis.claims_of_a_new_node if are_its_own and len(claims) == len(pod.device_claims) else ()
        )
        return diagnosis._replace(blockers=blockers, claims_of_a_new_node=countable)

    def _of_nodes(self, pod: Pod, message: str) -> Diagnosis:
        pod = with_future_tolerations(pod)
        delayed_claims = self._delayed_claims.of(pod) if self._delayed_claims else ()
        key = constraints_of(pod, self._cluster, delayed_claims), message
        if (answer := self._answers.get(key)) is None:
            answer = self._answer(*key)
            if claims := key[0].wanted_claims:
                from exporter.rules.dynamic_resources.reported import with_claims

                answer = with_claims(answer, claims, self._infos)
            self._answers[key] = answer
        return answer

    def _answer(self, constraints: PodInfo, message: str) -> Diagnosis:
        if self.index:
            return place(constraints, self.index, _verdict(message), self._narrowed)
        if not message:
            return Diagnosis((), pinned=constraints.pinned)
        self.filter_runs += 1
        diagnosis = from_message(parse(message), self.conventions.lifecycle_taints)
        return diagnosis._replace(pinned=diagnosis.pinned or constraints.pinned)

    def _narrow(self, constraints: PodInfo) -> Narrowing:
        self.filter_runs += 1
        return narrow(constraints, self._infos)


def _has_read_the_claims(verdict: Verdict | None, message: str) -> bool:
    """The scheduler tries no node, and looks for no class, until every claim exists."""
    is_about_a_request = "device class" in message or "CEL" in message
    return bool(verdict and (is_about_a_request or any(each.nodes for each in verdict.clauses)))


def with_future_tolerations(pod: Pod) -> Pod:
    """Kueue adds a flavor's tolerations as it lifts its gate, so until then no taint is a blocker."""
    if ADMISSION_GATE not in pod.gates:
        return pod
    return pod._replace(needs=pod.needs._replace(tolerations=(Toleration(operator="Exists"),)))


def _verdict(message: str) -> Verdict | None:
    """A pod keeps the API server's note about its gates until the scheduler gets to it."""
    verdict = parse(message) if message else None
    return None if verdict and verdict.clauses[0].cause is causes.SCHEDULING_GATE else verdict
