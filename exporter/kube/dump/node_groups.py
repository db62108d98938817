"""cluster-autoscaler's status in a dump. It is the only ConfigMap that is ever written or decoded."""

from contextlib import suppress

from exporter.errors import MalformedError
from exporter.kube.decode import node_groups
from exporter.kube.dump.contents import Contents
from exporter.kube.dump.files import File
from exporter.kube.dump.folder import Folder
from exporter.model.node_pools import NodeGroup
from exporter.model.references import Reference


def as_item(config_map: Reference, body: bytes) -> dict[str, object]:
    """Raises `ValueError`."""
    metadata = {"namespace": config_map.namespace, "name": config_map.name}
    data = {"status": node_groups.as_text(node_groups.status_in(body))}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def find_in(folder: Folder, contents: Contents, status: str) -> None:
    """Opens the files that are named after it, or that list its namespace's ConfigMaps."""
    namespace, _, name = status.partition("/")

    def may_hold_it(file: File) -> bool:
        path = file.path
        parts = {*path.parts[:-1], path.stem}
        is_list = path.stem in {"configmaps", namespace} and "configmaps" in parts
        is_its_list = is_list and (namespace in parts or "namespaces" not in parts)
        return path.suffix in {".json", ".yaml", ".yml"} and (name in path.stem or is_its_list)

    for file in filter(may_hold_it, folder.files if status else ()):
        if name in (text := folder.text(file)):
            with suppress(MalformedError):
                items = (item for each in folder.documents(text, file, None) for item in each.items)
                contents.add(each for each in items if (each.namespace, each.name) == (namespace, name))


def groups_in(contents: Contents, status: str, now: float) -> dict[str, NodeGroup]:
    """What `dump` wrote has at most one ConfigMap, so its name need not be given again."""
    config_maps = contents.config_maps
    item = config_maps.get(status)
    if status and contents.coverage.is_stated and len(config_maps) == 1:
        [item] = config_maps.values()
    with suppress(ValueError):
        if item:
            return {group.name: group for group in node_groups.status_in(item.body).current(now)}
    return {}
