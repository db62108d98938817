"""A loopback proxy in front of the lab's API server, for faults that the server cannot be made to have."""

import asyncio
import ssl
import threading
import time
from contextlib import suppress

import aiohttp
from aiohttp import web

from lab.processes import free_port


class Proxy:
    def __init__(self, plane, **user):
        self._plane, self.port = plane, free_port()
        self.kubeconfig = plane.write_kubeconfig(f"proxy-{self.port}", port=self.port, **user)
        self.requests = []
        """The time, path and query of each."""
        self.before_forwarding = None
        """Called with each request, in a thread of its own. It may block."""
        self._fault = None
        self._open = {}
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self._start())
        return self

    def __exit__(self, *_):
        self._call(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def heal(self):
        self._fault = None

    def refuse(self, status, *, retry_after=None, body="try again later", only=""):
        """Answers requests whose path ends in `only` with that status, and drops those under way."""
        headers = {"Retry-After": str(retry_after)} if retry_after else {}

        async def refusal():
            return web.Response(status=status, text=body, headers=headers)

        self._fault = only, refusal
        self.drop(only)

    def go_silent(self):
        """Keeps connections open, old and new, and sends nothing more on them."""
        self._fault = "", lambda: asyncio.sleep(600)
        self._call(self._interrupt("", silently=True))

    def drop(self, only="", last_words=b""):
        self._call(self._interrupt(only, last_words=last_words))

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    async def _start(self):
        trust = ssl.create_default_context(cafile=self._plane.ca_file)
        connector = aiohttp.TCPConnector(ssl=trust, limit=0)
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        identity = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        identity.load_cert_chain(self._plane.key_file)
        self._runner = web.ServerRunner(
            web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, ssl_context=identity).start()

    async def _stop(self):
        await self._interrupt("")
        await self._runner.cleanup()
        await self._session.close()

    async def _interrupt(self, only, **how):
        for interruption, path in list(self._open.items()):
            if path.endswith(only) and not interruption.done():
                interruption.set_result(how)

    async def _handle(self, request):
        self.requests.append((time.monotonic(), request.path, dict(request.query)))
        if self.before_forwarding:
            await asyncio.to_thread(self.before_forwarding, request)
        if self._fault and request.path.endswith(self._fault[0]):
            return await self._fault[1]()

        reply, interruption = web.StreamResponse(), self._loop.create_future()
        forwarding = asyncio.create_task(self._forward(request, reply))
        self._open[interruption] = request.path
        try:
            await asyncio.wait([forwarding, interruption], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._open[interruption]
            forwarding.cancel()
        how = interruption.result() if interruption.done() else {}
        if how.get("silently"):
            await asyncio.sleep(600)
        elif how.get("last_words") and reply.prepared:
            await reply.write(how["last_words"])
        elif (interruption.done() or not forwarding.result()) and request.transport:
            request.transport.abort()
        return reply

    async def _forward(self, request, reply):
        """Whether the server's reply came whole."""
        url = f"https://127.0.0.1:{self._plane.port}{request.raw_path}"
        headers = {"Authorization": request.headers["Authorization"], "Accept-Encoding": "identity"}
        with suppress(aiohttp.ClientError, OSError):
            async with self._session.get(url, headers=headers) as upstream:
                reply.set_status(upstream.status)
                await reply.prepare(request)
                async for chunk in upstream.content.iter_any():
                    await reply.write(chunk)
            return True
        return False
