"""Claims, volumes and storage classes."""

from pydantic import AliasChoices, AliasPath, Field

from exporter.kube.decode.annotations import annotation
from exporter.kube.decode.common import LabelledMetadata, Object, shared
from exporter.kube.decode.limits import check_affinities, check_names, check_terms, check_text
from exporter.kube.decode.redaction import redact
from exporter.model.api import (
    ApiModel,
    ClaimSpec,
    Expression,
    LabelSelector,
    NodeSelector,
    claim_request,
    claim_template,
)
from exporter.model.quantities import parse_quantity
from exporter.model.selectors import Affinity, Requirement
from exporter.model.storage import (
    Attachment,
    Claim,
    ClaimRequest,
    ClaimTemplate,
    CsiDriver,
    StorageCapacity,
    StorageClass,
    Volume,
    VolumeSpec,
)

_TOPOLOGY_LABELS = {
    f"{prefix}/{level}": f"topology.kubernetes.io/{level}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for level in ("zone", "region")
}
_NO_TOPOLOGY = tuple(Requirement(key, "DoesNotExist") for key in _TOPOLOGY_LABELS)
_CSI_SUCCESSORS = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
    "kubernetes.io/azure-file": "file.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
    "kubernetes.io/vsphere-volume": "csi.vsphere.vmware.com",
    "kubernetes.io/portworx-volume": "pxd.portworx.com",
}
_CSI_ZONE_LABELS = {
    "awsElasticBlockStore": "topology.ebs.csi.aws.com/zone",
    "gcePersistentDisk": "topology.gke.io/zone",
    "cinder": "topology.cinder.csi.openstack.org/zone",
}
_BY_HAND = "kubernetes.io/no-provisioner"
_MOUNTED_WITHOUT_ATTACHING = {"nfs", "hostPath", "local", "cephfs", "glusterfs", "azureFile"}
_PROVISIONER = AliasChoices(
    annotation("volume.kubernetes.io/storage-provisioner"),
    annotation("volume.beta.kubernetes.io/storage-provisioner"),
)
_CLASS = AliasChoices(
    annotation("volume.beta.kubernetes.io/storage-class"), AliasPath("spec", "storageClassName")
)


def checked_request(request: ClaimRequest) -> ClaimRequest:
    check_terms([request.selector or ()], len(request.access_modes))
    check_names([request.attributes_class, *request.data_source.split(" ", 1)])
    return shared(request)


def checked_claim_template(written: object) -> ClaimTemplate:
    template = claim_template(written)
    return template._replace(request=checked_request(template.request))


class ClaimObject(Object):
    spec: ClaimSpec = Field({})
    storage_class: str | None = Field(None, validation_alias=_CLASS)
    provisioner: str = Field("", validation_alias=_PROVISIONER)
    bind_completed: str | None = Field(None, validation_alias=annotation("pv.kubernetes.io/bind-completed"))
    selected_node: str | None = Field(None, validation_alias=annotation("volume.kubernetes.io/selected-node"))
    volume: str = Field("", validation_alias=AliasPath("spec", "volumeName"))
    phase: str = Field("", validation_alias=AliasPath("status", "phase"))
    access_modes: tuple[str, ...] = Field((), validation_alias=AliasPath("spec", "accessModes"))

    def value(self) -> Claim:
        check_names((self.storage_class or "", self.provisioner, self.volume, self.selected_node or ""))
        # The scheduler goes by this annotation, not by the phase.
        bound = bool(self.volume) and self.bind_completed is not None
        return Claim(
            storage_class=self.storage_class,
            volume=self.volume,
            bound=bound,
            lost=self.phase == "Lost",
            deleting=bool(self.metadata.deletion_timestamp),
            selected_node=shared(self.selected_node or ""),
            provisioner=shared(self.provisioner),
            for_one_pod="ReadWriteOncePod" in self.access_modes,
            for_one_node=self.access_modes == ("ReadWriteOnce",),
            request=checked_request(claim_request(self.spec)),
            uid="" if bound else self.metadata.uid,
        )


def unreadable_claim(*_: object) -> Claim:
    """A placeholder for a claim that cannot be decoded: it exists, and blocks no pod."""
    return Claim(None, bound=True)


class _VolumeSpec(ApiModel):
    size: str = Field("0", validation_alias=AliasPath("capacity", "storage"))
    access_modes: tuple[str, ...] = ()
    volume_mode: str = "Filesystem"
    volume_attributes_class_name: str = ""
    persistent_volume_reclaim_policy: str = "Retain"
    claim_namespace: str = Field("", validation_alias=AliasPath("claimRef", "namespace"))
    claim: str = Field("", validation_alias=AliasPath("claimRef", "name"))
    claim_uid: str = Field("", validation_alias=AliasPath("claimRef", "uid"))


