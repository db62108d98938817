"""Zonal volumes that are provisioned, and local ones that are made beforehand."""

from accuracy.harm.manifests import ZONAL
from accuracy.harm.observer import name_of
from accuracy.harm.storage import DRIVER
from accuracy.predictions.plan import Draft, Plan, named
from accuracy.predictions.workload import Manifest
from lab import objects as o

CSI_DRIVER = named("CSIDriver", DRIVER, spec={"attachRequired": True})
DEFAULT_CLASS = ZONAL | {
    "metadata": {"name": "zonal", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
}


def local_disks(plan: Plan, draft: Draft, count: int) -> str:
    """A class of the workload's own, with one volume on each of that many nodes."""
    name = f"local-{draft.name}"
    draft.companions.append(o.storage_class(name, "WaitForFirstConsumer", "kubernetes.io/no-provisioner"))
    nodes = plan.open_nodes()
    for node in plan.chance.sample(nodes, min(count, len(nodes))):
        draft.companions.append(_local_volume(name, name_of(node)))
    return name


def claim_for_each(draft: Draft, storage_class: str | None) -> None:
    draft.manifest["spec"]["volumeClaimTemplates"] = [o.claim("data", storage_class)]


def mount(draft: Draft) -> str:
    """The name of the one claim that all its pods now need."""
    draft.spec["volumes"] = o.mounting(f"{draft.name}-data")
    return f"{draft.name}-data"


def _local_volume(storage_class: str, node: str) -> Manifest:
    volume = o.volume(f"{storage_class}-{node}", o.expression(o.HOSTNAME, "In", node))
    del volume["spec"]["csi"]
    volume["spec"] |= {"storageClassName": storage_class, "local": {"path": "/mnt/disk"}}
    return volume
