"""Another way to the lab's API server: a second address for it, and an HTTP proxy that leads only there."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), self.server.connect() as upstream:
            if self.request.recv(1, socket.MSG_PEEK) == b"C":  # CONNECT, which no TLS record begins with.
                self.server.tunnels.append(self.request.recv(1 << 16).decode())
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {self.request: upstream, upstream: self.request}
            while True:
                for end in select.select(list(other), [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    other[end].sendall(data)


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, api_port, source):
        super().__init__(("127.0.0.1", 0), _Connection)
        self._api_port, self.source = api_port, source
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.tunnels = []
        """The text of each CONNECT request."""

    def connect(self):
        return socket.create_connection(("127.0.0.1", self._api_port), source_address=(self.source, 0))


@contextmanager
def relay(plane, source):
    """The API server sees its requests come from `source`, a loopback address."""
    with Relay(plane.port, source) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
