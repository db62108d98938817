"""/metrics. The pod metrics are rendered and compressed once for each change. The rest is read each time."""

import asyncio
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from aiohttp import web
from prometheus_client import Metric, ProcessCollector, disable_created_metrics
from prometheus_client.exposition import choose_encoder, gzip_accepted
from prometheus_client.registry import Collector

from exporter.model.caching import cache_last
from exporter.server.metrics import Readings, constant_families, demand_and_health, pod_families
from exporter.server.monitor import Monitor
from exporter.server.replies import ReplyLimiter
from exporter.settings import ServeSettings

Encoder = Callable[[Collector], bytes]
_END = b"# EOF\n"
_MOST_FORMATS = 4
_GZIP = 16 + zlib.MAX_WBITS
_SENT_BY_SCRAPERS = "X-Prometheus-Scrape-Timeout-Seconds"


class _Families(Collector):
    def __init__(self, families: Iterable[Metric]) -> None:
        self._families = families

    def collect(self) -> Iterable[Metric]:
        return self._families


class _Rendered(NamedTuple):
    version: int
    plain: bytes
    zipped: bytes
    zipping: "zlib._Compress"
    """The compressor's state after `zipped`. Each scrape appends to a copy of it."""


class Scrapes:
    def __init__(self, monitor: Monitor, settings: ServeSettings, replies: ReplyLimiter) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._monitor, self._settings, self._replies = monitor, settings, replies
        self._process = ProcessCollector(registry=None)
        self._rendered: dict[str, _Rendered] = {}
        self._rendering = asyncio.Lock()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        await self._replies.wait()
        teams, began = self._monitor.endings.teams, time.time()
        teams.before_scrape(began)
        reply = await self._answer(request)
        teams.after_scrape(request.remote if _SENT_BY_SCRAPERS in request.headers else None, began)
        return reply

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        accept = ",".join(request.headers.getall("Accept", []))
        encode, content_type = choose_encoder(accept)
        reply = web.StreamResponse(headers={"Content-Type": content_type})
        # Taken first, so that `fresh` is never newer than the counts beside it.
        readings, process = Readings.of(self._monitor), self._process.collect()
        if names := set(request.query.getall("name[]", [])):
            async with self._rendering:
                families = _only(names, chain(self._of_pods(), demand_and_health(readings), process))
                some = await asyncio.to_thread(encode, _Families(families))
            return await self._replies.send(request, reply, some)
        rendered = await self._render(encode, content_type)
        rest = _health_text(accept, readings) + encode(_Families(process))
        if not gzip_accepted(",".join(request.headers.getall("Accept-Encoding", []))):
            return await self._replies.send(request, reply, rendered.plain, rest)
        reply.headers["Content-Encoding"] = "gzip"
        zipped_rest = _finished(rendered.zipping.copy(), rest)
        return await self._replies.send(request, reply, rendered.zipped, zipped_rest)

    async def _render(self, encode: Encoder, content_type: str) -> _Rendered:
        """Concurrent scrapes share one rendering, which is no older than any of their requests."""
        asked_for = self._version()
        async with self._rendering:
            if (rendered := self._rendered.get(content_type)) is None or rendered.version < asked_for:
                rendered = await asyncio.to_thread(_rendering, self._version(), encode, self._of_pods())
                self._rendered = dict([*self._rendered.items(), (content_type, rendered)][-_MOST_FORMATS:])
        return rendered

    def _version(self) -> int:
        endings = self._monitor.endings
        return self._monitor.versions + endings.waits.observed + endings.teams.changes

    def _of_pods(self) -> Iterator[Metric]:
        if results := self._monitor.results:
            yield from pod_families(results, self._settings)
        yield from self._monitor.endings.waits.histogram.collect()
        yield from self._monitor.endings.teams.collect()
        yield from constant_families(self._settings)


def _rendering(version: int, encode: Encoder, families: Iterable[Metric]) -> _Rendered:
    plain, zipping = encode(_Families(families)).removesuffix(_END), zlib.compressobj(1, wbits=_GZIP)
    return _Rendered(version, plain, zipping.compress(plain) + zipping.flush(zlib.Z_SYNC_FLUSH), zipping)


@cache_last
def _health_text(accept: str, readings: Readings) -> bytes:
    encode, _ = choose_encoder(accept)
    return encode(_Families(demand_and_health(readings))).removesuffix(_END)


def _finished(zipping: "zlib._Compress", rest: bytes) -> bytes:
    return zipping.compress(rest) + zipping.flush()


def _only(names: set[str], families: Iterable[Metric]) -> Iterator[Metric]:
    for family in families:
        family.samples = [sample for sample in family.samples if sample.name in names]
        if family.samples:
            yield family
