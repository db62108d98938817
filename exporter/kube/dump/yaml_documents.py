"""Turns YAML documents into JSON, so that the rest of the package knows only that."""

from collections.abc import Iterator
from typing import Any

import msgspec
import yaml

from exporter.errors import CommandError, MalformedError
from exporter.kube.decode.yaml_text import LONGEST_YAML, Loader, check_bounds, where


def yaml_as_json(text: str, name: str) -> Iterator[msgspec.Raw]:
    if len(text) > LONGEST_YAML:
        raise CommandError(f"{name} is over {LONGEST_YAML >> 20} MiB of YAML: save it with -o json")
    loader = Loader(text)
    try:
        check_bounds(text, name)
        while loader.check_node():
            for node in _appended(loader.get_node()):
                if (document := loader.construct_document(node)) is not None:
                    yield msgspec.Raw(msgspec.json.encode(document))
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise MalformedError(f"{name} is not JSON or YAML{where(error)}") from error


def _appended(node: Any) -> Iterator[Any]:
    """`kubectl get -o yaml >> FILE` writes no `---`, and YAML would keep only the last of each key."""
    if not isinstance(node, yaml.MappingNode):
        yield node
        return
    pairs: dict[str, Any] = {}
    for key, value in node.value:
        name = key.value if isinstance(key, yaml.ScalarNode) else ""
        if name in pairs:
            yield yaml.MappingNode(node.tag, list(pairs.values()))
            pairs = {}
        pairs[name] = key, value
    yield yaml.MappingNode(node.tag, list(pairs.values()))
