"""Which requests go through a proxy."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import pytest

from exporter.kube.access.proxies import proxy_for
from tests.cluster.kube.access.sides import Seen
from tests.cluster.kube.access.site import encoded

# kubectl never proxies 127.0.0.1 or localhost. These reach the lab too, and it treats them as any other host.
ADDRESS, NAME = "0.0.0.0", "LOCALHOST"


@pytest.fixture
def at(plane, site):
    return lambda host: site.kubeconfig(
        cluster={"server": f"https://{host}:{plane.port}", "tls-server-name": "127.0.0.1"}
    )


def test_proxy_url_comes_before_the_variables(site, both, proxy, nowhere):
    user = {"token": site.token("ann"), "as": "dave"}
    site.kubeconfig(user, {"proxy-url": f"http://someone:hunter2@{proxy.address}"})

    seen = both.reach(HTTPS_PROXY=f"http://{nowhere}", NO_PROXY="*")

    assert (seen.route, seen.acting_as["username"]) == ("proxy", "dave")
    for request in proxy.tunnels:
        assert f"Proxy-Authorization: Basic {encoded('someone:hunter2')}" in request
        assert "dave" not in request
        assert "Bearer" not in request


@pytest.mark.parametrize(
    ("variables", "route"),
    [
        ({"HTTPS_PROXY": "http://{proxy}", "https_proxy": "http://{nowhere}"}, "proxy"),
        ({"https_proxy": "{proxy}"}, "proxy"),
        ({"https_proxy": "{proxy}", "no_proxy": ADDRESS}, "direct"),
        ({"HTTP_PROXY": "http://{proxy}", "ALL_PROXY": "http://{proxy}"}, "direct"),
    ],
)
def test_the_variables(both, at, proxy, nowhere, variables, route):
    at(ADDRESS)
    filled = {name: value.format(proxy=proxy.address, nowhere=nowhere) for name, value in variables.items()}

    assert both.reach(**filled) == Seen("ann", route=route)


@pytest.mark.parametrize(
    ("host", "no_proxy", "route"),
    [
        (ADDRESS, "example.com, 0.0.0.0/8", "direct"),
        (ADDRESS, "10.0.0.0/8,::/0", "proxy"),
        (ADDRESS, "0.0.0.0:{port}", "direct"),
        (ADDRESS, "0.0.0.0:1", "proxy"),
        (ADDRESS, "*", "direct"),
        (NAME, "localhost", "direct"),
        (NAME, "localhost:{port}", "direct"),
        (NAME, "localhost:1,host,.localhost,*.localhost,127.0.0.0/8", "proxy"),
        (NAME, "*:{port}", "proxy"),
        (NAME, "example.com localhost", "proxy"),
    ],
)
def test_no_proxy(plane, both, at, proxy, host, no_proxy, route):
    at(host)

    seen = both.reach(HTTPS_PROXY=f"http://{proxy.address}", NO_PROXY=no_proxy.format(port=plane.port))

    assert seen == Seen("ann", route=route)


@pytest.mark.parametrize(
    ("host", "no_proxy", "exempt"),
    [
        ("api.corp.invalid", "corp.invalid", True),
        ("api.corp.invalid", ".CORP.invalid", True),
        ("api.corp.invalid", "*.corp.invalid:443", True),
        ("api.corp.invalid:6443", "corp.invalid:443", False),
        ("api.corp.invalid", "orp.invalid,*corp.invalid,", False),
        ("127.8.9.10", "", True),
        ("[::1]:6443", "", True),
        ("[::ffff:127.0.0.1]", "", True),
        ("[::ffff:192.0.2.1]", "192.0.2.0/24", True),
        ("localhost.corp.invalid", "", False),
        ("[2001:db8::1]", "2001:db8::/32", True),
        ("[2001:db8::1]", "2001:db8:0::1", True),
        ("[2001:db8::1]:6443", "[2001:db8::1]:6443", True),
        ("[2001:db8::1]", "[2001:db8::1]:6443", False),
    ],
)
def test_no_proxy_for_hosts_that_the_lab_cannot_have(host, no_proxy, exempt):
    with mock.patch.dict(os.environ, HTTPS_PROXY="http://proxy.invalid", NO_PROXY=no_proxy):
        assert proxy_for(f"https://{host}") == ("" if exempt else "http://proxy.invalid")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_variables_never_proxy_loopback(both, at, proxy, host):
    at(host)

    assert both.reach(HTTPS_PROXY=proxy.address) == Seen("ann")


class _Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.add((self.path.startswith("http://"), "Authorization" in self.headers))
        self.send_error(403)

    def log_message(self, *_):
        pass


@pytest.fixture
def plain():
    """An HTTP server, or a proxy to itself. It notes which it was, and whether it got credentials."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Recorder) as server:
        server.seen, server.url = set(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_a_plain_server_on_loopback_is_not_proxied(site, both, plain):
    site.kubeconfig(cluster={"server": plain.url, "certificate-authority": None})

    both.fail(HTTP_PROXY=plain.url)

    assert {proxied for proxied, _ in plain.seen} == {False}


def test_a_proxy_to_a_plain_server_gets_no_credentials(site, both, plain):
    site.kubeconfig(cluster={"server": plain.url, "certificate-authority": None, "proxy-url": plain.url})

    both.fail()

    assert plain.seen == {(True, False)}
