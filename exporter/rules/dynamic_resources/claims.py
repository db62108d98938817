"""What keeps a pod's claims from being allocated on any node: a missing claim, template or class."""

from collections.abc import Iterator

from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.device_claims import find, wanted_claim
from exporter.model.devices import (
    MOST_CONSUMERS,
    DeviceClass,
    Request,
    ResourceClaim,
    ResourceClaimTemplate,
    WantedClaim,
)
from exporter.model.pods import DeviceClaim, PodInfo
from exporter.model.spelling import meant_by
from exporter.model.text import some_of
from exporter.rules.dynamic_resources.corrections import change_request, how_to_change, renaming, renewing
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, Evidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod


def blockers(pod: PodInfo, infos: NodeInfos) -> Iterator[Blocker]:
    cluster = infos.cluster
    for claim in pod.device_claims:
        found = find(ResourceClaim, pod.namespace, claim.name, cluster)
        own = found if isinstance(found, ResourceClaim) else None
        wanted = wanted_claim(pod, claim, cluster)
        if (
            wanted
            and wanted.allocated_on is None
            and cluster.is_read(DeviceClass)
            and not (own and own.deleting)
        ):
            yield from _missing_classes(wanted, tuple(cluster.all(DeviceClass)))
        if found == "missing" or not claim.name or (own and own.deleting):
            evidence = UnusableDeviceClaim(claim, deleting=bool(own))
            yield Blocker(causes.DEVICE_CLAIM, evidence, more_nodes_help="no", responsible="application")
        elif wanted and own and not claim.template:
            held = (
                infos.allocations.held.get(f"{pod.namespace}/{claim.name}")
                if cluster.all(ResourceClaim)
                else own.allocation
            )
            if held and len(held.consumers) >= MOST_CONSUMERS and pod.name not in held.consumers:
                yield Blocker(
                    causes.DEVICE_CLAIM, FullyShared(claim.name), wanted.device_class, "no", "application"
                )


def is_only_unnamed(blocker: Blocker, namespace: str, cluster: Cluster) -> bool:
    """Whether all that is known against a claim is that the pod's status does not name it."""
    evidence = blocker.evidence
    if not isinstance(evidence, UnusableDeviceClaim) or evidence.claim.name:
        return False
    return find(ResourceClaimTemplate, namespace, evidence.claim.template, cluster) != "missing"


def _missing_classes(claim: WantedClaim, classes: tuple[str, ...]) -> Iterator[Blocker]:
    """The scheduler wants every subrequest's class, even where an earlier subrequest could be met."""
    missing = {
        each.device_class: each for each in claim.spec.alternatives if each.device_class not in classes
    }
    for name in list(filter(None, missing))[:4]:
        meant = meant_by(name, classes)
        evidence = ClassMissing(claim, missing[name], meant)
        yield Blocker(causes.DEVICE_CLAIM, evidence, name, "no", "application" if meant else "platform")


class UnusableDeviceClaim(Evidence, frozen=True):
    claim: DeviceClaim
    deleting: bool

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        (name, template), meant = self.claim, self._meant(pending)
        hint = f" Did you mean {meant}?" if meant else ""
        if self.deleting:
            text = f"Its ResourceClaim {name} is being deleted."
            step = f"Let the deletion of {name} finish, and create it again."
            return Description(text, "Replace the pod, which then gets a new claim." if template else step)
        if name:
            step = f"Create {name}, or correct its name in the pod."
            text = f"Its ResourceClaim {name} does not exist.{hint}"
            return Description(text, "Replace the pod, which then gets a new claim." if template else step)
        text = f"No ResourceClaim has been made for it from the template {template}"
        match find(ResourceClaimTemplate, pending.namespace, template, pending.cluster):
            case "missing":
                step = f"Create the ResourceClaimTemplate {template}, or correct its name in the pod."
                return Description(f"{text}, which does not exist.{hint}", step)
            case None:
                step = f"Check that the ResourceClaimTemplate {template} exists in its namespace."
                return Description(f"{text}.", step)
        step = (
            "If this lasts over a few seconds, look for FailedResourceClaimCreation among the pod's events."
        )
        return Description(f"{text}, though that exists.", f"{step} A quota may refuse the claim.")

    def _meant(self, pending: PendingPod) -> str | None:
        name, template = self.claim
        if self.deleting or (name and template):
            return None
        cluster, home = pending.cluster, f"{pending.namespace}/"
        keys = [key for key, each in cluster.all(ResourceClaim).items() if not each.owned]
        keys = list(cluster.all(ResourceClaimTemplate)) if template else keys
        names = tuple(key.removeprefix(home) for key in keys if key.startswith(home))
        return meant_by(template or name, names)

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        name, template = self.claim
        if meant := self._meant(ctx.pending):
            kind = "ResourceClaimTemplate" if template else "ResourceClaim"
            summary = f"Use the {kind} {meant} in place of {template or name}"
            yield ctx.cure(
                "claim's name", Harm.CORRECTION, summary, renaming(template or name, meant, bool(template))
            )


class ClassMissing(Evidence, frozen=True):
    claim: WantedClaim
    request: Request
    meant: str | None

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name, classes = self.request.device_class, pending.cluster.all(DeviceClass)
        text = f"Its {self.claim} asks for the DeviceClass {name}, which does not exist."
        if "/" in self.request.name:
            text += " Every alternative under firstAvailable needs its class."
        if self.meant:
            step = f"Ask for {self.meant}. {how_to_change(self.claim)}"
            return Description(f"{text} Did you mean {self.meant}?", step)
        others = (
            f"The cluster has {some_of(classes)}." if classes else "The cluster has no DeviceClass at all."
        )
        step = f"Install the driver that brings the DeviceClass {name}, or ask for a class that exists."
        return Description(f"{text} {others}", step)

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        yield from renewing(self.claim, ctx)
        if self.meant:
            summary = f"Ask for the DeviceClass {self.meant} in place of {self.request.device_class}"
            wrong = (
                each
                for each in self.claim.spec.alternatives
                if each.device_class == self.request.device_class
            )
            corrected = [each._replace(device_class=self.meant) for each in wrong]
            yield from change_request(self.claim, corrected, "device class", Harm.CORRECTION, summary, ctx)


class FullyShared(Evidence, frozen=True):
    name: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return Description(
            f"Its ResourceClaim {self.name} is reserved for {MOST_CONSUMERS} pods, which is the limit.",
            "Give further pods another claim, or run fewer.",
        )
