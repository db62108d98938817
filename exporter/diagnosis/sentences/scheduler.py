"""What only the scheduler's message shows, and a scheduler that has not answered."""

import re
from collections.abc import Callable

from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import Gang, Gates, Nominated, NoVerdict, Reported, StaleVerdict, Unreadable
from exporter.diagnosis.messages.wordings import KARPENTER_PREFIX
from exporter.diagnosis.sentences.scene import Description, Scene
from exporter.diagnosis.sentences.size import no_room
from exporter.diagnosis.sentences.storage import missing_claim
from exporter.model import causes
from exporter.model.causes import Cause
from exporter.model.labels import HOSTNAME
from exporter.model.needs import PodRule
from exporter.model.text import quoted, some_of
from exporter.output.words import without_post_filter


def gates(evidence: Gates, _: Blocker, __: Scene) -> Description:
    names = some_of(evidence.names)
    by_kueue = any(name.startswith("kueue.") for name in evidence.names)
    step = "Read why on its Kueue Workload object." if by_kueue else f"Ask the controller that sets {names}."
    return Description(
        f"It is held by the scheduling {'gate' if len(evidence.names) == 1 else 'gates'} {names}.", step
    )


def gang(evidence: Gang, _: Blocker, __: Scene) -> Description:
    return Description(
        f"It belongs to the group {evidence.name}, which the scheduler takes up only once it is complete.",
        f"Check that {evidence.name} exists, and that at least its minCount of pods do.",
    )


def unreadable(evidence: Unreadable, _: Blocker, __: Scene) -> Description:
    return Description(
        f"The exporter does not read this pod, because it has {evidence.why}.",
        "See what `kubectl describe pod` says of it.",
    )


def no_verdict(evidence: NoVerdict, _: Blocker, __: Scene) -> Description:
    name = evidence.scheduler
    check = "kube-scheduler runs" if name == "default-scheduler" else f"a scheduler named {name} runs"
    return Description(
        f"Its scheduler, {name}, has given no verdict.",
        f"If this lasts over a few seconds, check that {check}.",
    )


def stale_verdict(_: StaleVerdict, __: Blocker, ___: Scene) -> Description:
    return Description(
        "What the scheduler last complained of has changed since.",
        "Wait: it tries again within about five minutes.",
    )


def nominated(evidence: Nominated, blocker: Blocker, _: Scene) -> Description:
    return Description(
        f"Lower-priority pods on {evidence.node} are being evicted to make room for it.", blocker.cause.fix
    )


def reported(evidence: Reported, blocker: Blocker, scene: Scene) -> Description:
    particular = _PARTICULARS.get(blocker.cause)
    words = particular(evidence, blocker, scene) if particular and scene.case.pod else None
    if words is None:
        message = scene.case.message
        representative = "Karpenter" if KARPENTER_PREFIX.match(message) else "The scheduler"
        return Description(
            f"{representative} says: {quoted(without_post_filter(message))}", blocker.cause.fix
        )
    if evidence.uncertain:
        return words._replace(
            text=f"{words.text} The message counts other nodes too, so this is not certain."
        )
    return words


def _room(evidence: Reported, blocker: Blocker, scene: Scene) -> Description | None:
    return no_room(evidence, blocker, scene) if evidence.short_of or evidence.nodes else None


def _ports(evidence: Reported, _: Blocker, scene: Scene) -> Description | None:
    if not (ports := list(map(str, scene.needs.host_ports))):
        return None
    port = f"the host port {ports[0]}" if len(ports) == 1 else f"one of the host ports {some_of(ports)}"
    text = f"{scene.refusing(evidence.nodes, 'has', 'have')} a pod that already holds {port}."
    return Description(
        text, f"Choose another port, or remove the pod that holds it{scene.or_add_nodes(evidence.nodes)}."
    )


def _rules(scene: Scene, kind: str) -> list[PodRule]:
    return [rule for rule in scene.needs.rules if rule.kind == kind][:4]


def _describe(rules: list[PodRule], scene: Scene) -> str:
    return ", and ".join(map(scene.selection, rules))


