"""Chooses a proxy from the environment as Go does. Python's NO_PROXY knows neither CIDRs nor `*.`."""

import os
import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

from exporter.errors import CommandError

_WITH_PORT = re.compile(r"\[(.*)\](?::(\d+))?|([^:]*):(\d+)")


def proxy_for(server: str) -> str:
    url = url_in("server", server)
    host, port = url.hostname or "", str(url.port or (443 if url.scheme == "https" else 80))
    address = _address(host)
    # Go never proxies loopback, and knows localhost only in lower case.
    if (address and address.is_loopback) or url.netloc.partition(":")[0] == "localhost":
        return ""
    if any(_covers(entry.strip(), host, port) for entry in _variable("no_proxy").lower().split(",")):
        return ""
    name = f"{url.scheme}_proxy"
    proxy = _variable(name)
    return checked_proxy(name.upper(), proxy if not proxy or "://" in proxy else f"http://{proxy}")


def checked_proxy(name: str, proxy: str) -> str:
    if proxy and (scheme := url_in(name, proxy).scheme) not in {"http", "https"}:
        raise CommandError(
            f"{name}: a {scheme} proxy is not supported: use an http or https one, or `kubectl proxy`"
        )
    return proxy


def url_in(name: str, text: str) -> SplitResult:
    """The error does not quote the URL, which may hold a password."""
    with suppress(ValueError):
        url = urlsplit(text)
        if url.scheme and url.hostname and url.port != 0:  # Reading the port checks it.
            return url
    raise CommandError(f"{name} must be a URL, such as https://host:port")


def _variable(name: str) -> str:
    return (os.environ.get(name.upper()) or os.environ.get(name, "")).strip()


def _address(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(host)
        return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
    return None


def _covers(entry: str, host: str, port: str) -> bool:
    if entry == "*":
        return True
    if parts := _WITH_PORT.fullmatch(entry):
        entry = parts[1] or parts[3] or ""
        if (parts[2] or parts[4] or port) != port:
            return False
    if address := _address(host):
        with suppress(ValueError):
            return address in ip_network(entry, strict=False)
        return False
    domain = entry.removeprefix("*.").removeprefix(".")
    return entry == host or (bool(domain) and host.endswith(f".{domain}"))
