"""What `kubectl get` writes. It does not say what was asked for, so its coverage is a guess."""

from exporter.kube import kinds
from exporter.kube.dump.coverage import Coverage
from exporter.kube.dump.documents import Document
from exporter.kube.dump.items import kind_of
from exporter.kube.dump.record import WHOLE_CLUSTER
from exporter.kube.kinds import KINDS, Read

_NEVER_GUESSED = {kinds.POD, kinds.CLAIM, kinds.RESOURCE_CLAIM, kinds.CLAIM_TEMPLATE}
"""If one of these is wrongly taken not to exist, a node seems empty or a pod gets a false blocker."""


def cover_what_is_listed(document: Document, coverage: Coverage) -> None:
    namespaces = {item.namespace for item in document.items} - {""}
    if document.is_page:  # Its objects are used, but prove the absence of none.
        return
    is_whole = len(namespaces) > 1  # Only with -A does one list span namespaces.
    for kind in filter(None, {item.kind for item in document.items} | {kind_of(document.lists)}):
        coverage.add(kind, [WHOLE_CLUSTER] if is_whole or not kind.namespaced else namespaces)


def guess_the_rest(coverage: Coverage) -> None:
    coverage.is_guessed = True
    groups_in_use = {kind.group for kind in KINDS if coverage.namespaces(kind)}
    for kind in set(KINDS) - _NEVER_GUESSED:
        # kubectl writes nothing for a kind without objects, and many clusters have no quota or webhook.
        is_often_empty = kind.read is Read.LIST_ON_DEMAND and not kind.seldom_empty
        # Beside a project's other kinds, one that is absent may well have been forgotten.
        is_not_installed = kind.optional and kind.group not in groups_in_use
        if is_often_empty or is_not_installed or coverage.namespaces(kind):
            coverage.add(kind)
