"""Holds the `ApiClient`, and replaces it when credentials are renewed: a connection keeps its certificate."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace

from exporter import __version__
from exporter.errors import CommandError
from exporter.kube.access.credentials import Access, Credentials
from exporter.kube.access.library import ApiClient

_SHORTEST_LIFE = 2


class Session:
    def __init__(self, credentials: Credentials, access: Access) -> None:
        # Pin the context, since the user may run `kubectl config use-context` before a renewal.
        self._credentials, self.host = replace(credentials, context=access.context), access.configuration.host
        self._client, self._expires = _client_with(access), access.identity.expires
        self._renewal, self._renewed_at = asyncio.Lock(), time.time()
        self._requests: Counter[ApiClient] = Counter()

    @asynccontextmanager
    async def client(self, timeout: float) -> AsyncIterator[ApiClient]:
        """Requests that are under way keep the client that they began with. Raises `CommandError`."""
        if self._is_due:
            try:
                async with asyncio.timeout(timeout), self._renewal:
                    if self._is_due:
                        await self._renew()
            except TimeoutError as error:
                raise CommandError("the kubeconfig's exec plugin did not finish in time") from error
        used = self._client
        self._requests[used] += 1
        try:
            yield used
        finally:
            self._requests[used] -= 1
            await self._close_if_unused(used)

    def was_refused(self, used: ApiClient) -> None:
        if used is self._client:
            self._expires = 0

    async def close(self) -> None:
        await self._client.close()

    @property
    def _is_due(self) -> bool:
        return time.time() >= max(self._expires, self._renewed_at + _SHORTEST_LIFE)

    async def _renew(self) -> None:
        try:
            access = await self._credentials.load()
        finally:
            self._renewed_at = time.time()
        old, self._client, self._expires = self._client, _client_with(access), access.identity.expires
        await self._close_if_unused(old)

    async def _close_if_unused(self, client: ApiClient) -> None:
        if client is not self._client and not self._requests[client]:
            del self._requests[client]
            await client.close()


def _client_with(access: Access) -> ApiClient:
    configuration, identity = access.configuration, access.identity
    # aiohttp sends a session's headers to the proxy too, outside TLS, unless they are replaced.
    configuration.proxy_headers = {name: "" for name, _ in access.headers}
    try:
        with ExitStack() as files:
            authority, configuration.cert_file, configuration.key_file = (
                files.enter_context(pem.as_file())
                for pem in (access.authority, identity.certificate, identity.key)
            )
            configuration.ssl_ca_cert = authority or configuration.ssl_ca_cert
            client = ApiClient(configuration)
    except OSError as error:
        raise CommandError(f"cannot load the cluster's certificates: {error}") from error
    client.user_agent = f"pending-pods-exporter/{__version__}"
    # ApiClient's default headers cannot repeat a name, as Impersonate-Group must.
    client.rest_client.pool_manager.headers.extend(access.headers)
    return client
