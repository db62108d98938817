"""A small blocking client for the lab's API server, which shares no code with the exporter."""

import copy
import http.client
import json
import re
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlencode

from lab.processes import wait_for

CLUSTER_SCOPED = {
    "Node": "v1",
    "Namespace": "v1",
    "PersistentVolume": "v1",
    "StorageClass": "storage.k8s.io/v1",
    "CSINode": "storage.k8s.io/v1",
    "CSIDriver": "storage.k8s.io/v1",
    "RuntimeClass": "node.k8s.io/v1",
    "MutatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
    "ValidatingAdmissionPolicy": "admissionregistration.k8s.io/v1",
    "ValidatingAdmissionPolicyBinding": "admissionregistration.k8s.io/v1",
    "PriorityClass": "scheduling.k8s.io/v1",
    "ClusterRole": "rbac.authorization.k8s.io/v1",
    "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "DeviceClass": "resource.k8s.io/v1",
    "ResourceSlice": "resource.k8s.io/v1",
    "DeviceTaintRule": "resource.k8s.io/v1alpha3",
    "VolumeAttachment": "storage.k8s.io/v1",
}
NAMESPACED = {
    "CronJob": "batch/v1",
    "Job": "batch/v1",
    "Deployment": "apps/v1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "ControllerRevision": "apps/v1",
    "PodDisruptionBudget": "policy/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "CSIStorageCapacity": "storage.k8s.io/v1",
    "Role": "rbac.authorization.k8s.io/v1",
    "RoleBinding": "rbac.authorization.k8s.io/v1",
    "ResourceClaim": "resource.k8s.io/v1",
    "ResourceClaimTemplate": "resource.k8s.io/v1",
}


class ApiError(Exception):
    def __init__(self, status, body):
        super().__init__(f"{status}: {body[:1000]}")
        self.status = status


def api_version(kind):
    return CLUSTER_SCOPED.get(kind) or NAMESPACED.get(kind, "v1")


def plural_of(kind):
    return re.sub("y$", "ie", re.sub("s$", "se", kind.lower())) + "s"


