"""Raw reads of the API server, with the status checks and timeouts that the library leaves out."""

import asyncio
import math
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from copy import copy
from http import HTTPStatus
from typing import Self

import aiohttp
from kubernetes_asyncio import client
from pydantic import ValidationError

from exporter import __version__
from exporter.decode.common import Wire
from exporter.errors import CommandError
from exporter.watch.credentials import Credentials

Query = Mapping[str, str | int]
_LONGEST_RETRY_AFTER = 120
_PASSWORD_IN_URL = re.compile(r"[^\s/]+@")  # aiohttp's errors quote a proxy's URL whole.


class ApiError(Exception):
    """A failed read. `status` is 0 when there was no usable reply."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(f"HTTP {status}: {message}" if status else message)
        self.status, self.retry_after = status, retry_after

    @property
    def forbidden(self) -> bool:
        return self.status == HTTPStatus.FORBIDDEN


class Status(Wire):
    code: int = 0
    message: str = ""


class Allowance:
    def __init__(self, requests: int, deadline: float = math.inf) -> None:
        self.spent, self._requests, self._deadline = 0, requests, deadline

    def spend(self) -> float:
        """Returns the seconds that are left."""
        if self.spent >= self._requests:
            raise ApiError(0, f"that takes over {self._requests} requests")
        if (left := self._deadline - time.monotonic()) <= 0:
            raise ApiError(0, "that takes too long")
        self.spent += 1
        return left


class Api:
    def __init__(self, credentials: Credentials, configuration: client.Configuration, timeout: float) -> None:
        self._credentials, self._timeout = credentials, timeout
        self._client = client.ApiClient(configuration)
        self._client.user_agent = f"pending-pods-exporter/{__version__}"
        self._next_reload = 0.0
        self.host = configuration.host
        self._allowances: tuple[Allowance, ...] = ()

    def limited(self, requests: int) -> Self:
        return self.drawing_on(Allowance(requests))

    def drawing_on(self, allowance: Allowance) -> Self:
        """The same connection, with a ceiling on its reads. They count against this one's ceilings too."""
        other = copy(self)
        other._allowances = (*self._allowances, allowance)
        return other

    async def close(self) -> None:
        await self._client.close()

    async def get(self, path: str, query: Query | None = None) -> bytes:
        timeout = min([self._timeout, *(allowance.spend() for allowance in self._allowances)])
        async with self._request(path, query or {}, timeout) as reply:
            return await reply.read()

    @asynccontextmanager
    async def stream(self, path: str, query: Query, timeout: float) -> AsyncIterator[AsyncIterator[bytes]]:
        """The lines of a reply that the server should end within `timeout` seconds."""
        async with self._request(path, query, timeout) as reply:
            yield _lines(reply.content)

    @asynccontextmanager
    async def _request(
        self, path: str, query: Query, timeout: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            reply = await self._client.call_api(
                path,
                "GET",
                query_params=list(query.items()),
                header_params={"Accept": "application/json"},
                auth_settings=["BearerToken"],
                _preload_content=False,
                _request_timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=min(timeout, 10)),
            )
            async with reply:
                if reply.status == HTTPStatus.UNAUTHORIZED:
                    await self._reload_credentials()
                if reply.status != HTTPStatus.OK:
                    raise await _error_of(reply)
                yield reply
        except TimeoutError as error:
            raise ApiError(0, f"no answer from {self.host} in time") from error
        except (aiohttp.ClientError, OSError, client.OpenApiException) as error:
            raise ApiError(0, _PASSWORD_IN_URL.sub("", f"{type(error).__name__}: {error}")) from error

    async def _reload_credentials(self) -> None:
        """The library never reads a kubeconfig's token file or runs its exec plugin a second time."""
        if time.monotonic() < self._next_reload:
            return
        self._next_reload = time.monotonic() + 2
        with suppress(CommandError):  # The caller reports the 401, and the next one tries again.
            self._client.configuration, _ = await self._credentials.load()


@asynccontextmanager
async def connect(credentials: Credentials, timeout: float) -> AsyncIterator[tuple[Api, str]]:
    """The API and the credentials' current namespace."""
    configuration, namespace = await credentials.load()
    try:
        api = Api(credentials, configuration, timeout)
    except OSError as error:
        raise CommandError(f"cannot load the cluster's certificates: {error}") from error
    try:
        yield api, namespace
    finally:
        await api.close()


async def _error_of(reply: aiohttp.ClientResponse) -> ApiError:
    body = await reply.read()
    try:
        message = Status.model_validate_json(body).message
    except ValidationError:  # Proxies and the API server's flow control answer in plain text.
        message = body.decode(errors="replace").strip()
    wait = reply.headers.get("Retry-After", "")
    return ApiError(
        reply.status, message[:500], min(int(wait), _LONGEST_RETRY_AFTER) if wait.isdecimal() else 0
    )


async def _lines(content: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """aiohttp's own `readline` refuses lines over 4 MiB, which a large pod reaches once it is escaped."""
    unfinished: list[bytes] = []
    async for chunk in content.iter_chunked(1 << 16):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*unfinished, end])
            unfinished.clear()
        unfinished.append(rest)
        await asyncio.sleep(0)  # A full buffer never blocks, and would starve probes and scrapes.
    if any(unfinished):
        raise ApiError(0, "the stream ended in the middle of a line")
