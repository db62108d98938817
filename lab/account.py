"""A service account whose permissions a test can change."""

from exporter.kube.kinds import KINDS

EVERYTHING = tuple(kind.plural for kind in KINDS)


class Account:
    def __init__(self, plane, kube):
        self._plane, self._kube, self.name = plane, kube, kube.namespace
        self.create_identity()

    def create_identity(self):
        self._kube.create({"kind": "ServiceAccount", "metadata": {"name": self.name}})
        self.token = self._plane.token_of(self._kube.namespace, self.name)

    def may_read(self, resources=EVERYTHING, *, without=(), kind="ClusterRole"):
        """Replaces what the role of that kind allows."""
        allowed = [resource for resource in resources if resource not in without]
        rules = [{"apiGroups": ["*"], "resources": allowed, "verbs": ["get", "list", "watch"]}]
        if self._kube.exists(kind, self.name):
            self._kube.patch(kind, self.name, {"rules": rules})
        else:
            metadata = {"name": self.name}
            binding = {
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": self.name},
                "subjects": [
                    {"kind": "ServiceAccount", "name": self.name, "namespace": self._kube.namespace}
                ],
            }
            self._kube.create(
                {"kind": kind, "metadata": metadata, "rules": rules},
                {"kind": f"{kind}Binding", "metadata": metadata, **binding},
            )
        return self

    def kubeconfig(self, **options):
        return self._plane.write_kubeconfig(
            self.name, namespace=self._kube.namespace, token=self.token, **options
        )
