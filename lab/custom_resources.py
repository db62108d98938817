"""Serves other projects' objects on the lab's API server, through CRDs that take any content."""

from contextlib import suppress

from lab.client import ApiError, plural_of
from lab.processes import wait_for


class CustomResources:
    """Each object has its `apiVersion`, and a `namespace` unless its kind is cluster-scoped.

    The CRDs have no status subresource, so a status is stored with its object.
    """

    def __init__(self, kube):
        self._kube, self._defined = kube, set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in self._defined:
            with suppress(ApiError):
                self._kube.delete("CustomResourceDefinition", name)
        wait_for(lambda: not any(self._kube.exists("CustomResourceDefinition", n) for n in self._defined))

    def define(self, item):
        plural = plural_of(item["kind"])
        if (name := f"{plural}.{item['apiVersion'].partition('/')[0]}") not in self._defined:
            scope = "Namespaced" if item["metadata"].get("namespace") else "Cluster"
            self._kube.define_kind(item["apiVersion"], item["kind"], plural, scope)
            self._defined.add(name)
        return name

    def create(self, *items):
        for item in items:
            self.define(item)
            created = self._kube.request("POST", _collection(item), item)
        return created

    def patch(self, item, change):
        return self._kube.request("PATCH", _path(item), change, "application/merge-patch+json")

    def delete(self, item):
        self._kube.request("DELETE", _path(item))


def _collection(item):
    namespace = item["metadata"].get("namespace")
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"/apis/{item['apiVersion']}{scope}/{plural_of(item['kind'])}"


def _path(item):
    return f"{_collection(item)}/{item['metadata']['name']}"
