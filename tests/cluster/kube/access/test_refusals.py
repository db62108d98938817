"""What cannot be obeyed is named in one line, which quotes no secret."""

import json

import pytest
from cryptography.hazmat.primitives import serialization

from tests.cluster.kube.access.site import V1, encoded

SECRET = encoded("hunter2")
PROXIED = {"server": "https://LOCALHOST:{port}"}  # In lower case, the variables would not apply to it.
PLUGIN = {"apiVersion": V1, "command": "false", "interactiveMode": "Never"}


def assert_names(stderr, words):
    [line] = stderr.splitlines()
    assert words in line
    assert "hunter2" not in line
    assert SECRET not in line


@pytest.mark.parametrize(
    ("user", "words"),
    [
        ({"auth-provider": {"name": "azure"}}, "auth-provider azure is not supported"),
        ({"auth-provider": {"name": "oidc"}, "exec": PLUGIN}, "both auth-provider and exec"),
        ({"username": "ann", "password": "hunter2"}, "both token and username"),
        ({"token": "hunter2\nmore"}, "token has a control character"),
        ({"token": ["hunter2"]}, "user.token: "),
        ({"token": None, "tokenFile": "missing"}, "tokenFile: cannot read"),
        ({"token": None, "tokenFile": "/dev/null"}, "tokenFile: /dev/null is empty"),
        ({"client-certificate-data": SECRET}, "client-certificate needs client-key"),
        ({"client-certificate": "missing", "client-key": "config"}, "client-certificate: cannot read"),
        ({"client-certificate-data": SECRET, "client-key-data": "hunter2!"}, "client-key-data is not base64"),
        (
            {"client-certificate": "config", "client-certificate-data": SECRET, "client-key": "config"},
            "both client-certificate and client-certificate-data",
        ),
        ({"as-groups": ["admins"]}, "need as"),
        ({"as-uid": "42"}, "need as"),
        ({"as-user-extra": {"a": ["b"]}}, "need as"),
        ({"as": "dave\nmore"}, "Impersonate-User has a control character"),
    ],
)
def test_a_user_that_kubectl_cannot_use_either(site, both, user, words):
    site.kubeconfig({"token": site.token("ann")} | user)

    assert_names(both.fail(), words)


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        ({"insecure-skip-tls-verify": True}, "both certificate-authority and insecure-skip-tls-verify"),
        ({"certificate-authority-data": SECRET}, "both certificate-authority and certificate-authority-data"),
        ({"certificate-authority": "missing"}, "certificate-authority: cannot read"),
        ({"certificate-authority": "config"}, "cannot load"),
        ({"server": "https://127.0.0.1:port"}, "server must be"),
        ({"proxy-url": "hunter2:hunter2@127.0.0.1"}, "proxy-url must be"),
        ({"proxy-url": "http://ann:hunter2"}, "proxy-url must be"),
    ],
)
def test_a_cluster_that_kubectl_cannot_use_either(site, both, cluster, words):
    site.kubeconfig(cluster=cluster)

    assert_names(both.fail(), words)


def test_a_key_with_a_passphrase(site, both):
    certificate, key = site.certificate("carol")
    locked = serialization.load_pem_private_key(key.encode(), None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"hunter2"),
    )
    site.write(".kube/key", locked.decode())
    site.kubeconfig({"client-certificate-data": encoded(certificate), "client-key": "key"})

    assert_names(both.fail(), "client-key with a passphrase is not supported")


@pytest.mark.parametrize(
    ("cluster", "variables", "words"),
    [
        ({"proxy-url": "socks5://ann:hunter2@{}"}, {}, "proxy-url: a socks5 proxy is not supported"),
        (PROXIED, {"HTTPS_PROXY": "socks5://ann:hunter2@{}"}, "HTTPS_PROXY: a socks5 proxy is not supported"),
        (PROXIED, {"HTTPS_PROXY": "http://ann:hunter2@[{}"}, "HTTPS_PROXY must be"),
        ({"server": "{}"}, {}, "server must be"),
        ({"server": "https://ann:hunter2@{}"}, {}, "a server with a user"),
    ],
)
def test_an_address_that_only_kubectl_takes(site, both, nowhere, cluster, variables, words):
    port = nowhere.partition(":")[2]
    site.kubeconfig(cluster={name: value.format(nowhere, port=port) for name, value in cluster.items()})

    result = both.explain(**{name: value.format(nowhere) for name, value in variables.items()})

    assert_names(result.stderr, words)


@pytest.mark.parametrize("token", [None, "hunter2", f"x.{encoded(json.dumps({'exp': 1})).rstrip('=')}.y"])
def test_an_oidc_token_that_only_kubectl_can_renew(site, both, token):
    config = {"refresh-token": "hunter2"} | ({"id-token": token} if token else {})
    site.kubeconfig({"auth-provider": {"name": "oidc", "config": config}})

    assert_names(both.explain().stderr, "auth-provider oidc has no valid id-token")
