"""From what a person has to a `Dump`: tells the formats apart, and has each say what it covers."""

import json
from collections.abc import Collection, Iterable
from datetime import datetime

from exporter.errors import CommandError, MalformedError
from exporter.kube.decode.text import as_text
from exporter.kube.dump import cluster_info, kubectl_get, loose_files, must_gather, support_bundle
from exporter.kube.dump.cluster import Dump, dump_of
from exporter.kube.dump.contents import Contents
from exporter.kube.dump.documents import Document, documents_in
from exporter.kube.dump.files import opened
from exporter.kube.dump.folder import Folder
from exporter.kube.dump.items import kind_of
from exporter.kube.dump.node_groups import find_in
from exporter.kube.dump.record import Record
from exporter.model.node_pools import DEFAULT_STATUS

_FOR_A_MESSAGE = "(for `kubectl describe` or a message, use --message)"


def open_dump(name: str, pod_labels: Collection[str] = (), status: str = DEFAULT_STATUS) -> Dump:
    """From a file, an archive or a folder. `-` is standard input. `status` is cluster-autoscaler's."""
    with opened(name) as found:
        contents = _in_one_file(found) if isinstance(found, bytes) else _in_folder(Folder(found))
        if not isinstance(found, bytes):
            find_in(Folder(found), contents, status)
    return dump_of(contents, pod_labels, status)


def parse_dump(content: bytes, pod_labels: Collection[str] = ()) -> Dump:
    return dump_of(_in_one_file(content), pod_labels)


def read_dump(objects: Iterable[object], pod_labels: Collection[str] = ()) -> Dump:
    """From objects, as if one `kubectl get` had listed them."""
    return parse_dump(json.dumps(list(objects)).encode(), pod_labels)


def _in_one_file(content: bytes) -> Contents:
    text, ends = cluster_info.without_logs(as_text(content))
    try:
        documents = documents_in(text, "the dump")
    except MalformedError as error:
        raise CommandError(f"{error} {_FOR_A_MESSAGE}" if "YAML" in str(error) else str(error)) from error
    if not documents:
        raise CommandError("the dump is empty")
    if not all(item.kind_name for each in documents for item in each.items):
        raise CommandError(f"the dump is not what `kubectl get -o json` or `-o yaml` writes {_FOR_A_MESSAGE}")
    return _with_saved([(documents, ends)], Contents())


def _in_folder(folder: Folder) -> Contents:
    contents = Contents()
    if support_bundle.matches(folder):
        support_bundle.read(folder, contents)
    elif must_gather.matches(folder):
        must_gather.read(folder, contents)
    else:
        if root := cluster_info.root_in(folder):
            folder = cluster_info.read_folder(folder, root, contents)
        _with_saved(loose_files.saved_in(folder), contents, is_known=bool(root))
    return contents


def _with_saved(
    files: Iterable[tuple[list[Document], bool]], contents: Contents, *, is_known: bool = False
) -> Contents:
    """Nothing is guessed once some part of the dump has a known format."""
    for documents, ends in files:
        contents.add(item for each in documents for item in each.items)
        rest = cluster_info.read_stream(documents, contents, ends=ends)
        is_known |= len(rest) < len(documents) or any(each.record for each in rest)
        for document in rest:
            if document.record:
                _add_record(document.record, contents)
            else:
                kubectl_get.cover_what_is_listed(document, contents.coverage)
    if not is_known:
        kubectl_get.guess_the_rest(contents.coverage)
    return contents


def _add_record(record: Record, contents: Contents) -> None:
    contents.coverage.is_stated = True
    for name, namespaces in record.covers.items():
        if kind := kind_of(name):
            contents.coverage.add(kind, namespaces)
    try:
        contents.taken_at = max(contents.taken_at, datetime.fromisoformat(record.taken_at).timestamp())
    except ValueError as error:
        raise CommandError("the dump's takenAt is not a time in RFC 3339") from error
