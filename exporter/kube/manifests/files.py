"""From what `-f` names to manifests: files, folders, standard input, several documents, and Lists."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from exporter.errors import CommandError
from exporter.kube.decode.text import as_before_pasting, as_text
from exporter.kube.decode.yaml_text import LONGEST_YAML, Loader, check_bounds, where
from exporter.model import manifests
from exporter.model.manifests import Manifest, at

STANDARD_INPUT = "<stdin>"
_SUFFIXES = {".yaml", ".yml", ".json"}
_SPACE = re.compile(r"\s*")
_UNRENDERED = {
    "Chart.yaml": "a Helm chart: pipe `helm template` into -f -",
    **dict.fromkeys(
        ("kustomization.yaml", "kustomization.yml", "Kustomization"),
        "a kustomization: pipe `kubectl kustomize` into -f -",
    ),
}


class _KubectlsLoader(Loader):
    """Go's YAML has no numbers in base 60, such as 12:30, and has octal ones such as 0o644."""


def _number(loader: Loader, node: yaml.ScalarNode) -> object:
    if ":" in node.value:
        return node.value
    return (
        loader.construct_yaml_float(node) if node.tag.endswith("float") else loader.construct_yaml_int(node)
    )


_TAG = "tag:yaml.org,2002:"
_KubectlsLoader.add_constructor(f"{_TAG}int", _number)
_KubectlsLoader.add_constructor(f"{_TAG}float", _number)
_KubectlsLoader.add_constructor(f"{_TAG}merge", lambda _, node: node.value)
_KubectlsLoader.add_implicit_resolver(f"{_TAG}int", re.compile(r"0o[0-7]+$"), ["0"])
_JSON = json.JSONDecoder(parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n)


def read_manifests(names: Sequence[str], *, recursive: bool = False) -> list[Manifest]:
    found, left = list[Manifest](), LONGEST_YAML
    for name in dict.fromkeys(file for each in names for file in _files_in(each, recursive)):
        content = _content_of(name, left + 1)
        if (left := left - len(content)) < 0:
            raise CommandError(f"the manifests are over {LONGEST_YAML >> 20} MiB: check fewer at a time")
        found += manifests_in(as_text(content), STANDARD_INPUT if name == "-" else name)
    if not found:  # As when the command before the pipe has failed.
        raise CommandError(f"no objects in {', '.join('standard input' if n == '-' else n for n in names)}")
    return found


def manifests_in(text: str, file: str) -> list[Manifest]:
    text = as_before_pasting(text)
    try:
        documents = _json_documents(text, file) or list(_yaml_documents(text, file))
    except (yaml.YAMLError, ValueError, TypeError) as error:
        hint = ". Is it a template that is yet to be rendered?" if "{{" in text else ""
        raise CommandError(f"{file} is not JSON or YAML{where(error)}{hint}") from error
    return [item for each in documents for item in _items_of(each)]


def _files_in(name: str, recursive: bool) -> list[str]:
    if name == "-":
        return [name]
    if name.startswith(("http://", "https://")):
        raise CommandError("-f takes no URL: download it, and pipe it into -f -")
    if not (folder := Path(name)).is_dir():
        return [str(folder)]
    # Read as they are, their files would be judged without the values or patches that make them whole.
    for marker, what in _UNRENDERED.items():
        if found := next(folder.rglob(marker) if recursive else folder.glob(marker), None):
            raise CommandError(f"{found.parent} is {what}")
    files = sorted(each for each in folder.rglob("*") if each.suffix.lower() in _SUFFIXES and each.is_file())
    shown = [
        each for each in files if not any(part.startswith(".") for part in each.relative_to(folder).parts)
    ]
    chosen = [each for each in shown if recursive or each.parent == folder]
    if not chosen:
        hint = ": -R reads its subfolders" if shown else ""
        raise CommandError(f"no .yaml, .yml or .json file in {name}{hint}")
    return list(map(str, chosen))


def _content_of(name: str, most: int) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read(most)
    try:
        with Path(name).open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise CommandError(f"cannot read {name}: {error.strerror}") from error


def _json_documents(text: str, file: str) -> list[Manifest]:
    """Empty unless it is all JSON. Several objects may follow one another, which YAML does not allow."""
    found, end, lines = [], 0, 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        lines += text.count("\n", end, start)
        try:
            body, end = _JSON.raw_decode(text, start)
        except (ValueError, RecursionError):
            return []
        node = None
        with suppress(yaml.YAMLError):  # Only the line numbers come from it.
            check_bounds(text[start:end], file)
            node = yaml.compose(text[start:end], Loader)
        found.append(Manifest(file, body, partial(_line_in, node, lines)))
        lines += text.count("\n", start, end)
    return found


def _yaml_documents(text: str, file: str) -> Iterator[Manifest]:
    check_bounds(text, file)
    loader = _KubectlsLoader(text)
    while loader.check_node():
        node: Any = loader.get_node()
        keys = [key for key, _ in node.value if key.value == "kind"] if node.id == "mapping" else []
        if keys[1:]:  # YAML would keep only the last object.
            raise CommandError(f"{file}:{keys[1].start_mark.line + 1}: kind: a second one, so --- is missing")
        if (body := loader.construct_document(node)) is not None:
            # As kubectl does, which makes every key a string.
            yield Manifest(file, _JSON.decode(json.dumps(body, default=str)), partial(_line_in, node, 0))


def _line_in(node: Any, lines_before: int, path: manifests.Path) -> int:
    line = node.start_mark.line if node else 0
    for step in path:
        if isinstance(node, yaml.MappingNode):
            found = [pair for pair in node.value if pair[0].value == step][-1:]
        else:
            items = node.value if isinstance(node, yaml.SequenceNode) else ()
            found = [(item, item) for position, item in enumerate(items) if position == step]
        if not found:
            break
        [(start, node)] = found
        line = start.start_mark.line
    return lines_before + int(line) + 1


def _items_of(document: Manifest) -> Iterator[Manifest]:
    body: object = document.body
    if isinstance(body, list):  # As from jq.
        for position, item in enumerate(body):
            yield from _items_of(Manifest(document.file, item, partial(_line_within, document, [position])))
        return
    if not isinstance(body, dict):
        raise CommandError(f"{document.place()}: expected an object with apiVersion and kind")
    for name in ("kind", "apiVersion"):
        if not (body.get(name) and isinstance(body[name], str)):
            raise document.invalid([name], "is required")
    if not (document.kind.endswith("List") and "items" in body):
        yield document
        return
    if not isinstance(items := at(body, "items") or [], list):
        raise document.invalid(["items"], "expected a list")
    # The items of a DeploymentList need not say what they are.
    implied = {"apiVersion": document.api_version, "kind": document.kind.removesuffix("List")}
    for position, item in enumerate(items):
        line_of = partial(_line_within, document, ["items", position])
        yield from _items_of(
            Manifest(document.file, implied | item if isinstance(item, dict) else item, line_of)
        )


def _line_within(document: Manifest, item: manifests.Path, path: manifests.Path) -> int:
    return document.line_of([*item, *path])
