"""Why a volume cannot be attached or mounted on a pod's node. Each function takes the matched message."""

import re

from exporter.diagnosis.startup_attachments import is_held_elsewhere, step_for_a_node_that_is_down
from exporter.model.nodes import Node
from exporter.model.text import pod_list
from exporter.rules.framework.addons import (
    storage_driver,
    trouble_of,
    trouble_on,
)
from exporter.rules.framework.evidence import Description
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pod_status import why_idle
from exporter.rules.framework.provisioners import missing_driver
from exporter.rules.node_volume_limits import claims_by_driver

_MANY_VOLUMES = 7
"""The lowest limit that a common driver has."""


def unregistered_driver(found: re.Match[str], node: Node, pending: PendingPod) -> Description | None:
    here = pending.index.named(node.name)
    return missing_driver(found[1], here, pending) or trouble_on(here, storage_driver(found[1]), pending)


def attacher(found: re.Match[str], node: Node, pending: PendingPod) -> Description | None:
    has_answered = "rpc error" in found.string and "csi.sock" not in found.string
    volumes, here = pending.cluster.volumes or {}, pending.index.named(node.name)
    for claim in filter(None, pending.claims.values()):
        if claim.volume in volumes and (driver := volumes[claim.volume].driver):
            if has_answered:
                return _attached_to(node, driver, pending)
            addon = storage_driver(driver)
            return (
                missing_driver(driver, here, pending)
                or trouble_of(addon, pending)
                or trouble_on(here, addon, pending)
            )
    return None


def _attached_to(node: Node, driver: str, pending: PendingPod) -> Description | None:
    """A machine may have no slot left for a disk while the scheduler knows of no limit, or a higher one."""
    infos, drivers = pending.details.infos, (pending.details.background.csi_drivers or {}).get(node.name, {})
    own = pending.pod and (pending.namespace, pending.pod.name)
    others = (pod for pod in (infos.on(node.name) if infos else ()) if pod.key != own)
    in_use = len(claims_by_driver(others, pending.cluster)[driver])
    if driver not in drivers or in_use < _MANY_VOLUMES:
        return None
    text = f"Other pods on {node.name} use {in_use} volumes of {driver}"
    if limit := drivers[driver]:
        return Description(f"{text}, and its CSINode states a limit of {limit} volumes.", "")
    return Description(
        f"{text}. Its CSINode states no limit of volumes, so the scheduler does not count them.",
        f"If {node.name} can take no more disks, set a limit of volumes in {driver}, and delete the pod.",
    )


def attached_elsewhere(_: re.Match[str], node: Node, pending: PendingPod) -> Description | None:
    """By the pods alone, where no VolumeAttachment says more."""
    infos = None if is_held_elsewhere(pending) else pending.details.infos
    for name, claim in pending.claims.items() if infos else ():
        pods = infos.with_claim(pending.namespace, name) if infos and claim and claim.for_one_node else ()
        if holders := [pod for pod in pods if pod.node != node.name]:
            text = f"Its claim {name} is ReadWriteOnce, and is in use by {pod_list(holders)}"
            down = pending.index.named(holders[0].node) & pending.index.tainted(()).dead
            if down:
                step = step_for_a_node_that_is_down(holders[0].node)
                return Description(f"{text}, whose node is down and cannot let go of the disk.", step)
            if holders[0].key in pending.details.old_pods:
                return Description(f"{text}, which its RollingUpdate keeps until this pod is ready.", "")
            idle = why_idle(holders[0], pending)
            return Description(f"{text}{f', which is {idle}' if idle else ''}.", "")
    return None


def host_path(_: re.Match[str], node: Node, pending: PendingPod) -> Description:
    system = ", ".join(filter(None, (node.system.os_image, node.system.runtime, node.system.kubelet)))
    return Description(f"The path is one on {node.name} itself{f' ({system})' if system else ''}.", "")


def mount_helper(found: re.Match[str], node: Node, pending: PendingPod) -> Description:
    system = f", which runs {node.system.os_image}," if node.system.os_image else ""
    return Description(
        f"{node.name}{system} needs a client for that kind of volume.",
        f"Install the volume's client on {node.name}, such as nfs-common, cifs-utils or open-iscsi.",
    )
