"""Writes what a user has on disk: kubeconfigs, certificates and plugins."""

import json
from base64 import b64encode

V1 = "client.authentication.k8s.io/v1"


def encoded(text):
    return b64encode(text.encode()).decode()


def named(kind, **entries):
    return {f"{kind}s": [{"name": name, kind: entry} for name, entry in entries.items()]}


def credential(version=V1, **status):
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})


class Site:
    def __init__(self, plane, authority, home):
        self._plane, self._authority, self.home = plane, authority, home
        self.cluster = {
            "server": f"https://127.0.0.1:{plane.port}",
            "certificate-authority": str(plane.ca_file),
        }

    def token(self, name):
        return self._plane.token_of("default", name)

    def certificate(self, name):
        """And its key."""
        issued = self._authority.issue_cert("client.invalid", common_name=name)
        return issued.cert_chain_pems[0].bytes().decode(), issued.private_key_pem.bytes().decode()

    def write(self, name, content):
        """Whole or not at all, since a server may be reading it."""
        path, draft = self.home / name, self.home / "draft"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(content if isinstance(content, str) else json.dumps(content))
        return draft.replace(path)

    def config(self, user=None, cluster=(), name="lab", **context):
        """Ann's, unless it is given another user."""
        return {
            "current-context": name,
            **named("cluster", **{name: self.cluster | dict(cluster)}),
            **named("user", **{name: {"token": self.token("ann")} if user is None else user}),
            **named("context", **{name: {"cluster": name, "user": name, **context}}),
        }

    def kubeconfig(self, user=None, cluster=()):
        """At the default place."""
        return self.write(".kube/config", self.config(user, cluster))

    def plugin(self, script="", at="plugin", **fields):
        """A user whose plugin runs the script, and then prints what it was last told to `issue`."""
        path = self.write(at, f"#!/bin/sh\n{script}\ncat {self.home}/issued\n")
        path.chmod(0o700)
        return {"exec": {"apiVersion": V1, "command": str(path), "interactiveMode": "Never", **fields}}

    def issue(self, name, kind="token", **more):
        if kind == "token":
            status = {"token": self.token(name)}
        else:
            status = dict(
                zip(("clientCertificateData", "clientKeyData"), self.certificate(name), strict=True)
            )
        self.write("issued", credential(**status, **more))
