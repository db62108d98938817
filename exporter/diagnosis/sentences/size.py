"""Requests that no node could meet, or that none has room for."""

import re
from collections.abc import Iterator, Sequence
from itertools import starmap

from exporter.diagnosis.checks.devices import is_extended
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import DeviceNotOffered, Reported, TooLarge, UnusableDeviceClaim
from exporter.diagnosis.sentences.scene import Description, Scene
from exporter.model.labels import HOSTNAME
from exporter.model.nodes import NodeSet
from exporter.model.quantities import format_quantity
from exporter.model.spelling import meant_by
from exporter.model.text import amount_of, some_of

_MEGA_CPU = 10**9
_IMPLAUSIBLE_CPU = 100_000


def too_large(evidence: TooLarge, _: Blocker, scene: Scene) -> Description:
    names, nodes, only_together = evidence
    requests = dict(scene.needs.requests)
    asked = " and ".join(amount_of(name, requests[name]) for name in names)
    if only_together:
        sentences = [f"No node that it may use has {asked} together.", *_sources(names, scene)]
    elif any(name in dict(scene.needs.overhead) for name in names):
        sentences = [_with_overhead(name, scene) for name in names]
    else:
        sentences = [f"It asks for {asked}.", *_sources(names, scene)]
    nearest = [_against_nearest(name, nodes, scene) for name in names]
    sentences += [*(each.text for each in nearest), *_typos(names, scene), _larger_behind_taints(scene)]
    steps = [each.step for each in nearest]
    return Description(" ".join(sentences), steps[0] if only_together else " ".join(steps))


def _against_nearest(name: str, nodes: NodeSet, scene: Scene) -> Description:
    """One resource, against the largest of the nodes that could hold the rest."""
    index = scene.index
    holding_rest = (
        nodes & index.holding_all(item for item in scene.needs.requests if item[0] != name) or nodes
    )
    if not (largest := index.largest(name, holding_rest)):
        return Description(
            f"{scene.its_nodes(holding_rest, 'has', 'have')} no {name} to give.", _get_some(name)
        )

    best = index.first(holding_rest & index.holding(name, largest)).name
    if nodes.bit_count() == 1:
        subject = scene.its_nodes(nodes, "has", "have")
    elif holding_rest == nodes:
        subject = f"The largest of its nodes, {best}, has"
    else:
        lacking = (item for item in scene.needs.requests if item[0] != name and nodes & ~index.holding(*item))
        subject = f"The largest node with {' and '.join(starmap(amount_of, lacking))}, {best}, has"
    text, overhead = f"{subject} {amount_of(name, largest)}.", dict(scene.needs.overhead).get(name, 0)
    if overhead >= largest:
        return Description(text, f"Correct the overhead of the RuntimeClass {scene.needs.runtime_class}.")
    if meant := _cpu_meant(name, scene):
        return Description(text, f"Write its cpu request as {meant}, if that is what it means.")
    larger = "" if scene.pinned else ", or add a larger kind of node"
    return Description(
        text, f"Lower its {name} request to at most {format_quantity(name, largest - overhead)}{larger}."
    )


def _get_some(name: str) -> str:
    if name.startswith("hugepages-"):
        return f"Reserve {name} on the nodes and restart their kubelets, or stop asking for it."
    return (
        f"Check the device plugin for {name} on those nodes."
        if is_extended(name)
        else f"Stop asking for {name}."
    )


def _larger_behind_taints(scene: Scene) -> str:
    large = scene.case.diagnosis.funnel.behind_taints & scene.index.holding_all(scene.needs.requests)
    by_keys = scene.index.tainted(scene.needs.tolerations).by_keys
    keys = some_of(key for keys, nodes in by_keys.items() if nodes & large for key in keys)
    return f"There are larger nodes ({scene.names(large)}) behind the taint {keys}." if large else ""


def _with_overhead(name: str, scene: Scene) -> str:
    total, overhead = dict(scene.needs.requests)[name], dict(scene.needs.overhead).get(name, 0)
    own = amount_of(name, total - overhead) if total > overhead else f"no {name}"
    added = (
        f", and the RuntimeClass {scene.needs.runtime_class} adds an overhead of {amount_of(name, overhead)}"
    )
    return f"Its containers ask for {own}{added if overhead else ''}."