def _affinity(evidence: Reported, _: Blocker, scene: Scene) -> Description | None:
    if not (rules := _rules(scene, "affinity")):
        return None
    return Description(
        f"Its own affinity keeps it beside {_describe(rules, scene)}. "
        f"{scene.refusing(evidence.nodes, 'is', 'are')} not beside any.",
        "Start those pods where it may run, or correct the rule's selector and namespaces.",
    )


def _anti_affinity(evidence: Reported, _: Blocker, scene: Scene) -> Description:
    rules, subject = _rules(scene, "anti_affinity"), scene.refusing(evidence.nodes, "is", "are")
    if evidence.by_other_pods_rule or not rules:
        return Description(
            f"{subject} closed to it by the anti-affinity of other pods, which selects its labels.",
            "Find the pods whose podAntiAffinity selects it, and narrow their rule or change its labels.",
        )
    keys = {rule.topology_key for rule in rules}
    more = "add nodes" if keys == {HOSTNAME} else f"add a node with a new {some_of(keys - {HOSTNAME})}"
    return Description(
        f"Its own anti-affinity keeps it apart from {_describe(rules, scene)}. {subject} beside such pods.",
        f"Make the rule preferred, or {'move those pods' if scene.pinned else more}.",
    )


def _spread(evidence: Reported, _: Blocker, scene: Scene) -> Description | None:
    if not (rules := _rules(scene, "spread")):
        return None
    text = f"Its own constraint spreads {_describe(rules, scene)}, and each node left would add to the skew."
    selected = scene.index.matching(scene.needs.affinities)
    for rule in rules if evidence.nodes else ():
        key = rule.topology_key
        domains = scene.index.values_on(key, selected)
        if len(domains) < rule.min_domains:
            text += f" It asks for minDomains {rule.min_domains}, and there are {len(domains)}."
            return Description(text, f"Lower minDomains, or add nodes with a new {key}.")
        if closed := domains - scene.index.values_on(key, evidence.nodes):
            where = f"{key}={scene.values(key, closed)}"
            text += f" It can use no node with {where}, which counts unless nodeTaintsPolicy is Honor."
            return Description(
                text, f"Give it a node with {where}, or set nodeTaintsPolicy: Honor on the constraint."
            )
    return Description(text, "Make room in the domain with the fewest of those pods, or raise maxSkew.")


def _claim_missing(_: Reported, __: Blocker, scene: Scene) -> Description | None:
    found = re.search(r'persistentvolumeclaim "([\w.-]{1,253})" not found', scene.case.message)
    return missing_claim(found[1], scene) if found else None


def _claim_in_use(_: Reported, blocker: Blocker, scene: Scene) -> Description | None:
    if names := some_of(name for name, claim in scene.claims.items() if claim and claim.for_one_pod):
        return Description(f"Another pod uses its ReadWriteOncePod claim {names}.", blocker.cause.fix)
    return None


def _volume_limit(evidence: Reported, _: Blocker, scene: Scene) -> Description:
    claims = scene.claims.values()
    volumes = scene.cluster.volumes or {}
    drivers = some_of(
        filter(
            None, (volumes[c.volume].driver if c.volume in volumes else c.provisioner for c in claims if c)
        )
    )
    subject = scene.refusing(evidence.nodes, "has", "have")
    text = f"{subject} as many volumes as {drivers or 'the driver'} can attach."
    return Description(text, f"Move away pods that have volumes{scene.or_add_nodes(evidence.nodes)}.")


_PARTICULARS: dict[Cause, Callable[[Reported, Blocker, Scene], Description | None]] = {
    causes.INSUFFICIENT: _room,
    causes.HOST_PORT: _ports,
    causes.POD_AFFINITY: _affinity,
    causes.POD_ANTI_AFFINITY: _anti_affinity,
    causes.TOPOLOGY_SPREAD: _spread,
    causes.CLAIM_MISSING: _claim_missing,
    causes.CLAIM_IN_USE: _claim_in_use,
    causes.VOLUME_LIMIT: _volume_limit,
}
