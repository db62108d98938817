"""A watch is read in batches, with its connection paused in between."""

import asyncio

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer

from exporter.kube.api import _lines

EVENT = b"x" * 7000


async def lines_of(bursts):
    async def watch(request):
        reply = web.StreamResponse()
        await reply.prepare(request)
        for events in bursts:
            for _ in range(events):
                await reply.write(EVENT + b"\n")
            await asyncio.sleep(0.05)
        return reply

    app = web.Application()
    app.router.add_get("/", watch)
    async with (
        TestServer(app) as server,
        aiohttp.ClientSession(read_bufsize=2 << 20) as session,  # As kubernetes_asyncio sets it.
        session.get(server.make_url("/")) as reply,
    ):
        return [line async for line in _lines(reply)]


def test_a_quiet_watch_that_ends_while_it_is_paused_loses_nothing():
    assert asyncio.run(lines_of([1, 1, 1])) == [EVENT] * 3


def test_a_storm_after_a_quiet_spell_loses_nothing():
    assert asyncio.run(lines_of([1, 3000])) == [EVENT] * 3001
