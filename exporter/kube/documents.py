"""The objects in a file of JSON or YAML documents, as `kubectl get` writes them."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from exporter.errors import CommandError

LONGEST_JSON = 256 << 20
LONGEST_YAML = 32 << 20
"""Lower, because parsing YAML takes many times the time and memory of JSON."""

_DEEPEST = 100
_MOST_REPEATED = 1_000_000
_BETWEEN_DOCUMENTS = re.compile(r"(?:\s|---)*")

Document = dict[str, Any]


class FromAllNamespaces(Document):
    """An item of a list that spans several namespaces, which kubectl writes only with -A."""


class _Loader(yaml.CSafeLoader):
    pass


# kubectl leaves some strings unquoted that YAML gives other types, such as a date or the argument `=`.
for _tag in ("value", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


def objects_in(content: bytes) -> Iterator[Document]:
    """Yields every object, with lists unpacked and `kind` filled in."""
    if len(content) > LONGEST_JSON:
        raise CommandError(f"the dump is over {LONGEST_JSON >> 20} MiB: save fewer namespaces")
    text = content.decode(json.detect_encoding(content), errors="replace")
    is_json = re.match(r"\s*[{[]", text)
    documents = 0
    for document in _json_documents(text) if is_json else _yaml_documents(text):
        documents += 1
        yield from _unpacked(document)
    if not documents:
        raise CommandError("the dump is empty")


def _unpacked(document: object) -> Iterator[Document]:
    items, implied = document, ""
    if isinstance(document, dict):
        kind = str(document.get("kind"))
        # The items of a PodList, which `kubectl get --raw` gives, have no kind of their own.
        is_list = kind.endswith("List") and "items" in document
        items, implied = (document["items"] or [], kind.removesuffix("List")) if is_list else ([document], "")
    items = items if isinstance(items, list) else [None]
    spans = len(set(filter(None, map(_namespace_of, items)))) > 1
    for item in items:
        found: Document = {"kind": implied} | item if isinstance(item, dict) else {"kind": ""}
        if not (found["kind"] and isinstance(found["kind"], str)):
            raise CommandError(
                "the dump is not what `kubectl get -o json` or `-o yaml` writes "
                "(for `kubectl describe` or a message, use --message)"
            )
        yield FromAllNamespaces(found) if spans else found


def _namespace_of(item: object) -> str:
    metadata = item.get("metadata") if isinstance(item, dict) else None
    return str(metadata.get("namespace") or "") if isinstance(metadata, dict) else ""


def _json_documents(text: str) -> Iterator[object]:
    decoder, position = json.JSONDecoder(), 0
    while (gap := _BETWEEN_DOCUMENTS.match(text, position)) and gap.end() < len(text):
        try:
            document, position = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise CommandError(f"the dump is not valid JSON{where}: is it cut off?") from error
        yield document


def _yaml_documents(text: str) -> Iterator[object]:
    if len(text) > LONGEST_YAML:
        raise CommandError(f"the dump is over {LONGEST_YAML >> 20} MiB of YAML: save it with -o json")
    loader = _Loader(text)
    try:
        _check_bounds(text)
        while loader.check_node():
            for node in _appended(loader.get_node()):
                if (document := loader.construct_document(node)) is not None:
                    yield document
    # The error's own text would quote the line, which may hold a secret.
    except (yaml.YAMLError, ValueError) as error:
        mark = error.problem_mark if isinstance(error, yaml.MarkedYAMLError) else None
        raise CommandError(
            f"the dump is not JSON or YAML{f' at line {mark.line + 1}' if mark else ''} "
            "(for `kubectl describe` or a message, use --message)"
        ) from error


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


def _check_bounds(text: str) -> None:
    """Deep nesting crashes the parser, and aliases can make a few lines stand for gigabytes."""
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    repeated = 0
    for seen, event in enumerate(yaml.parse(text, _Loader)):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, seen + repeated))
            # Too large until the anchor's node ends, so that an alias to it from within is refused.
            sizes[event.anchor] = _MOST_REPEATED + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = seen + repeated - start
        elif isinstance(event, yaml.AliasEvent):
            repeated += sizes.get(event.anchor, 1)
        if len(opened) > _DEEPEST or repeated > _MOST_REPEATED:
            raise CommandError("the dump nests or repeats its parts far more than any Kubernetes object")
