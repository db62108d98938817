"""Cuts a file's text into documents, and those into objects, without parsing the objects."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from exporter.errors import CommandError, MalformedError
from exporter.kube.decode.json_repair import repaired
from exporter.kube.decode.text import as_before_pasting
from exporter.kube.dump import record
from exporter.kube.dump.items import Item
from exporter.kube.dump.record import Record
from exporter.kube.dump.yaml_documents import yaml_as_json

_IS_JSON = re.compile(r"(?:\s|---)*+(?:[{[]|//|null\s*\Z)")
_PROBLEM = re.compile(r": (.*) \(byte (\d+)\)")


class Document(NamedTuple):
    items: list[Item]
    lists: str = ""
    """The kind of a typed list: `Pod` for a PodList."""
    is_page: bool = False
    """The API server had more objects to give."""
    record: Record | None = None


class _Position(msgspec.Struct):
    token: object = msgspec.field(default=None, name="continue")


class _Envelope(msgspec.Struct, rename="camel"):
    kind: str | None = None
    api_version: str | None = None
    metadata: _Position | None = None
    items: list[msgspec.Raw] | msgspec.UnsetType | None = msgspec.UNSET


def is_json(text: str) -> bool:
    return bool(_IS_JSON.match(text))


def documents_in(text: str, name: str, implied_kind: str = "") -> list[Document]:
    """`name` is what errors call the text. `implied_kind` is for objects and lists that do not say theirs."""
    text = as_before_pasting(text)
    written = _json_values(text, name) if is_json(text) else yaml_as_json(text, name)
    return [_document(each, name, implied_kind) for each in written]


def _json_values(text: str, name: str) -> Iterator[msgspec.Raw]:
    # JSON has no line that starts with ---, but people put one between documents.
    content = text.encode().removeprefix(b"---").replace(b"\n---", b"\n")
    decoder = msgspec.json.Decoder(msgspec.Raw)
    try:
        try:
            yield from decoder.decode_lines(content)
        except RecursionError:
            yield from decoder.decode_lines(repaired(content))
    except ValueError as error:
        problem = _PROBLEM.search(str(error))
        if problem is None:
            raise MalformedError(f"{name} is not valid JSON: it is cut off") from error
        line = content.count(b"\n", 0, int(problem[2])) + 1
        raise MalformedError(f"{name} is not valid JSON at line {line}: {problem[1]}") from error


def _document(written: msgspec.Raw, name: str, implied_kind: str) -> Document:
    try:
        envelope = msgspec.json.decode(written, type=_Envelope | list[msgspec.Raw] | None)
    except msgspec.ValidationError:  # Such as another program's `items`.
        odd = Item(written)
        envelope = _Envelope(odd.kind_name, odd.api_version)
    if not isinstance(envelope, _Envelope):
        return Document([Item(each, implied_kind) for each in envelope or ()])
    kind = envelope.kind or ""
    if kind == record.KIND:
        own = _record(written, envelope, name)
        return Document(list(map(Item, own.items)), record=own)
    if envelope.items is msgspec.UNSET or (kind and not kind.endswith("List")):
        return Document([Item(written, implied_kind)])
    lists = kind.removesuffix("List")
    version = envelope.api_version or "" if lists else ""
    items = [Item(each, lists or implied_kind, version) for each in envelope.items or ()]
    return Document(items, lists, is_page=bool(envelope.metadata and envelope.metadata.token))


def _record(written: msgspec.Raw, envelope: _Envelope, name: str) -> Record:
    if envelope.api_version != record.API_VERSION:
        raise CommandError(
            f"{name} was written by a newer version of pending-pods-exporter: upgrade to read it"
        )
    fields = msgspec.json.decode(written, type=dict[str, msgspec.Raw])
    stated = {key: value for key, value in fields.items() if key != "items" and bytes(value) != b"null"}
    try:
        own = msgspec.json.decode(msgspec.json.encode(stated), type=Record)
    except msgspec.ValidationError as error:  # Its text has the field and its type, and never the value.
        raise CommandError(f"{name} is not what `pending-pods-exporter dump` writes: {error}") from error
    return msgspec.structs.replace(own, items=envelope.items or [])
