"""The evidence about pods that have a node, in the kubelet's own words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from exporter.diagnosis.startup_attachments import ATTACHED_ELSEWHERE, behind_its_attachments, with_its_risk
from exporter.diagnosis.startup_dependencies import (
    awaited_by,
    behind_its_volumes,
    maker_of_what_is_missing,
    unbound_claim,
)
from exporter.diagnosis.startup_node import about_its_node, to_its_platform
from exporter.model import causes
from exporter.model.changes import Assume
from exporter.model.needs import TinyMemory
from exporter.model.pods import Container
from exporter.model.quantities import amounts, bytes_meant, format_quantity
from exporter.model.text import quote, quoted
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, Evidence
from exporter.rules.framework.pending_pod import PendingPod

# The first pattern that the kubelet's words match gives the step, which may use its groups.
_IMAGE_STEPS = {
    r"image pull secrets \(([^)]*)\)": r"Create the pull secret \1 in its namespace.",
    r"\b40[13]\b|nauthorized|authoriz\w+ failed|denied|no basic auth": (
        "Check the image's name, and give the pod a pull secret that may read it."
    ),
    r"\b429\b|oo ?many ?requests": "The registry limits your pulls: log in to it, or pull through a mirror.",
    r"no match for platform|no matching manifest": "Build the image for this node's architecture.",
    r"not found|NotFound|manifest unknown": "Correct the image's name or tag, or push it.",
    r"pull policy of Never|ErrImageNeverPull": "Load the image onto the node, or change imagePullPolicy.",
    r"invalid reference format|InvalidImageName": "Correct the spelling of the image's name.",
    r"HTTP response to HTTPS": "Serve the registry over TLS, or list it as insecure in the node's runtime.",
    r"x509|tls:": "Make the node trust the registry's certificate.",
    r"no space left": "Free disk space on the node.",
    r"timeout|no such host|connection refused|unreachable": "Check the node's route to the registry.",
}
_CONFIG_STEPS = {
    r"couldn't find key (\S+) in (\w+) ([\w./-]+)": r"Add the key \1 to the \2 \3, or correct the reference.",
    r'(secret|configmap) "([^"]*)" not found': r"Create the \1 \2 in its namespace, or correct its name.",
    r"deadline exceeded|failed to sync|failed to reserve": "Check the kubelet and the runtime on its node.",
    r"runAsNonRoot": "Set a numeric runAsUser other than 0, or drop runAsNonRoot.",
    r"not a directory|read-only file system|invalid mount config": (
        "Correct the mountPath or subPath of that volume: it clashes with the image or with another mount."
    ),
    r"(?i)apparmor|seccomp": "Load that profile on its node, or take it out of the pod's securityContext.",
    r'exec: "([^"]*)"': r"Correct its command: the image cannot run \1.",
}
_SETUP_STEPS = {
    r'(secret|configmap)s? "([^"]*)" not found': r"Create the \1 \2 in its namespace, or correct its name.",
    r"non-existent (\w+) key: (\S+)": r"Add the key \2, or correct the volume's items.",
    r'(?i)secretproviderclass\S* "([^"]*)" not found': r"Create the SecretProviderClass \1 in its namespace.",
    r"hostPath type check failed": "Correct the hostPath's path or type.",
    ATTACHED_ELSEWHERE: (
        "The volume is free once its pod on another node has gone. A rollout needs the Recreate strategy."
    ),
    r"driver name (\S+) not found": r"Check that the CSI driver \1 runs on its node.",
    r'no runtime for "([^"]*)"': r"Install the runtime handler \1 on the node, or select nodes that have it.",
    r"access denied by server": "Allow its node's address in the NFS server's exports, and check the path.",
    r"reason given by server: No such file": "Correct the volume's path, or export it on the NFS server.",
    r"Failed to resolve server|could not resolve address": (
        "Give the volume an address that its node can resolve: a node does not use the cluster's DNS."
    ),
    r"too many open files|inotify": "Raise the node's limits on open files and inotify (fs.inotify.*).",
    r'"?(\w+)"? already has an IP address different': (
        r"Delete the stale bridge \1 on its node, or restart the node: it is of an earlier pod network."
    ),
    r"DRA driver (\S+)": r"Check that the DRA driver \1 runs on its node, and read its log.",
    r"sandbox image \\?\"([^\"\\]*)": r"Let the node pull \1, or set another sandbox image in its runtime.",
    r"(?i)\bcni\b|network": "Check the network plugin on its node.",
}
_OTHERWISE = {
    causes.IMAGE_PULL: causes.IMAGE_PULL.fix,
    causes.CONTAINER_CONFIG: "Correct what the kubelet names.",
    causes.VOLUME_MOUNT: "Check the volume's driver and its storage.",
    causes.DEVICE_SETUP: causes.DEVICE_SETUP.fix,
    causes.SANDBOX: "Check the container runtime on its node.",
}
_SETUP_FAILURES = {
    causes.VOLUME_MOUNT: "A volume cannot be attached or mounted",
    causes.DEVICE_SETUP: "The DRA driver cannot prepare its devices",
    causes.SANDBOX: "Its sandbox cannot be set up",
}


class ContainerTrouble(Evidence, frozen=True):
    container: Container
    messages: tuple[str, ...]
    tiny_memory: TinyMemory | None = None

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        container, messages = self.container, self.messages
        if blocker.cause is causes.IMAGE_PULL:
            image = f"The image {quote(container.image)}" if container.image else "The image"
            text = f"{image} of {_name(container)} cannot be pulled. {_says(messages or [container.waiting])}"
            words = Description(text, _step(_IMAGE_STEPS, [*messages, container.waiting], blocker))
            return words.with_cause(about_its_node([*messages, container.waiting], pending))
        if blocker.cause is causes.CONTAINER_CONFIG:
            text = f"The kubelet cannot start {_name(container)}. {_says(messages or [container.waiting])}"
            words = Description(text, _step(_CONFIG_STEPS, messages, blocker))
            words = words.with_cause(maker_of_what_is_missing(messages, pending))
        else:
            words = _init_container(container, pending).with_cause(awaited_by(container, pending))
        return _with_typo(words.with_cause(about_its_node(messages, pending)), self.tiny_memory)

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        return _cures(self.messages, self.tiny_memory, ctx)


class SetupTrouble(Evidence, frozen=True):
    """Before any container: volumes, devices and the sandbox."""

    messages: tuple[str, ...]
    tiny_memory: TinyMemory | None = None
    out_of_addresses: bool = False

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        runtime_class = pending.needs.runtime_class if blocker.cause is causes.SANDBOX else ""
        under = f" with the RuntimeClass {runtime_class}" if runtime_class else ""
        text = f"{_SETUP_FAILURES[blocker.cause]}{_on_node(pending)}{under}. {_says(self.messages)}"
        step = _step(_SETUP_STEPS, self.messages, blocker)
        words = Description(
            text, "Give the node or its subnet more IP addresses." if self.out_of_addresses else step
        )
        if blocker.cause is causes.VOLUME_MOUNT:
            words = words.with_cause(behind_its_volumes(self.messages, pending))
        words = words.with_cause(about_its_node(self.messages, pending))
        if blocker.cause is causes.VOLUME_MOUNT:
            words = words.with_cause(behind_its_attachments(self.messages, pending))
        return _with_typo(words, self.tiny_memory)

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        yield from _cures(self.messages, self.tiny_memory, ctx)
        if ctx.blocker.cause is causes.VOLUME_MOUNT:
            yield from with_its_risk(ctx)


class Preparing(Evidence, frozen=True):
    container: Container | None
    pulling: str = ""
    """The kubelet's words about the image that it is pulling."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        words = self._describe(pending).with_cause(unbound_claim(pending))
        return words if self.pulling else words.with_cause(behind_its_attachments((), pending))

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        return with_its_risk(ctx)

    def _describe(self, pending: PendingPod) -> Description:
        container = self.container
        if self.pulling:
            whose = f" for {_name(container)}" if container else ""
            text = f"An image{whose} is still being pulled{_on_node(pending)}. {_says([self.pulling])}"
            return Description(
                text, "Wait. If it takes too long, check the image's size and the registry's speed."
            )
        step = "Wait. If this lasts over a few minutes, check the kubelet there."
        if container is None:
            return Description(f"The kubelet{_on_node(pending)} has reported nothing about it.", step)
        image = f" from {quote(container.image)}" if container.image else ""
        return Description(
            f"The kubelet{_on_node(pending)} is preparing {_name(container)}{image}, and reports no trouble.",
            step,
        )


