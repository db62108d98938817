"""`explain` on an API server whose flow control answers 429."""

import asyncio
import json

import pytest

from exporter.kube.access.credentials import Credentials
from exporter.kube.api import ApiError, Retries, connect
from lab import objects as o
from lab.exporter import run_command
from lab.processes import wait_for
from lab.proxy import Proxy


def reads_of_nodes(proxy):
    return sum(path.endswith("/nodes") for _, path, _ in proxy.requests)


def test_the_command_waits_and_asks_again(plane, kube):
    kube.create(o.node("n"), o.pod("large", cpu="64"))
    wait_for(lambda: kube.verdict("large"))
    with Proxy(plane) as proxy:
        proxy.refuse(429, retry_after=1, only="/nodes")
        proxy.before_forwarding = lambda _: reads_of_nodes(proxy) > 1 and proxy.heal()

        result = run_command("explain", "-n", kube.namespace, "-ojson", "--kubeconfig", proxy.kubeconfig)

    [workload] = json.loads(result.stdout)["workloads"]
    assert (workload["cause"], "HTTP 429" in result.stdout) == ("too_large", False)


@pytest.mark.parametrize(
    ("status", "retry_after", "retries", "requests"),
    [
        (429, "0", Retries(most=1, within=60), 2),
        (429, 61, Retries(most=10, within=60), 1),
        (429, None, Retries(most=10, within=60), 1),
        (403, 1, Retries(most=10, within=60), 1),
        (429, 1, None, 1),
    ],
)
def test_it_gives_up(plane, status, retry_after, retries, requests):
    async def read(kubeconfig):
        async with connect(Credentials(str(kubeconfig)), 30, retries) as (api, _):
            await api.get("/api/v1/nodes")

    with Proxy(plane) as proxy:
        proxy.refuse(status, retry_after=retry_after, body="no more for token=hunter2")
        with pytest.raises(ApiError, match=f"HTTP {status}: no more for token=REDACTED"):
            asyncio.run(read(proxy.kubeconfig))

    assert len(proxy.requests) == requests
