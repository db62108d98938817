"""A control plane with every kind of admission. Its webhooks and its policy act on labelled namespaces."""

import base64
import json
import ssl
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lab import objects as o
from lab.control_plane import control_plane
from lab.processes import wait_for

DEAD, DENIED, FORBIDDEN_BY_POLICY = {"lab/webhook": "dead"}, {"lab/webhook": "strict"}, {"lab/policy": "on"}
INJECTED = {"lab/webhook": "mesh"}

_NEW_PODS = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]
_CRITICAL_PODS_NEED_A_QUOTA = {
    "apiVersion": "apiserver.config.k8s.io/v1",
    "kind": "ResourceQuotaConfiguration",
    "limitedResources": [
        {
            "resource": "pods",
            "matchScopes": [
                {"scopeName": "PriorityClass", "operator": "In", "values": ["system-node-critical"]}
            ],
        }
    ],
}


class _Webhooks(BaseHTTPRequestHandler):
    """Denies every pod or, at /inject, adds a sidecar of one CPU."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = {"allowed": False, "status": {"message": "exceeded quota: licences, requested: seats=1"}}
        if self.path.startswith("/inject"):
            patch = [{"op": "add", "path": "/spec/containers/-", "value": o.container("sidecar", cpu="1")}]
            encoded = base64.b64encode(json.dumps(patch).encode()).decode()
            response = {"allowed": True, "patchType": "JSONPatch", "patch": encoded}
        review["response"] = response | {"uid": review.pop("request")["uid"]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *_):
        pass


def _webhook(labels, client_config, kind="Validating"):
    name = f"{labels['lab/webhook']}.example.com"
    hook = {"name": name, "clientConfig": client_config, "rules": _NEW_PODS, "sideEffects": "None"}
    hook |= {"admissionReviewVersions": ["v1"], "namespaceSelector": {"matchLabels": labels}}
    return {"kind": f"{kind}WebhookConfiguration", "metadata": {"name": name}, "webhooks": [hook]}


DEAD_WEBHOOK = _webhook(DEAD, {"service": {"namespace": "default", "name": "gone"}})


def _policy():
    metadata = {"name": "needs-a-team"}
    validation = {"expression": "'team' in object.metadata.labels", "message": "every pod needs a team"}
    rules = {"matchConstraints": {"resourceRules": _NEW_PODS}, "validations": [validation]}
    binding = {"policyName": metadata["name"], "validationActions": ["Deny"]}
    binding["matchResources"] = {"namespaceSelector": {"matchLabels": FORBIDDEN_BY_POLICY}}
    return (
        {"kind": "ValidatingAdmissionPolicy", "metadata": metadata, "spec": rules},
        {"kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata, "spec": binding},
    )


@contextmanager
def strict_plane(api_flags=()):
    plugin = {"name": "ResourceQuota", "configuration": _CRITICAL_PODS_NEED_A_QUOTA}
    config = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [plugin],
    }
    with tempfile.NamedTemporaryFile("w") as file, ThreadingHTTPServer(("127.0.0.1", 0), _Webhooks) as server:
        print(json.dumps(config), file=file, flush=True)
        flags = [f"--admission-control-config-file={file.name}", "--enable-admission-plugins=PodNodeSelector"]
        with control_plane(api_flags=[*flags, *api_flags], service_accounts=True) as plane:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(plane.key_file)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            authority = base64.b64encode(plane.ca_file.read_bytes()).decode()
            url = f"https://127.0.0.1:{server.server_port}/"
            plane.install(
                DEAD_WEBHOOK,
                _webhook(DENIED, {"url": url, "caBundle": authority}),
                _webhook(INJECTED, {"url": f"{url}inject", "caBundle": authority}, "Mutating"),
                *_policy(),
            )
            try:
                yield plane
            finally:
                server.shutdown()


@contextmanager
def dead_webhook(kube, namespaces):
    """On an ordinary control plane, for a while."""
    kube.create(DEAD_WEBHOOK)
    try:
        for name in namespaces:
            label_namespace(DEAD)(kube.within(name))
        yield
    finally:
        kube.delete(DEAD_WEBHOOK["kind"], DEAD_WEBHOOK["metadata"]["name"])


def label_namespace(labels):
    """A step that gives the client's namespace labels under which no pod is admitted, and waits for that."""

    def step(kube):
        kube.patch("Namespace", kube.namespace, {"metadata": {"labels": labels}})
        wait_for(lambda: not kube.would_admit(o.pod("probe")))

    return step
