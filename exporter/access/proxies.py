"""The proxy that the environment asks for. Python's own rules know neither ranges nor `*.` as Go's do."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

_WITH_PORT = re.compile(r"\[(.*)\](?::(\d+))?|([^:]*):(\d+)")


def proxy_for(server: str) -> str:
    url = urlsplit(server)
    host, port = url.hostname or "", str(url.port or (443 if url.scheme == "https" else 80))
    exempt = any(
        _covers(entry, host, port) for entry in _variable("no_proxy").lower().replace(",", " ").split()
    )
    proxy = "" if exempt else _variable(f"{url.scheme}_proxy")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return (os.environ.get(name.upper()) or os.environ.get(name, "")).strip()


def _covers(entry: str, host: str, port: str) -> bool:
    if parts := _WITH_PORT.fullmatch(entry):
        entry = parts[1] or parts[3] or ""
        if (parts[2] or parts[4] or port) != port:
            return False
    with suppress(ValueError):
        address = ip_address(host)
        with suppress(ValueError):
            return address in ip_network(entry, strict=False)
        return entry == "*"
    domain = entry.removeprefix("*")
    return entry in {"*", host} or (bool(domain) and host.endswith(f".{domain.removeprefix('.')}"))
