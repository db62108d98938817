"""Claims, volumes and storage classes."""

from pydantic import AliasPath, Field

from exporter.values import Affinity, Claim, Requirement, StorageClass, Volume
from exporter.watch.decode.common import Metadata, NodeSelector, Object, shared

_TOPOLOGY_LABELS = {
    f"{prefix}/{level}": f"topology.kubernetes.io/{level}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for level in ("zone", "region")
}
_NO_TOPOLOGY = tuple(Requirement(key, "DoesNotExist") for key in _TOPOLOGY_LABELS)


class _AnnotatedMetadata(Metadata):
    annotations: dict[str, str] | None = None


class _LabelledMetadata(Metadata):
    labels: dict[str, str] | None = None


class ClaimObject(Object):
    metadata: _AnnotatedMetadata
    storage_class: str | None = Field(None, validation_alias=AliasPath("spec", "storageClassName"))
    volume: str = Field("", validation_alias=AliasPath("spec", "volumeName"))
    phase: str = Field("", validation_alias=AliasPath("status", "phase"))

    def value(self) -> Claim:
        annotations = self.metadata.annotations or {}
        return Claim(
            storage_class=annotations.get("volume.beta.kubernetes.io/storage-class", self.storage_class),
            volume=self.volume,
            # The scheduler goes by this annotation, not by the phase.
            bound=bool(self.volume) and "pv.kubernetes.io/bind-completed" in annotations,
            lost=self.phase == "Lost",
            deleting=self.metadata.deletion_timestamp is not None,
            node_selected="volume.kubernetes.io/selected-node" in annotations,
        )


class VolumeObject(Object):
    metadata: _LabelledMetadata
    affinity: NodeSelector | None = Field(
        None, validation_alias=AliasPath("spec", "nodeAffinity", "required")
    )

    def value(self) -> Volume:
        labels = self.metadata.labels or {}
        zones = [_zone_affinity(key, value) for key, value in labels.items() if key in _TOPOLOGY_LABELS]
        return shared(Volume((*([self.affinity.value()] if self.affinity else []), *zones)))


def _zone_affinity(key: str, value: str) -> Affinity:
    """Older volumes give their zones in a label. Nodes without any such label pass."""
    zones = tuple(value.split("__"))
    return (
        (Requirement(key, "In", zones),),
        (Requirement(_TOPOLOGY_LABELS[key], "In", zones),),
        _NO_TOPOLOGY,
    )


class StorageClassObject(Object):
    metadata: _AnnotatedMetadata
    volume_binding_mode: str = "Immediate"

    def value(self) -> StorageClass:
        annotations = self.metadata.annotations or {}
        marks = (f"storageclass.{stage}kubernetes.io/is-default-class" for stage in ("", "beta."))
        return StorageClass(
            waits_for_pod=self.volume_binding_mode == "WaitForFirstConsumer",
            default=any(annotations.get(mark) == "true" for mark in marks),
        )
