"""Keeps slow and numerous clients from costing memory, or the probes their turn."""

import asyncio
from collections.abc import Callable

from aiohttp import web

_PIECE = 32 << 10
_SENT_WITHIN = 15
_MOST_UNSENT = 16


async def send(request: web.Request, reply: web.StreamResponse, *parts: bytes) -> web.StreamResponse:
    """Piece by piece, since whatever a client has yet to take is copied for it."""
    reply.content_length = sum(map(len, parts))
    try:
        async with asyncio.timeout(_SENT_WITHIN):
            await reply.prepare(request)
            for part in parts if request.method != "HEAD" else ():
                for start in range(0, len(part), _PIECE):
                    await reply.write(part[start : start + _PIECE])
            await reply.write_eof()
    except (TimeoutError, ConnectionError):
        if request.transport:
            request.transport.abort()
    return reply


class Turns:
    """Pages are made one at a time, in a thread."""

    def __init__(self) -> None:
        self._making, self._unsent = asyncio.Lock(), asyncio.Semaphore(_MOST_UNSENT)

    async def reply(self, make: Callable[[], web.Response], request: web.Request) -> web.StreamResponse:
        async with self._unsent:
            async with self._making:
                if request.transport is None:  # Its client gave up while it waited.
                    return web.Response(status=503)
                made = await asyncio.to_thread(make)
            assert isinstance(made.body, bytes)
            return await send(
                request, web.StreamResponse(status=made.status, headers=made.headers), made.body
            )
