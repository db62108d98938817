"""Keeps slow or numerous clients from exhausting memory or delaying the probes."""

import asyncio
from collections.abc import Callable

from aiohttp import web

_PIECE = 128 << 10
_SENT_WITHIN = 15
_MOST_UNSENT, _MOST_IN_A_ROUND = 16, 8


class ReplyLimiter:
    def __init__(self) -> None:
        self._round = asyncio.Semaphore(_MOST_IN_A_ROUND)
        self._making, self._unsent = asyncio.Lock(), asyncio.Semaphore(_MOST_UNSENT)

    async def wait(self) -> None:
        """Lets a few clients proceed in each round of the event loop. Probes skip this, and so go first."""
        async with self._round:
            await asyncio.sleep(0)

    async def send(
        self, request: web.Request, reply: web.StreamResponse, *parts: bytes
    ) -> web.StreamResponse:
        """Writes in pieces, because asyncio buffers a copy of whatever the client has not read yet."""
        reply.content_length = sum(map(len, parts))
        try:
            async with asyncio.timeout(_SENT_WITHIN):
                await reply.prepare(request)
                for part in parts if request.method != "HEAD" else ():
                    for start in range(0, len(part), _PIECE):
                        await self.wait()
                        await reply.write(part[start : start + _PIECE])
                await reply.write_eof()
        except (TimeoutError, ConnectionError):
            if request.transport:
                request.transport.abort()
        return reply

    async def reply(self, make: Callable[[], web.Response], request: web.Request) -> web.StreamResponse:
        """Pages are made one at a time, in a thread."""
        async with self._unsent:
            async with self._making:
                if request.transport is None:  # Its client gave up while it waited.
                    return web.Response(status=503)
                made = await asyncio.to_thread(make)
            assert isinstance(made.body, bytes)
            reply = web.StreamResponse(status=made.status, headers=made.headers)
            return await self.send(request, reply, made.body)
