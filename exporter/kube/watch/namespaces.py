"""What each namespace says about its alerts."""

from collections.abc import Callable, Mapping

from exporter.kube import kinds, queries
from exporter.kube.api import Api, ApiError
from exporter.kube.decode.policies import NamespaceObject
from exporter.kube.reader import read_object
from exporter.kube.watch.informer import Informer
from exporter.kube.watch.lookups import Lookup
from exporter.kube.watch.scope import Scope
from exporter.model.caching import cache_last
from exporter.model.policies import AlertSettings
from exporter.model.references import Reference

_READ_EVERY = 60


class Namespaces:
    """Only a ClusterRole can grant a watch of namespaces. Without one, each is polled."""

    def __init__(self, api: Api, scope: Scope, on_change: Callable[[], None]) -> None:
        self._api, self._scope = api, scope
        self.informer = Informer(queries.namespaces_keeping(scope.namespace_labels), on_change)
        self.lookup = Lookup(self._read, keeps_for=lambda _: _READ_EVERY)
        for name in () if scope.cluster_wide_reads else scope.chosen:
            self.lookup.want(kinds.NAMESPACE.reference("", name))

    def current(self) -> Mapping[str, AlertSettings]:
        """The last that was read, however old: a deadline that came and went would page."""
        return self.informer.copy(float("inf")) or _by_name(self.lookup.values)

    async def _read(self, namespace: Reference) -> AlertSettings | None:
        try:
            body = await read_object(self._api, namespace)
        except ApiError as error:
            if error.forbidden:
                return None
            raise
        return (
            NamespaceObject.model_validate_json(body).for_alerts(self._scope.namespace_labels)
            if body
            else None
        )


@cache_last
def _by_name(read: Mapping[Reference, AlertSettings]) -> Mapping[str, AlertSettings]:
    return {namespace.name: settings for namespace, settings in read.items()}