class VolumeObject(Object):
    metadata: LabelledMetadata
    affinity: NodeSelector | None = Field(
        None, validation_alias=AliasPath("spec", "nodeAffinity", "required")
    )
    spec: dict[str, object] = Field({})
    """Only its keys are read, which name the volume's source."""
    typed: _VolumeSpec = Field(validation_alias=AliasPath("spec"))
    storage_class: str = Field("", validation_alias=_CLASS)
    driver: str = Field("", validation_alias=AliasPath("spec", "csi", "driver"))
    phase: str = Field("", validation_alias=AliasPath("status", "phase"))

    def value(self) -> Volume:
        labels, typed, is_bound = self.metadata.labels or {}, self.typed, self.phase == "Bound"
        zones = [_zone_affinity(key, value) for key, value in labels.items() if key in _TOPOLOGY_LABELS]
        own = [self._translated(self.affinity.value())] if self.affinity else []
        check_affinities((*own, *zones))
        spec = VolumeSpec(
            self.storage_class,
            parse_quantity(typed.size),
            typed.access_modes,
            typed.volume_mode,
            typed.volume_attributes_class_name,
            () if is_bound else tuple(labels.items()),
        )
        check_names((spec.storage_class, typed.claim_namespace, typed.claim, typed.claim_uid))
        exclusive = typed.access_modes == ("ReadWriteOnce",)
        return Volume(
            shared((*own, *zones)),
            driver=shared(self.driver),
            attaches_to_one_node=exclusive and _MOUNTED_WITHOUT_ATTACHING.isdisjoint(self.spec),
            spec=shared(spec),
            phase=shared(self.phase),
            claim=typed.claim and f"{typed.claim_namespace}/{typed.claim}",
            claim_uid="" if is_bound else typed.claim_uid,
            retained=typed.persistent_volume_reclaim_policy == "Retain",
            deleting=bool(self.metadata.deletion_timestamp),
        )

    def _translated(self, affinity: Affinity) -> Affinity:
        """On a node that has migrated to CSI, the scheduler renames an in-tree disk's zone and region.

        Only CSINode objects say which nodes have, so a node passes under any of the names.
        """
        csi_zone = next((label for source, label in _CSI_ZONE_LABELS.items() if source in self.spec), None)
        if csi_zone is None:
            return affinity
        for_csi = _TOPOLOGY_LABELS | {key: csi_zone for key in _TOPOLOGY_LABELS if key.endswith("/zone")}
        terms = (
            tuple(
                requirement._replace(key=names.get(requirement.key, requirement.key)) for requirement in term
            )
            for names in ({}, _TOPOLOGY_LABELS, for_csi)
            for term in affinity
        )
        return tuple(dict.fromkeys(terms))


def _zone_affinity(key: str, value: str) -> Affinity:
    """Older volumes give their zones in a label. Nodes without any such label pass."""
    zones = tuple(value.split("__"))
    return (
        (Requirement(key, "In", zones),),
        (Requirement(_TOPOLOGY_LABELS[key], "In", zones),),
        _NO_TOPOLOGY,
    )


class _Topology(ApiModel):
    match_label_expressions: tuple[Expression, ...] = ()


class StorageClassObject(Object):
    default: str = Field("", validation_alias=annotation("storageclass.kubernetes.io/is-default-class"))
    beta_default: str = Field(
        "", validation_alias=annotation("storageclass.beta.kubernetes.io/is-default-class")
    )
    volume_binding_mode: str = "Immediate"
    provisioner: str = ""
    allowed_topologies: tuple[_Topology, ...] = ()
    parameters: dict[str, object] = Field({})

    def value(self) -> StorageClass:
        allowed = tuple(
            tuple(Requirement(each.key, "In", each.values or ()) for each in topology.match_label_expressions)
            for topology in self.allowed_topologies
        )
        provisioner = _CSI_SUCCESSORS.get(self.provisioner, self.provisioner)
        return StorageClass(
            waits_for_pod=self.volume_binding_mode == "WaitForFirstConsumer",
            default="true" in (self.default, self.beta_default),
            provisioner="" if provisioner == _BY_HAND else provisioner,
            affinities=(allowed,) if allowed else (),
            parameters=tuple(sorted(self.parameters)),
        )


class _Driver(ApiModel):
    name: str
    most: int | None = Field(None, validation_alias=AliasPath("allocatable", "count"))


class CsiNodeObject(Object):
    drivers: tuple[_Driver, ...] | None = Field(None, validation_alias=AliasPath("spec", "drivers"))

    def value(self) -> dict[str, int | None]:
        """Each registered driver, with how many volumes it can attach if that is limited."""
        return {driver.name: driver.most for driver in self.drivers or ()}


class CsiDriverObject(Object):
    attaches: bool = Field(True, validation_alias=AliasPath("spec", "attachRequired"))
    publishes_capacity: bool = Field(False, validation_alias=AliasPath("spec", "storageCapacity"))

    def value(self) -> CsiDriver:
        return CsiDriver(self.attaches, self.publishes_capacity)


class StorageCapacityObject(Object):
    storage_class_name: str = ""
    node_topology: LabelSelector | None = None
    capacity: str = "0"
    maximum_volume_size: str = ""

    def value(self) -> StorageCapacity:
        nodes = self.node_topology.value() if self.node_topology else None
        check_terms([nodes or ()])
        check_names([self.storage_class_name])
        largest = parse_quantity(self.maximum_volume_size or self.capacity or "0")
        return StorageCapacity(self.storage_class_name, nodes, parse_quantity(self.capacity or "0"), largest)


class AttachmentObject(Object):
    driver: str = Field("", validation_alias=AliasPath("spec", "attacher"))
    node: str = Field("", validation_alias=AliasPath("spec", "nodeName"))
    volume: str = Field("", validation_alias=AliasPath("spec", "source", "persistentVolumeName"))
    attached: bool = Field(False, validation_alias=AliasPath("status", "attached"))
    attach_error: str = Field("", validation_alias=AliasPath("status", "attachError", "message"))
    detach_error: str = Field("", validation_alias=AliasPath("status", "detachError", "message"))

    def value(self) -> Attachment | None:
        """One of an inline volume belongs to no claim."""
        if not (self.volume and self.node):
            return None
        check_names((self.metadata.name, self.volume, self.node, self.driver))
        check_text(len(self.attach_error) + len(self.detach_error))
        return Attachment(
            self.metadata.name,
            self.volume,
            shared(self.node),
            shared(self.driver),
            self.attached,
            self.metadata.deletion_timestamp,
            redact(self.attach_error),
            redact(self.detach_error),
        )
