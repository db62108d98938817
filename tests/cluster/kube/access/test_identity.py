"""Tokens, certificates and impersonation, as the kubeconfig gives them."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from kubernetes_asyncio.config import incluster_config

from lab.proxy import Proxy
from tests.cluster.kube.access.sides import Seen
from tests.cluster.kube.access.site import encoded

KNOWN = "system:authenticated"


@pytest.mark.parametrize(
    ("file", "inline", "expected"),
    [("bob", None, "bob"), ("bob", "ann", "bob"), (None, "ann", "ann")],
)
def test_a_token_file_comes_before_a_token(site, both, file, inline, expected):
    if file:
        site.write(".kube/token", f"{site.token(file)}\n")
    site.kubeconfig({"tokenFile": "token", "token": inline and site.token(inline)})

    assert both.reach() == Seen(expected)


def test_certificates_in_the_file(plane, site, both):
    certificate, key = map(encoded, site.certificate("carol"))
    trust = {"certificate-authority": None, "certificate-authority-data": encoded(plane.ca_file.read_text())}
    site.kubeconfig({"client-certificate-data": certificate, "client-key-data": key}, trust)

    assert both.reach() == Seen("carol")


@pytest.mark.parametrize(
    "cluster",
    [{"tls-server-name": "127.0.0.1"}, {"insecure-skip-tls-verify": True, "certificate-authority": None}],
)
def test_a_server_whose_certificate_has_another_name(plane, site, both, cluster):
    by_name = {"server": f"https://localhost:{plane.port}/"}
    site.kubeconfig(cluster=by_name)
    assert "CERTIFICATE_VERIFY_FAILED" in both.fail()

    site.kubeconfig(cluster=by_name | cluster)

    assert both.reach() == Seen("ann")


@pytest.mark.parametrize(("inline", "expected"), [(None, "bob"), ("ann", "ann")])
def test_an_oidc_token_that_is_still_valid(site, both, nowhere, inline, expected):
    config = {"idp-issuer-url": f"https://{nowhere}", "client-id": "lab", "id-token": site.token("bob")}
    provider = {"name": "oidc", "config": config}
    site.kubeconfig({"auth-provider": provider, "token": inline and site.token(inline)})

    assert both.reach() == Seen(expected)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, {"groups": [KNOWN]}),
        ({"as-uid": "42"}, {"uid": "42", "groups": [KNOWN]}),
        ({"as-groups": ["a, b", "équipe"]}, {"groups": ["a, b", "équipe", KNOWN]}),
        (
            {"as-user-extra": {"example.com/50% off": ["x", "y"]}},
            {"extra": {"example.com/50% off": ["x", "y"]}, "groups": [KNOWN]},
        ),
    ],
)
def test_impersonation(site, both, fields, expected):
    site.kubeconfig({"token": site.token("ann"), "as": "dave", **fields})

    assert both.reach() == Seen("ann", acting_as={"username": "dave", **expected})


def test_the_rights_are_those_of_the_impersonated(site, both):
    site.kubeconfig({"token": site.token("ann"), "as": "system:anonymous"})

    assert 'User "system:anonymous" cannot list' in both.fail()


def test_a_password_a_path_and_no_compression(plane, site, both):
    """The API server takes no passwords, so the requests are read on their way."""
    sent = set()
    with Proxy(plane) as gateway:
        gateway.before_forwarding = lambda request: sent.add(
            (
                request.path.startswith("/clusters/a/api"),
                request.headers["Authorization"],
                "gzip" in request.headers.get("Accept-Encoding", ""),
            )
        )
        cluster = {"server": f"https://127.0.0.1:{gateway.port}/clusters/a", "disable-compression": True}
        site.kubeconfig({"username": "ann", "password": "hunter2"}, cluster)

        assert "HTTP 40" in both.fail()

    assert sent == {(True, f"Basic {encoded('ann:hunter2')}", False)}


def test_unlike_kubectl_it_sends_a_token_over_http(site, both):
    def first_request(listener):
        with listener.accept()[0] as connection:
            request = connection.recv(1 << 16)
            connection.sendall(b"HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n")
        return request

    with ThreadPoolExecutor() as pool, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        site.kubeconfig({"token": "hunter2"}, {"server": f"http://127.0.0.1:{listener.getsockname()[1]}"})
        request = pool.submit(first_request, listener)

        assert "HTTP 401" in both.explain().stderr

    assert b"Bearer hunter2\r\n" in request.result()


def test_explain_uses_its_pods_account_only_without_a_kubeconfig(plane, site, both, monkeypatch):
    """Without kubectl, whose paths for the account cannot be moved."""
    token = site.write("token", site.token("bob"))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(token))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(plane.ca_file))
    in_a_pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port)}
    assert both.explain(**in_a_pod).user == "bob"

    site.kubeconfig()

    assert both.explain(**in_a_pod).user == "ann"
