"""What `oc adm inspect` writes, which is most of an OpenShift must-gather.

    namespaces/NAMESPACE/NAMESPACE.yaml
    namespaces/NAMESPACE/GROUP/PLURAL.yaml              a whole list
    namespaces/NAMESPACE/GROUP/PLURAL/NAME.yaml         one object
    namespaces/NAMESPACE/pods/POD/POD.yaml              each pod again, beside its logs
    cluster-scoped-resources/GROUP/PLURAL.yaml          or PLURAL/NAME.yaml

It has only the namespaces that were asked for, and no list of the others.
"""

import re
from typing import NamedTuple

from exporter.kube import kinds
from exporter.kube.dump.contents import Contents
from exporter.kube.dump.files import File
from exporter.kube.dump.folder import Folder, below
from exporter.kube.dump.record import WHOLE_CLUSTER
from exporter.kube.kinds import KINDS, Kind

_BY_FOLDER = {(kind.group or "core", kind.plural): kind for kind in KINDS}
_DEFAULT_IMAGE = "openshift/must-gather"
_GATHERED_WHOLE = {
    *("Node", "PersistentVolume", "StorageClass"),
    *("CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment"),
}
"""The default image saves every object of these, one to a file."""
_NODES_TRIED = re.compile(rb"0/(\d{1,9}) nodes are available")


class _Place(NamedTuple):
    kind: Kind
    namespace: str
    is_list: bool = False


def matches(folder: Folder) -> bool:
    return any(place and place.kind is not kinds.NAMESPACE for place in map(_place_of, folder.files))


def read(folder: Folder, contents: Contents) -> None:
    places = {file: _place_of(file) for file in folder.files}
    lists = {place for place in places.values() if place and place.is_list}
    is_default_image, incomplete = False, set()
    for file, place in places.items():
        if file.path.name == "version":
            is_default_image |= folder.start_of(file).startswith(_DEFAULT_IMAGE)
        elif place and (place.is_list or place._replace(is_list=True) not in lists):
            if not folder.add(file, place.kind, contents):
                incomplete.add(place.kind)
            elif place.is_list:
                contents.coverage.add(place.kind, [place.namespace])
    for kind in set(contents.kinds) - incomplete:
        is_whole = is_default_image and kind.name in _GATHERED_WHOLE
        # Only the workload's own Namespace is needed, and it has a note of its own if it is absent.
        if is_whole or kind is kinds.NAMESPACE or (kind is kinds.NODE and _has_every_node(contents)):
            contents.coverage.add(kind)


def _has_every_node(contents: Contents) -> bool:
    """`oc adm inspect node/a` saves a node just as `inspect nodes` does, but the scheduler counts them."""
    pending = (pod.body for pod in contents.all(kinds.POD) if pod.phase == "Pending")
    tried = [int(number) for body in pending for number in _NODES_TRIED.findall(body)]
    return bool(tried) and max(tried) <= len(contents.all(kinds.NODE))


def _place_of(file: File) -> _Place | None:
    if file.path.suffix != ".yaml":
        return None
    cluster_scoped = below(file.path, "cluster-scoped-resources")
    match (WHOLE_CLUSTER, *cluster_scoped) if cluster_scoped else below(file.path, "namespaces"):
        case [namespace, name] if name == namespace:
            return _Place(kinds.NAMESPACE, WHOLE_CLUSTER)
        case [namespace, "pods", pod, name] if name == pod:
            return _Place(kinds.POD, namespace)
        case [namespace, group, plural, *one] if len(one) < 2 and (kind := _BY_FOLDER.get((group, plural))):
            return _Place(kind, namespace, is_list=not one)
    return None
