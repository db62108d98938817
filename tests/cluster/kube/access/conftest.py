import socket

import pytest
import trustme

from lab.audit import Audit
from lab.control_plane import control_plane
from lab.relay import relay
from tests.cluster.kube.access.sides import ROUTES, Sides
from tests.cluster.kube.access.site import Site


@pytest.fixture(scope="package")
def audit(tmp_path_factory):
    return Audit(tmp_path_factory.mktemp("audit"))


@pytest.fixture(scope="package")
def authority():
    return trustme.CA()


@pytest.fixture(scope="package")
def plane(audit, authority):
    """It takes client certificates, and whoever it knows may read everything and be anyone."""
    with (
        authority.cert_pem.tempfile() as clients,
        control_plane(controllers=False, api_flags=[f"--client-ca-file={clients}", *audit.api_flags]) as lab,
    ):
        metadata = {"name": "everyone"}
        rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch", "impersonate"]}
        binding = {
            "roleRef": {"kind": "ClusterRole", "name": "everyone"},
            "subjects": [{"kind": "Group", "name": "system:authenticated"}],
        }
        lab.client.create(
            {"kind": "ClusterRole", "metadata": metadata, "rules": [rule]},
            {"kind": "ClusterRoleBinding", "metadata": metadata, **binding},
            *({"kind": "ServiceAccount", "metadata": {"name": name}} for name in ("ann", "bob")),
        )
        yield lab


@pytest.fixture(scope="package")
def dev(plane):
    """Stands for a second cluster."""
    with relay(plane, ROUTES["dev"]) as running:
        yield running


@pytest.fixture
def proxy(plane):
    with relay(plane, ROUTES["proxy"]) as running:
        yield running


@pytest.fixture(scope="package")
def nowhere():
    """An address that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def site(plane, authority, tmp_path):
    return Site(plane, authority, tmp_path)


@pytest.fixture
def both(plane, audit, nowhere, tmp_path, capfd):
    return Sides(audit, tmp_path, capfd, cache=plane.folder / "kubectl-cache", nowhere=nowhere)
