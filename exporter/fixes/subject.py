"""The workload that is to be fixed: the pods that it has, and those that it is yet to make."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from exporter.decode.needs import REQUIRED, needs_in
from exporter.diagnose.case import Case
from exporter.diagnose.node_index import NodeIndex
from exporter.fixes.admission import admitted
from exporter.fixes.edits import Edit, Spec, edited, is_same
from exporter.values import (
    LimitRange,
    Member,
    Node,
    PodInfo,
    PriorityClass,
    Quota,
    Refusal,
    Template,
    Workload,
)

MOST_PODS = 2000


@dataclass(frozen=True)
class Subject:
    case: Case
    """The one that speaks for it."""
    index: NodeIndex
    members: Sequence[Member]
    top: Template | None
    """Its top controller, if that is one of Kubernetes' own and could be read."""
    owner: Template | None = None
    """The ReplicaSet or Job between that and the pod."""
    refusal: Refusal | None = None
    quotas: Sequence[Quota] = ()
    limit_ranges: Sequence[LimitRange] = ()
    priority_classes: Sequence[PriorityClass] = ()
    serving: Template | None = None
    """In a Deployment's rollout, the ReplicaSet that it is leaving."""

    @property
    def namespace(self) -> str:
        return self.case.labels.namespace

    @property
    def workload(self) -> Workload:
        return Workload(*self.case.labels[1:3])

    @property
    def kind(self) -> str:
        return self.top.reference.kind if self.top else ""

    @cached_property
    def speaker(self) -> Member | None:
        """A pod that waits, or one like those that are refused."""
        if pod := self.case.pod:
            return self.member(pod.name)
        template = self.owner or self.top
        return self._made_from(template)._replace(revision=self.case.revision.name) if template else None

    @cached_property
    def outdated(self) -> bool:
        """The template has changed, and the pod that waits has not been replaced."""
        if self.top and self.owner:
            return bool(json.loads(self.top.spec) != json.loads(self.owner.spec))
        revision = self.speaker.revision if self.speaker else ""
        return bool(self.top and self.top.revision and revision and revision != self.top.revision)

    @cached_property
    def prototype(self) -> Member:
        """What its controller would make next."""
        assert self.speaker
        if self.top and self.outdated:
            return self._made_from(self.top)
        # An ephemeral volume's claim is named after its pod, and a new pod gets a new one.
        pod = self.speaker.pod
        claims = tuple(claim for claim in pod.claims if not claim.startswith(f"{pod.name}-"))
        return self.speaker._replace(pod=pod._replace(node="", claims=claims), ready=False)

    @cached_property
    def unborn(self) -> list[Member]:
        """A Deployment's depend on its rollout, and are not among these."""
        if self.top and self.kind == "StatefulSet":
            return list(self._missing_ordinals(self.top))
        missing = self.refusal.controller.missing if self.refusal and self.kind != "Deployment" else 0
        made = [self.numbered(self.prototype, number) for number in range(min(missing, MOST_PODS + 1))]
        if self.kind == "DaemonSet":
            for number, node in zip(range(len(made)), self._nodes_without_one(), strict=False):
                made[number] = with_spec(made[number], edited(made[number].spec, [partial(_pin, node.name)]))
        return made

    @property
    def refused_replicas(self) -> list[Member]:
        missing = self.refusal.controller.missing if self.refusal and self.speaker else 0
        return [self.numbered(self.speaker or self.prototype, -n) for n in range(min(missing, MOST_PODS))]

    def restored_by(self, edits: Sequence[Edit]) -> str | None:
        """The serving revision, if these edits take the template back to it."""
        top, serving = self.top, self.serving
        if top and serving and top.marks == serving.marks and is_same(edited(top.spec, edits), serving.spec):
            return serving.reference.name
        return None

    @property
    def size(self) -> int:
        return max(len(self.members) + len(self.unborn), self.top.replicas if self.top else 0)

    def member(self, name: str) -> Member | None:
        return next((member for member in self.members if member.pod.name == name), None)

    def numbered(self, member: Member, number: int) -> Member:
        return member._replace(pod=member.pod._replace(name=f"{self.workload.name}-(new-{number})"))

    def _made_from(self, template: Template) -> Member:
        spec = admitted(template.spec, self.limit_ranges)
        pod = PodInfo(self.namespace, "", self.workload, "", template.labels, needs_in(spec), template.claims)
        return Member(pod, spec)

    def _missing_ordinals(self, top: Template) -> Iterator[Member]:
        present, model = {member.pod.name for member in self.members}, self.prototype
        own = tuple(f"{claim.name}-{top.reference.name}-" for claim in top.claim_templates)
        shared = [claim for claim in model.pod.claims if not claim.startswith(own)]
        for ordinal in range(top.first_ordinal, top.first_ordinal + min(top.replicas, MOST_PODS + 1)):
            if (name := f"{top.reference.name}-{ordinal}") not in present:
                claims = (*shared, *(f"{prefix}{ordinal}" for prefix in own))
                yield model._replace(pod=model.pod._replace(name=name, claims=claims))

    def _nodes_without_one(self) -> list[Node]:
        index, needs = self.index, self.prototype.pod.needs
        barriers = index.barriers(needs.tolerations)
        nodes = index.matching(needs.affinities) & ~barriers.reserved & ~barriers.out_of_service
        for member in self.members:
            nodes &= ~(index.named(member.pod.node) or index.matching(member.pod.needs.affinities))
        return index.members(nodes)


def with_spec(member: Member, spec: bytes) -> Member:
    return member._replace(spec=spec, pod=member.pod._replace(needs=needs_in(spec)))


def _pin(node: str, spec: Spec) -> None:
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    spec.setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": [term]}}
