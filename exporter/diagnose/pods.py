"""Diagnoses one pod: facts about the pod itself first, then the narrowing."""

from collections.abc import Mapping, Sequence

from exporter.diagnose import causes, claims
from exporter.diagnose.diagnosis import Diagnosis, Finding
from exporter.diagnose.message import Clause, Verdict, parse
from exporter.diagnose.narrowing import narrow
from exporter.diagnose.node_index import Conventions, NodeIndex
from exporter.diagnose.ranking import from_message, rank
from exporter.diagnose.startup import node_trouble, startup_finding
from exporter.diagnose.wordings import Stage
from exporter.values import Affinity, Cluster, Event, Needs, Node, Pod, device_claim_references

_Question = tuple[Needs, tuple[Affinity, ...] | None, str]
_ERROR_REASONS = {"SchedulerError", "BindingError"}


class Diagnostician:
    """Remembers its narrowings until the nodes change, so pods with equal constraints cost one."""

    def __init__(self, conventions: Conventions) -> None:
        self._conventions = conventions
        self._cluster = Cluster(pods={})
        self._nodes: Mapping[str, Node] | None = None
        self._answers: dict[_Question, Diagnosis] = {}
        self._earlier_answers: dict[_Question, Diagnosis] = {}
        self.index: NodeIndex | None = None
        self.narrowings = 0

    def look_at(self, cluster: Cluster) -> None:
        """Starts a round. Answers that no pod asked for in the last one are forgotten."""
        self._cluster = cluster
        self._earlier_answers, self._answers = self._answers, {}
        if cluster.nodes != self._nodes:
            self._nodes = cluster.nodes
            self.index = (
                None if cluster.nodes is None else NodeIndex(cluster.nodes.values(), self._conventions)
            )
            self._earlier_answers = {}

    def diagnose(self, pod: Pod, message: str, events: Sequence[Event], now: float) -> Diagnosis:
        if pod.node:
            return self._on_its_node(pod, events, now)
        if pod.gates:
            return Diagnosis(Finding(causes.SCHEDULING_GATE, pod.gates[0]))
        if pod.claims and (trouble := claims.claim_trouble(pod, self._cluster)):
            return Diagnosis(trouble)
        if self._lacks_device_claim(pod):
            return Diagnosis(Finding(causes.DEVICE_CLAIM))

        # Only a pod with no verdict at all names its scheduler, which is what pages for a silent one.
        if not message or parse(message).clauses[0].cause is causes.SCHEDULING_GATE:
            return Diagnosis(Finding(causes.WAITING, pod.scheduler))
        return self._from_verdict(pod, message)

    def _on_its_node(self, pod: Pod, events: Sequence[Event], now: float) -> Diagnosis:
        startup = startup_finding(pod, events, now)
        if self._nodes is None:
            return Diagnosis(startup)
        node = self._nodes.get(pod.node)
        pool = self._conventions.pool_of(node) if node else ""
        if trouble := node_trouble(node, self._conventions.lifecycle_taints):
            # A network agent that cannot pull its image may be why its node is not ready.
            return Diagnosis(trouble, () if startup.cause is causes.CREATING else (startup,), node_pool=pool)
        return Diagnosis(startup, node_pool=pool)

    def _lacks_device_claim(self, pod: Pod) -> bool:
        if not pod.device_claims or pod.message:
            return False
        missing = self._cluster.missing_device_claims
        return "" in pod.device_claims or not missing.isdisjoint(device_claim_references(pod))

    def _from_verdict(self, pod: Pod, message: str) -> Diagnosis:
        verdict = parse(message)
        if about_pod := [clause for clause in verdict.clauses if clause.stage is Stage.POD]:
            if current := [clause for clause in about_pod if not self._is_outdated(clause, pod)]:
                return Diagnosis(self._with_class(rank(current)[0], pod))
            return Diagnosis(Finding(causes.WAITING))
        if pod.condition_reason in _ERROR_REASONS and verdict.unrecognized:
            return Diagnosis(Finding(causes.SCHEDULER_ERROR))
        if pod.nominated and pod.condition_reason == "Unschedulable":
            return Diagnosis(Finding(causes.AWAITING_PREEMPTION))
        if all(clause.cause is causes.UNRECOGNIZED for clause in verdict.clauses):
            # Not narrowed: a scheduler that we cannot read may not follow the usual rules either.
            return Diagnosis(Finding(causes.UNRECOGNIZED))
        return self._against_nodes(pod, message, verdict)

    def _against_nodes(self, pod: Pod, message: str, verdict: Verdict) -> Diagnosis:
        volumes = claims.volume_affinities(pod, self._cluster)
        question = (pod.needs, volumes, message)
        if answer := self._answers.get(question):
            return answer
        if not (answer := self._earlier_answers.get(question)):
            self.narrowings += 1
            if self.index is None:
                answer = from_message(verdict, self._conventions.lifecycle_taints)
            else:
                answer = narrow(self.index, pod.needs, volumes, verdict)
        self._answers[question] = answer
        return answer

    def _is_outdated(self, clause: Clause, pod: Pod) -> bool:
        """Whether we have checked what the clause complains of, and found it mended."""
        checked = claims.claims_of(pod, self._cluster)
        if clause.cause is causes.CLAIM_MISSING:
            return bool(checked)
        if clause.cause is causes.CLAIM_UNBOUND:  # Fargate refuses even a claim that waits for its pod.
            return bool(checked) and all(claim and claim.bound for claim in checked)
        return clause.cause is causes.NO_NODES and bool(self._nodes)

    def _with_class(self, finding: Finding, pod: Pod) -> Finding:
        if finding.cause in {causes.CLAIM_UNBOUND, causes.PROVISIONING}:
            return finding._replace(detail=claims.class_of_unbound_claim(pod, self._cluster))
        return finding