class Client:
    """Works in one namespace. Objects need only a kind, a name and their content."""

    def __init__(self, port, ca_file, token, namespace="default"):
        self._port, self._token, self.namespace = port, token, namespace
        self._tls = ssl.create_default_context(cafile=ca_file)
        self._local = threading.local()

    def within(self, namespace):
        """A client for that namespace, which is created if need be."""
        if not self.exists("Namespace", namespace):
            self.create({"kind": "Namespace", "metadata": {"name": namespace}})
        return self.at(namespace)

    def at(self, namespace):
        """A client for a namespace that exists. It shares this one's connections."""
        other = copy.copy(self)
        other.namespace = namespace
        return other

    def request(self, method, path, body=None, content_type="application/json"):
        text = self.send(method, path, body and json.dumps(body), content_type)
        return json.loads(text) if text.startswith("{") else text

    def send(self, method, path, body=None, content_type="application/json"):
        """The body and the reply as they are written."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        for last_try in (False, True):  # A kept connection is dead after the API server restarts.
            if not getattr(self._local, "connection", None):
                self._local.connection = http.client.HTTPSConnection(
                    "127.0.0.1", self._port, context=self._tls, timeout=120
                )
            try:
                self._local.connection.request(method, path, body, headers)
                reply = self._local.connection.getresponse()
                text = reply.read().decode(errors="replace")
                break
            except (OSError, http.client.HTTPException):
                self._local.connection.close()
                self._local.connection = None
                if last_try:
                    raise
        if reply.status >= 300:
            raise ApiError(reply.status, text)
        return text

    def query(self, path, **query):
        return self.request("GET", f"{path}?{urlencode(query)}")

    @contextmanager
    def stream(self, path, **query):
        """The socket of a connection of its own, and the reply's lines as they come."""
        with closing(http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls)) as connection:
            headers = {"Authorization": f"Bearer {self._token}"}
            connection.request("GET", f"{path}?{urlencode(query)}", headers=headers)
            reply = connection.getresponse()
            if reply.status >= 300:
                raise ApiError(reply.status, reply.read().decode(errors="replace"))
            yield connection.sock, reply

    def path(self, kind, name="", everywhere=False):
        version = api_version(kind)
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        scope = "" if everywhere or kind in CLUSTER_SCOPED else f"/namespaces/{self.namespace}"
        return f"{root}{scope}/{plural_of(kind)}/{name}".rstrip("/")

    def create(self, *objects, dry_run=False):
        for item in objects:
            body = {"apiVersion": api_version(item["kind"]), **item}
            created = self.request("POST", self.path(item["kind"]) + ("?dryRun=All" if dry_run else ""), body)
        return created

    def would_admit(self, pod):
        """Its spec after admission, or None. Admission reads from caches, which lag behind a write."""
        try:
            return self.create(pod, dry_run=True)["spec"]
        except ApiError:
            return None

    def create_with_managed_fields(self, item, fields):
        """`fields` is JSON in bytes, which no encoder need be able to write. The reply is left as text."""
        version = api_version(item["kind"])
        manager = {"operation": "Update", "apiVersion": version, "fieldsType": "FieldsV1", "fieldsV1": "RAW"}
        metadata = item["metadata"] | {"managedFields": [manager]}
        body = json.dumps(item | {"apiVersion": version, "metadata": metadata}).encode()
        return self.send("POST", self.path(item["kind"]), body.replace(b'"RAW"', fields))

    def define_kind(self, api_version, kind, plural, scope="Namespaced"):
        """A custom resource that takes any content."""
        group, version = api_version.split("/")
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}}
        spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
        name = f"{plural}.{group}"
        metadata = {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved"}}
        if not self.exists("CustomResourceDefinition", name):
            self.create({"kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
        wait_for(lambda: self.serves(api_version, plural))

    def serves(self, api_version, plural):
        """Discovery lags behind the CRD."""
        groups = self.request("GET", "/apis")["groups"]
        if not any(each["groupVersion"] == api_version for group in groups for each in group["versions"]):
            return False
        with suppress(ApiError):  # The list of groups may be ahead of the group's own.
            resources = self.request("GET", f"/apis/{api_version}")["resources"]
            return plural in [each["name"] for each in resources]
        return False

    def create_many(self, objects):
        with ThreadPoolExecutor(6) as pool:
            return list(pool.map(lambda item: self.create(item)["metadata"]["uid"], objects))

    def get(self, kind, name):
        return self.request("GET", self.path(kind, name))

    def exists(self, kind, name):
        try:
            return bool(self.get(kind, name))
        except ApiError as error:
            if error.status != 404:
                raise
            return False

    def list(self, kind, everywhere=False, **query):
        return self.query(self.path(kind, everywhere=everywhere), **query)["items"]

    def patch(self, kind, name, change):
        return self.request("PATCH", self.path(kind, name), change, "application/merge-patch+json")

    def set_status(self, kind, name, **status):
        return self.patch(kind, f"{name}/status", {"status": status})

    def delete(self, kind, name=""):
        """Deletes one object, or all of the kind. No kubelet would finish a graceful deletion."""
        self.request("DELETE", f"{self.path(kind, name)}?gracePeriodSeconds=0&propagationPolicy=Background")

    def evict(self, name):
        """As a drain does. The status is 429 where a PodDisruptionBudget forbids it."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        self.request("POST", self.path("Pod", f"{name}/eviction"), eviction)

    def pending_pods(self):
        pods = self.list("Pod", everywhere=True, fieldSelector="status.phase=Pending")
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def verdict(self, name):
        """The scheduler's message about a pod that it could not place."""
        conditions = self.get("Pod", name)["status"].get("conditions", [])
        return next((c.get("message") for c in conditions if c["type"] == "PodScheduled"), None)

    def node_of(self, name):
        return self.get("Pod", name)["spec"].get("nodeName")

    def run(self, pod):
        """Creates a pod that names its node, and starts it as a kubelet would."""
        self.set_status("Pod", self.create(pod)["metadata"]["name"], phase="Running")

    def run_bound_pods(self):
        for pod in self.list("Pod", fieldSelector="status.phase=Pending,spec.nodeName!="):
            self.set_status("Pod", pod["metadata"]["name"], phase="Running")
