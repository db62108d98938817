"""The cluster and the workload as they would be after some changes."""

from collections.abc import Sequence
from functools import cache

from exporter.diagnose.checks.check import Ask
from exporter.diagnose.closer import Fit, fit
from exporter.diagnose.labels import Intent, intent
from exporter.diagnose.narrowing import narrow
from exporter.diagnose.node_index import NodeIndex
from exporter.diagnose.node_infos import NodeInfos
from exporter.diagnose.storage import LateClaims, mounts_of
from exporter.diagnose.taints import node_state
from exporter.fixes import change as c
from exporter.fixes.edits import edited
from exporter.fixes.subject import Subject, with_spec
from exporter.values import Member, Node, PodInfo, Requirement

_REVISION_LABELS = {"pod-template-hash", "controller-revision-hash"}


class World:
    def __init__(self, subject: Subject, present: NodeInfos, changes: Sequence[c.Change]) -> None:
        self.subject = subject
        self.around = _rearranged(present, changes)
        self.edits = [each.edit for each in c.effects_of(changes, c.EditSpec)]
        self.renamed = dict(c.effects_of(changes, c.RenameClaim))
        self.waived = {each.finding for each in c.effects_of(changes, c.Waive)}
        # A Deployment replaces outdated pods by itself.
        rolling = subject.outdated and subject.kind == "Deployment"
        self.renewed = bool(self.edits or rolling or c.effects_of(changes, c.Renew))
        self.wanted_revision = subject.restored_by(self.edits) if self.renewed else subject.prototype.revision
        """That of the pods that a Deployment would keep. `None` for one that is yet to be made."""
        top = subject.top
        own = c.Roll(top.strategy, top.surge, top.unavailable) if top else c.Roll("")
        self.roll = [own, *c.effects_of(changes, c.Roll)][-1]
        self.quotas = {quota.name: quota for quota in subject.quotas}
        for name, hard in c.effects_of(changes, c.RaiseQuota):
            self.quotas[name] = self.quotas[name]._replace(hard={**self.quotas[name].hard, **hard})
        self._late_claims = LateClaims(self.around.surroundings.cluster, self.around.index)
        self._narrowed = cache(lambda ask: narrow(ask, self.around.index))
        self._edited = cache(lambda spec: edited(spec, self.edits))

    def successor(self, member: Member) -> Member:
        """The pod that its controller would make in its place."""
        if not self.renewed:
            return member._replace(pod=member.pod._replace(node=""))
        # Only a DaemonSet's pods differ in their specs, each being pinned to its node.
        spec = (member if self.subject.kind == "DaemonSet" else self.subject.prototype).spec
        pod = member.pod._replace(
            node="",
            labels=tuple((key, "next" if key in _REVISION_LABELS else v) for key, v in member.pod.labels),
            claims=tuple(self.renamed.get(claim, claim) for claim in member.pod.claims),
        )
        return with_spec(member._replace(pod=pod), self._edited(spec))

    def ask(self, pod: PodInfo) -> Ask:
        return Ask(pod.needs, mounts_of(pod, self.around.surroundings.cluster), self._late_claims.of(pod))

    def fit(self, pod: PodInfo) -> Fit:
        return fit(pod, self._narrowed(self.ask(pod)), self.around)


def _rearranged(present: NodeInfos, changes: Sequence[c.Change]) -> NodeInfos:
    index, surroundings = present.index, present.surroundings
    altered, added = c.effects_of(changes, c.AlterNodes), c.effects_of(changes, c.AddNodes)
    originals = {
        f"{like}-(new-{batch}-{number})": like
        for batch, (like, many) in enumerate(added)
        for number in range(many)
    }
    if altered or added:
        nodes = {node.name: node for node in index.members(index.all)}
        for names, alter in altered:
            nodes |= {name: alter(nodes[name]) for name in names}
        nodes |= {name: _fresh_copy(nodes[like], name, index) for name, like in originals.items()}
        limits = surroundings.attach_limits
        copied = {name: limits[like] for name, like in originals.items() if like in limits}
        index = NodeIndex(nodes.values(), index.conventions)
        surroundings = surroundings._replace(attach_limits={**limits, **copied})
    around = present.changed(index, surroundings)
    for pod in (pod for each in c.effects_of(changes, c.Evict) for pod in each.pods):
        around.remove(pod)
    for name, like in originals.items():
        for pod in around.on(like):
            if pod.stays_with_its_node:
                around.add(pod._replace(name=f"{pod.name}-{name}", node=name))
    for each in c.effects_of(changes, c.Start):
        around.add(each.pod)
    return around


def _fresh_copy(node: Node, name: str, index: NodeIndex) -> Node:
    own_name = {key: name for key in node.labels if intent(Requirement(key, "In")) is Intent.HOST}
    patterns = index.conventions.lifecycle_taints
    taints = tuple(taint for taint in node.taints if not node_state(taint.key, patterns))
    return node._replace(name=name, labels={**node.labels, **own_name}, taints=taints, ready=True)
