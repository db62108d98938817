"""Raw requests to the API server, with the status checks and timeouts that the library leaves out."""

import asyncio
import io
import math
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from copy import copy
from http import HTTPStatus
from typing import NamedTuple, Self

import aiohttp
from aiolimiter import AsyncLimiter
from pydantic import AliasPath, Field, ValidationError

from exporter.errors import CommandError
from exporter.kube.access.credentials import Credentials
from exporter.kube.access.library import OpenApiException
from exporter.kube.access.session import Session
from exporter.kube.decode.redaction import redact
from exporter.kube.discovery import Discovery
from exporter.model.api import ApiModel

Parameters = Mapping[str, str | int]
UNREAD = ", so this answer leaves that out."
_LONGEST_RETRY_AFTER = 120
_CHUNK, _GATHER_FOR = 1 << 16, 0.2
"""A watch is read at most every 0.2 s: events cost far less CPU in a batch than one by one."""
_PASSWORD_IN_URL = re.compile(r"[^\s/]+@")  # aiohttp's errors quote a proxy's URL whole.
_AIOHTTP_JARGON = re.compile(r"\b(?:[A-Z][a-z]*)+Error: | ssl:(?:default|True|False|<[^>]*>)")


class ApiError(Exception):
    """A failed read. `status` is 0 when there was no usable reply."""

    def __init__(
        self, status: int, message: str, retry_after: float = 0, fields: Mapping[str, str] = {}
    ) -> None:
        super().__init__(f"HTTP {status}: {message}" if status else message)
        self.status, self.retry_after = status, retry_after
        self.message, self.fields = message, fields
        """The server's own words, and what is wrong with each field of an object that is not valid."""

    @property
    def forbidden(self) -> bool:
        return self.status == HTTPStatus.FORBIDDEN


def unread_note(action: str, error: ApiError) -> str:
    why = f"You may not {action}" if error.forbidden else f"Could not {action} ({error})"
    return why + UNREAD


class TooLargeError(Exception):
    pass


class StatusCause(ApiModel):
    field: str = ""
    message: str = ""


class Status(ApiModel):
    code: int = 0
    message: str = ""
    causes: tuple[StatusCause, ...] = Field((), validation_alias=AliasPath("details", "causes"))


class _DryRun(NamedTuple):
    method: str
    body: Mapping[str, object]


class Allowance:
    """The most requests that one task may make, and the time by which it must be done."""

    def __init__(self, requests: int, deadline: float = math.inf) -> None:
        self.spent, self._requests, self._deadline = 0, requests, deadline

    def spend(self) -> float:
        """Counts one request, and returns the seconds left until the deadline."""
        if self.spent >= self._requests:
            raise ApiError(0, f"that takes over {self._requests} requests")
        if (left := self._deadline - time.monotonic()) <= 0:
            raise ApiError(0, "that takes too long")
        self.spent += 1
        return left


class Retries:
    """Retries a 429 with Retry-After up to `most` times a request, until `within` s after the first 429."""

    def __init__(self, most: int, within: float) -> None:
        self._most, self._within, self._deadline = most, within, math.inf

    def allows(self, error: ApiError, retried: int) -> bool:
        if error.status != HTTPStatus.TOO_MANY_REQUESTS or not error.retry_after:
            return False
        now = time.monotonic()
        self._deadline = min(self._deadline, now + self._within)
        return retried < self._most and now + error.retry_after <= self._deadline