class NodeGone(Evidence, frozen=True):
    name: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return Description(f"It is assigned to {self.name}, and there is no such node.", blocker.cause.fix)


def _init_container(container: Container, pending: PendingPod) -> Description:
    pod, ended = pending.pod, container.last_exit
    target = f"-n {pod.namespace} {pod.name}" if pod and pod.name else "POD"
    logs = f"kubectl logs {target} -c {container.name or 'CONTAINER'}"
    if ended is None and container.running:
        return Description(
            f"It waits for {_name(container)}, which is still running.", f"See what that waits for: {logs}"
        )
    how = f"exits with {ended.code} ({ended.reason or 'Error'})" if ended else "keeps failing"
    out_of_memory = ended and ended.reason == "OOMKilled"
    step = "Raise that container's memory limit." if out_of_memory else f"Read why it fails: {logs}"
    return Description(f"It waits for {_name(container)}, which {how}.", step)


def _name(container: Container) -> str:
    kind = "init container" if container.is_init else "container"
    return f"the {kind} {container.name}" if container.name else f"its {kind}"


def _on_node(pending: PendingPod) -> str:
    return f" on {pending.pod.node}" if pending.pod and pending.pod.node else ""


def _says(messages: Sequence[str]) -> str:
    by_speaker: dict[str, list[str]] = defaultdict(list)
    for message in messages[:4]:
        is_of_attaching = re.match(rf"AttachVolume\.|{ATTACHED_ELSEWHERE}", message)
        by_speaker["attach controller" if is_of_attaching else "kubelet"].append(quoted(message))
    return " ".join(f"The {speaker} says: {' '.join(said)}" for speaker, said in by_speaker.items())


