"""Keeps the pages and their JSON, which show every namespace's pods, to clients on loopback."""

from ipaddress import IPv6Address, ip_address

from aiohttp import web
from aiohttp.typedefs import Handler

ALWAYS_SERVED = frozenset({"/metrics", "/healthz", "/readyz", "/runbook"})
"""Every other route is loopback-only, so that a new route is closed by default."""

_ISTIO_INBOUND = ip_address("127.0.0.6")
"""Istio's sidecar passes on every other pod's connections from this address."""

_HOW_TO_OPEN = """\
The pages of pending-pods-exporter and their JSON answer only on loopback.

To see them, forward a port and open this path on http://127.0.0.1:10742
  kubectl -n NAMESPACE port-forward service/pending-pods-exporter 10742

To open them to everyone who can reach this port, start the exporter with --open-pages,
or set page.open=true in its chart. They have no authentication, so put some in front.
"""


def is_loopback(peer: str | None) -> bool:
    try:
        address = ip_address(peer or "")
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return address.is_loopback and address != _ISTIO_INBOUND


@web.middleware
async def loopback_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Goes by the socket's peer, since any client can write X-Forwarded-For."""
    resource = request.match_info.route.resource  # None where no route matches, which is a 404 or a 405.
    if resource is None or resource.canonical in ALWAYS_SERVED or is_loopback(request.remote):
        return await handler(request)
    return web.Response(status=403, text=_HOW_TO_OPEN)
