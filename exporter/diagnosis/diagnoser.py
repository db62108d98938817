"""Diagnoses one pod: what holds the pod itself first, then the nodes."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

from exporter.diagnosis.checks import claims, holds
from exporter.diagnosis.checks.check import Ask
from exporter.diagnosis.diagnosis import Blocker, Diagnosis
from exporter.diagnosis.evidence import StaleVerdict, Unreadable
from exporter.diagnosis.messages.about_pod import about_pod
from exporter.diagnosis.messages.grammar import Verdict, parse
from exporter.diagnosis.messages.ranking import from_message
from exporter.diagnosis.narrowing import Narrowing, narrow
from exporter.diagnosis.placement import place
from exporter.diagnosis.startup import on_its_node
from exporter.model import causes
from exporter.model.causes import Responsible
from exporter.model.cluster import Cluster, bound_claims_of
from exporter.model.events import Event
from exporter.model.labels import Conventions
from exporter.model.needs import Toleration
from exporter.model.pods import UNDECODABLE, Pod
from exporter.rules.framework.delayed_claims import DelayedClaims
from exporter.rules.framework.node_index import NodeIndex

_Question = tuple[Ask, str]
MAKES_ITS_OWN_NODES = "fargate-scheduler"
ADDS_TOLERATIONS = "kueue.x-k8s.io/admission"


class Diagnoser:
    """Remembers its narrowings until the nodes change, so pods with equal constraints cost one."""

    def __init__(self, conventions: Conventions) -> None:
        self.conventions = conventions
        self._cluster = Cluster(pods={})
        self._delayed_claims: DelayedClaims | None = None
        self._answers: dict[_Question, Diagnosis] = {}
        # A pod is asked about before its verdict and after each, and the checks need none.
        self._narrowed = lru_cache(maxsize=256)(self._narrow)
        self._last: tuple[Hashable, Diagnosis] | None = None
        """Replicas come one after another."""
        self.index: NodeIndex | None = None
        self.narrowings = 0

    def set_cluster(self, cluster: Cluster) -> None:
        if cluster.nodes is not self._cluster.nodes and cluster.nodes != self._cluster.nodes:
            self.index = (
                None if cluster.nodes is None else NodeIndex(cluster.nodes.values(), self.conventions)
            )
            self.forget()
        self._cluster, self._last = cluster, None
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
            self._last = equivalence_key, self._of_unplaced(pod, message)
        return self._last[1]

    def _of_unplaced(self, pod: Pod, message: str) -> Diagnosis:
        cluster, verdict = self._cluster, _verdict(message)
        own = [*holds.gates(pod), *claims.check(pod, cluster), *holds.device_claims(pod, cluster)]
        said = about_pod(pod, verdict, cluster, own)
        own += said or ()

        # A scheduler that we cannot read may not follow the usual rules either.
        usual_rules = pod.scheduler != MAKES_ITS_OWN_NODES and not (verdict and verdict.is_unknown)
        about_nodes = said is None
        checked = usual_rules or about_nodes or not own
        of_nodes = self._of_nodes(pod, message if about_nodes else "") if checked else None
        if of_nodes and of_nodes.blockers and not own:
            return of_nodes
        blockers = (*own, *(of_nodes.blockers if of_nodes else ())) or (
            Blocker(causes.WAITING, StaleVerdict()),
        )
        return Diagnosis(blockers, pinned=bool(of_nodes and of_nodes.pinned))

    def _of_nodes(self, pod: Pod, message: str) -> Diagnosis:
        needs = pod.needs
        if ADDS_TOLERATIONS in pod.gates:
            needs = needs._replace(tolerations=(Toleration(operator="Exists"),))
        late_claims = self._delayed_claims.of(pod) if self._delayed_claims else ()
        question = Ask(needs, bound_claims_of(pod, self._cluster), late_claims), message
        if (answer := self._answers.get(question)) is None:
            answer = self._answers[question] = self._answer(*question)
        return answer

    def _answer(self, ask: Ask, message: str) -> Diagnosis:
        if self.index:
            return place(ask, self.index, _verdict(message), self._narrowed)
        if not message:
            return Diagnosis((), pinned=ask.pinned)
        self.narrowings += 1
        diagnosis = from_message(parse(message), self.conventions.lifecycle_taints)
        return diagnosis._replace(pinned=diagnosis.pinned or ask.pinned)

    def _narrow(self, ask: Ask, index: NodeIndex) -> Narrowing:
        self.narrowings += 1
        return narrow(ask, index)


def _verdict(message: str) -> Verdict | None:
    """A pod keeps the API server's note about its gates until the scheduler gets to it."""
    verdict = parse(message) if message else None
    return None if verdict and verdict.clauses[0].cause is causes.SCHEDULING_GATE else verdict