class Api:
    def __init__(self, session: Session, timeout: float, retries: Retries | None = None) -> None:
        self._retries = retries
        self._session, self._timeout, self.host = session, timeout, session.host
        self._allowances: tuple[Allowance, ...] = ()
        self._limiter: AsyncLimiter | None = None
        self.discovery = Discovery()

    def limited(self, requests: int) -> Self:
        return self.drawing_on(Allowance(requests))

    def drawing_on(self, allowance: Allowance) -> Self:
        """A client on the same connection whose requests also count against `allowance`."""
        other = copy(self)
        other._allowances = (*self._allowances, allowance)
        return other

    def paced(self, per_second: int, timeout: float) -> Self:
        other = copy(self)
        other._limiter, other._timeout = AsyncLimiter(per_second, 1), min(timeout, self._timeout)
        return other

    async def get(
        self, path: str, parameters: Parameters | None = None, most_bytes: float = math.inf
    ) -> bytes:
        return await self._retried(path, parameters or {}, most_bytes)

    async def dry_run(self, path: str, new: Mapping[str, object], *, replaces: bool = False) -> bytes:
        """The object as admission would leave it. This is the only request that is not a GET."""
        return await self._retried(path, {}, math.inf, _DryRun("PUT" if replaces else "POST", new))

    async def _retried(
        self, path: str, parameters: Parameters, most_bytes: float, new: _DryRun | None = None
    ) -> bytes:
        if self._limiter:
            await self._limiter.acquire()
        timeout = min([self._timeout, *(allowance.spend() for allowance in self._allowances)])
        retried = 0
        while True:
            try:
                return await self._body(path, parameters, timeout, most_bytes, new)
            except ApiError as error:
                if not (self._retries and self._retries.allows(error, retried)):
                    raise
                retried += 1
                await asyncio.sleep(error.retry_after)

    async def versions(self, group: str) -> tuple[str, ...]:
        """The `apiVersion`s in which the group is served, the preferred one first."""
        try:
            return await self.discovery.versions(group, self.get)
        except ValueError as error:
            raise ApiError(0, f"cannot decode the reply: {error}") from error

    async def _body(
        self,
        path: str,
        parameters: Parameters,
        timeout: float,
        most_bytes: float,
        new: _DryRun | None,
    ) -> bytes:
        async with self._request(path, parameters, timeout, new) as reply:
            body = io.BytesIO()  # Joining a list of chunks would hold the page twice.
            async for chunk in reply.content.iter_chunked(_CHUNK):
                body.write(chunk)
                if body.tell() > most_bytes:
                    raise TooLargeError
            return body.getvalue()

    @asynccontextmanager
    async def stream(
        self, path: str, parameters: Parameters, timeout: float
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """The lines of a reply that the server should end within `timeout` seconds."""
        async with self._request(path, parameters, timeout) as reply:
            yield _lines(reply)

    @asynccontextmanager
    async def _request(
        self, path: str, parameters: Parameters, timeout: float, new: _DryRun | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        method, query = ("GET", parameters) if new is None else (new.method, {"dryRun": "All"})
        try:
            async with self._session.client(timeout) as used:
                reply = await used.call_api(
                    path,
                    method,
                    query_params=list(query.items()),
                    body=new and new.body,
                    header_params={"Accept": "application/json"},
                    auth_settings=["BearerToken"],
                    _preload_content=False,
                    _request_timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=min(timeout, 10)),
                )
                async with reply:
                    if reply.status == HTTPStatus.UNAUTHORIZED:
                        self._session.was_refused(used)
                    if reply.status not in {HTTPStatus.OK, HTTPStatus.CREATED}:
                        raise await _error_of(reply)
                    yield reply
        except CommandError as error:
            raise ApiError(0, str(error)) from error
        except TimeoutError as error:
            raise ApiError(0, f"no answer from {self.host} in time") from error
        except (aiohttp.ClientError, OSError, OpenApiException) as error:
            plain = _AIOHTTP_JARGON.sub("", _PASSWORD_IN_URL.sub("", str(error)))
            raise ApiError(0, plain or type(error).__name__) from error


@asynccontextmanager
async def connect(
    credentials: Credentials, timeout: float, retries: Retries | None = None
) -> AsyncIterator[tuple[Api, str]]:
    """The API and the credentials' current namespace."""
    access = await credentials.load()
    session = Session(credentials, access)
    try:
        yield Api(session, timeout, retries), access.namespace
    finally:
        await session.close()


async def _error_of(reply: aiohttp.ClientResponse) -> ApiError:
    body = await reply.read()
    try:
        status = Status.model_validate_json(body)
    except ValidationError:  # Proxies and the API server's flow control answer in plain text.
        status = Status(message=body.decode(errors="replace").strip())
    wait = reply.headers.get("Retry-After", "")
    return ApiError(
        reply.status,
        _short(status.message),
        min(max(1, float(wait)), _LONGEST_RETRY_AFTER) if wait.isdecimal() else 0,
        {each.field: _short(each.message) for each in status.causes if each.field},
    )


def _short(message: str) -> str:
    return redact(message[:2000])[:500]


async def _lines(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """aiohttp's own `readline` refuses lines over 4 MiB, which a large pod reaches once it is escaped."""
    unfinished: list[bytes] = []
    is_busy = False
    async for chunk in reply.content.iter_chunked(_CHUNK):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*unfinished, end])
            unfinished.clear()
        unfinished.append(rest)
        if len(chunk) == _CHUNK:
            await asyncio.sleep(0)  # A full buffer never blocks, and would starve probes and scrapes.
        elif is_busy:
            await asyncio.sleep(_GATHER_FOR)  # Not paused: a paused connection buffers too little.
        else:
            await _pause(reply)
        is_busy = len(chunk) == _CHUNK
    if any(unfinished):
        raise ApiError(0, "the stream ended in the middle of a line")


async def _pause(reply: aiohttp.ClientResponse) -> None:
    """Sleeps with the connection paused, so that TLS and HTTP too are decoded in batches."""
    transport = reply.connection.transport if reply.connection else None
    if transport is None or not transport.is_reading():  # It has ended, or aiohttp has paused it.
        return
    transport.pause_reading()
    try:
        await asyncio.sleep(_GATHER_FOR)
    finally:
        if not transport.is_closing():
            transport.resume_reading()
