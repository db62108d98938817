"""Which manifests are workloads, which bear on where pods go, and which do not concern us."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from exporter.kube import kinds
from exporter.kube.dump.items import kind_of
from exporter.kube.kinds import WORKLOAD_KINDS, Kind, is_built_in
from exporter.kube.manifests.schema import check_schema
from exporter.model.manifests import Json, Manifest, at
from exporter.model.spelling import is_typo

_WORKLOADS = {kind.name: kind for kind in (kinds.POD, *WORKLOAD_KINDS.values())}
_WRITTEN_BY_CONTROLLERS = {"Event", "Workload", "NodeClaim", "NodeMetrics", "VolumeAttachment"}
_KEDA = "keda.sh", "ScaledObject"
_MAKES_NO_PODS = re.compile(
    r".*(?:Policy|Rule|Monitor|Probe|Route|Config|Configuration|Secret|SecretStore|Issuer|Certificate|Class"
    r"|Binding|Role|Filter|Entry|Authentication|Middleware|Dashboard|Datasource|Constraints|Snapshot|Grant"
    r"|VirtualService|Sidecar|Telemetry|TLSOption|AppProject|Mapping|Profile|Autoscaler|ScaledObject"
    r"|AdmissionCheck|Topology)"
)
"""The ends of the names of other projects' kinds that only configure something."""
_SIGNS_OF_PODS = {"containers", "replicas", "instances", "image"}
_CLUSTER_WIDE = re.compile(r"Cluster.*Policy|.*Class")
_NAMESPACE = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")
_MAKE_PODS = {
    ("nvidia.com", "ClusterPolicy"),
    ("install.istio.io", "IstioOperator"),
    ("gateway.networking.k8s.io", "Gateway"),
}
"""Despite their names or their groups."""


class Input(NamedTuple):
    workloads: list[Manifest]
    """Of Kubernetes' own kinds, in the order given."""
    unforeseeable: list[Manifest]
    """Other projects' objects that may make pods."""
    related: dict[Kind, list[Manifest]]
    scaled_objects: list[Manifest]
    """KEDA's, each of which becomes a HorizontalPodAutoscaler."""
    notes: list[str]

    @property
    def namespaces(self) -> list[str]:
        related = (each for manifests in self.related.values() for each in manifests)
        return sorted({each.namespace for each in (*self.workloads, *related, *self.scaled_objects)} - {""})


def sorted_out(manifests: list[Manifest], namespace: str, *, strict: bool) -> Input:
    """`namespace` is for the objects that name none."""
    found, latest = Input([], [], {}, [], []), dict[object, Manifest]()
    nameless = Counter[str]()  # Each of those is created, so each needs a name of its own.
    for written in manifests:
        kind = _kind_of(written)
        if not (kind or _may_make_pods(written) or (written.group, written.kind) == _KEDA):
            continue
        check_schema(written, strict=strict)
        manifest = replace(written, namespace=_namespace_of(written, kind, namespace))
        if not manifest.name:
            raise manifest.invalid(("metadata", "name"), "is required")
        if not at(manifest.body, "metadata", "name") and (earlier_ones := nameless[manifest.name]):
            metadata = manifest.body["metadata"] | {"generateName": f"{manifest.name}{earlier_ones + 1}-"}
            manifest = replace(manifest, body=manifest.body | {"metadata": metadata})
        nameless[written.name] += not at(written.body, "metadata", "name")
        key = manifest.group, manifest.kind, manifest.namespace, manifest.name
        if (earlier := latest.get(key)) and earlier.body != manifest.body:
            found.notes.append(f"{manifest.place()} replaces the {key[1]} {key[3]} of {earlier.place()}.")
        latest[key] = manifest
    for manifest in latest.values():
        if (kind := _kind_of(manifest)) is None:
            (found.scaled_objects if manifest.kind == _KEDA[1] else found.unforeseeable).append(manifest)
        elif kind in _WORKLOADS.values():
            found.workloads.append(manifest)
        elif kind.name not in _WRITTEN_BY_CONTROLLERS:
            found.related.setdefault(kind, []).append(manifest)
    return found


def _kind_of(manifest: Manifest) -> Kind | None:
    """A misspelt workload would be left out, which would pass for a check that found nothing wrong."""
    meant = next((each for name, each in _WORKLOADS.items() if is_typo(manifest.kind, name)), None)
    if meant and is_built_in(manifest.group):
        if manifest.kind != meant.name:
            raise manifest.invalid(["kind"], f"did you mean {meant.name}?")
        if manifest.api_version != meant.api_version:
            raise manifest.invalid(["apiVersion"], f"must be {meant.api_version}")
    elif is_built_in(manifest.group) and at(manifest.body, "spec", "template", "spec", "containers"):
        raise manifest.invalid(["kind"], f"Kubernetes has no such workload in {manifest.api_version}")
    return kind_of(manifest.kind, manifest.api_version)


def _namespace_of(manifest: Manifest, kind: Kind | None, default: str) -> str:
    if not (kind.namespaced if kind else not _CLUSTER_WIDE.fullmatch(manifest.kind)):
        return ""
    namespace = str(at(manifest.body, "metadata", "namespace") or default)
    if not _NAMESPACE.fullmatch(namespace):
        raise manifest.invalid(
            ("metadata", "namespace"), "may have only lower-case letters, digits and dashes"
        )
    return namespace


def _may_make_pods(manifest: Manifest) -> bool:
    """Another project's kind does, unless its name and its fields both speak against that."""
    group = manifest.group
    if (group, manifest.kind) in _MAKE_PODS or is_built_in(group):
        return (group, manifest.kind) in _MAKE_PODS
    spec: Json = manifest.body["spec"] if isinstance(manifest.body.get("spec"), dict) else {}
    has_pods = not _SIGNS_OF_PODS.isdisjoint(spec) or bool(at(spec, "template", "spec", "containers"))
    return has_pods or not (_MAKES_NO_PODS.fullmatch(manifest.kind) or group.endswith(".istio.io"))