def _sources(names: Sequence[str], scene: Scene) -> Iterator[str]:
    """Where a request comes from, if not from the pod's author."""
    defaulted = scene.case.pod.defaulted_requests if scene.case.pod else ""
    for name in names:
        if name in dict(scene.needs.overhead):
            yield _with_overhead(name, scene)
        if found := re.search(rf"\b{re.escape(name)}\b[^;]{{0,200}} request for ([^;]{{1,100}})", defaulted):
            yield f"A LimitRange set the {name} request for {found[1]}."


def _typos(names: Sequence[str], scene: Scene) -> Iterator[str]:
    if "cpu" in names and dict(scene.needs.requests)["cpu"] >= _MEGA_CPU:
        yield "M stands for millions of CPUs, and m for thousandths of one."
    elif any(_cpu_meant(name, scene) for name in names):
        yield "A number without a unit is whole CPUs, and m stands for thousandths of one."


def _cpu_meant(name: str, scene: Scene) -> str:
    own = dict(scene.needs.requests)[name] - dict(scene.needs.overhead).get(name, 0)
    return in_thousandths(own) if name == "cpu" else ""


def in_thousandths(cpu: int) -> str:
    """What was meant, if the amount's unit is surely a slip."""
    unit = _MEGA_CPU if cpu >= _MEGA_CPU else 1000
    return f"{cpu // unit}m" if cpu >= _IMPLAUSIBLE_CPU and not cpu % unit else ""


def no_room(evidence: Reported, _: Blocker, scene: Scene) -> Description:
    nodes, requests = evidence.nodes, dict(scene.needs.requests)
    names = [name for name in evidence.short_of if name != "pods"]
    sentences, steps = [], []
    if names or not evidence.short_of:
        amounts = " and ".join(amount_of(name, requests.get(name)) for name in names) or "enough room"
        sentences += [
            f"{scene.refusing(nodes, 'does', 'do')} not have {amounts} left unrequested.",
            *_sources(names, scene),
        ]
        devices = names and all(map(is_extended, names))
        steps.append("free one of those devices" if devices else "lower requests that exceed real use")
    if "pods" in evidence.short_of:
        most = scene.index.largest("pods", nodes) // 1000
        sentences.append(
            f"{scene.refusing(nodes, 'has', 'have')} no pod slot left{f' of {most}' if most else ''}."
        )
        steps.append("raise the kubelet's maxPods")
    return Description(" ".join(sentences), f"{_more_room(nodes, scene)}, or {' and '.join(steps)}.")


def _more_room(nodes: NodeSet, scene: Scene) -> str:
    if scene.pinned:
        return (
            f"Move other pods off {scene.names(nodes) or 'its node'}, give it a priority that lets it preempt"
        )
    if any(rule.kind == "affinity" and rule.topology_key == HOSTNAME for rule in scene.needs.rules):
        return "Make room on the nodes of the pods that it follows"
    return f"Add {scene.more_like(nodes)}"


def device_not_offered(evidence: DeviceNotOffered, _: Blocker, scene: Scene) -> Description:
    resource, nodes, starting = evidence
    index = scene.index
    text = f"{scene.its_nodes(nodes, 'does', 'do')} not offer {resource}"
    if starting:
        return Description(f"{text} yet.", f"If {resource} does not appear, check its device plugin.")
    if elsewhere := index.holding(resource, 1):
        step = f"Point it at the nodes that have {resource}, or check the device plugin on its own."
        return Description(f"{text}. Other nodes do: {scene.names(elsewhere)}.", step)
    offered = tuple(name for name in index.resources() if is_extended(name) and index.offering(name) & nodes)
    vendor, device = resource.split("/", 1)
    related = [name for name in offered if name.startswith(f"{vendor}/") or name.endswith(f"/{device}")]
    if similar := meant_by(resource, offered) or some_of(related):
        return Description(
            f"{text}, but there is {similar}.", f"Ask for {similar}, if that is the device that it means."
        )
    cure = f"Stop asking for {resource}" if scene.pinned else f"Add nodes that have {resource}"
    return Description(f"{text}, nor does any other node.", f"{cure}, or install its device plugin.")


def unusable_device_claim(evidence: UnusableDeviceClaim, _: Blocker, __: Scene) -> Description:
    (name, template), deleting = evidence
    if not name:
        text = f"No ResourceClaim has been made for it from the template {template}."
        return Description(text, f"Check that the ResourceClaimTemplate {template} exists in its namespace.")
    if deleting:
        text = f"Its ResourceClaim {name} is being deleted."
        return Description(text, f"Let the deletion of {name} finish, and create it again.")
    return Description(
        f"Its ResourceClaim {name} does not exist.", f"Create {name}, or correct its name in the pod."
    )
