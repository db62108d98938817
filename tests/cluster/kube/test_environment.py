"""What the user's environment does to the connection to the API server."""

import socket
from base64 import b64encode

from lab.processes import free_port, wait_for


def test_a_netrc_file_is_ignored(start_exporter, tmp_path):
    netrc = tmp_path / ".netrc"
    netrc.write_text("default login someone password hunter2\n")
    netrc.chmod(0o600)

    exporter = start_exporter(HOME=str(tmp_path)).ready()

    assert exporter.fresh() == 1


def test_https_proxy_is_used_and_its_password_is_not_logged(plane, start_exporter, tmp_path):
    # A server on loopback is never reached through the proxy. This name goes only to the proxy.
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(plane.kubeconfig.read_text().replace("127.0.0.1", "api.example.invalid"))
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(60)
        address = f"http://someone:hunter2@127.0.0.1:{proxy.getsockname()[1]}"
        exporter = start_exporter(kubeconfig=kubeconfig, HTTPS_PROXY=address)
        with proxy.accept()[0] as connection:
            request = connection.recv(4096)
            connection.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            wait_for(lambda: "Proxy Authentication Required" in exporter.log.read_text())

    assert request.startswith(f"CONNECT api.example.invalid:{plane.port} ".encode())
    assert b"Proxy-Authorization: Basic " + b64encode(b"someone:hunter2") in request
    assert "hunter2" not in exporter.log.read_text()


def test_an_api_server_on_loopback_is_reached_directly(start_exporter):
    dead_proxy = f"http://127.0.0.1:{free_port()}"

    exporter = start_exporter(HTTPS_PROXY=dead_proxy).ready()

    assert exporter.fresh() == 1