def _step(steps: dict[str, str], messages: Sequence[str], blocker: Blocker) -> str:
    text = " ".join(map(quote, messages[:4]))
    found = ((re.search(pattern, text), step) for pattern, step in steps.items())
    return next((match.expand(step) for match, step in found if match), _OTHERWISE[blocker.cause])


def _with_typo(words: Description, tiny: TinyMemory | None) -> Description:
    if tiny is None:
        return words
    amount, what = format_quantity("memory", tiny.amount), "limit" if tiny.is_limit else "request"
    whose = f"The memory {what} of {tiny.container or 'the pod'}"
    if tiny.amount % 1000:
        typo = f"{whose} is {amount}, which is {tiny.amount / 1000:g} bytes: m stands for thousandths."
        return Description(f"{typo} {words.text}", f"Write {tiny.amount}Mi instead of {amount}.")
    typo = f"{whose} is only {amount}{' bytes' if amount.isdecimal() else ''}."
    return Description(f"{typo} {words.text}", f"Give the memory {what} its unit, such as Mi.")


def _cures(messages: Sequence[str], tiny: TinyMemory | None, ctx: CureContext) -> Iterator[Cure]:
    yield from _correcting_memory(tiny, ctx)
    if moves := list(to_its_platform(messages, ctx)):
        yield from (*moves, ctx.as_described())


def _correcting_memory(tiny: TinyMemory | None, ctx: CureContext) -> Iterator[Cure]:
    if tiny is None or not tiny.amount % 1000:
        return

    def in_mebibytes(_: str, quantities: dict[str, str]) -> None:
        if bytes_meant("memory", amount := amounts(quantities).get("memory", 0)):
            quantities["memory"] = f"{amount}Mi"

    yield ctx.cure(
        "unit",
        Harm.CORRECTION,
        f"Correct its memory from {tiny.amount}m to {tiny.amount}Mi",
        edit(edits.change_quantities, in_mebibytes),
        Assume(ctx.blocker.finding),
    )
