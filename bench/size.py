"""The usual and the large cluster, against the floor and the baseline of the same run."""

import json
from functools import partial

from bench import measure as m
from bench import realistic as r
from bench.load import Load
from bench.target import Target
from lab.processes import wait_for
from lab.proxy import Proxy


def run():
    with r.plane() as bare_plane, r.plane() as plane:
        bare, busy = Load(bare_plane), Load(plane)
        for load in (bare, busy):
            load.grow(nodes=1000, pending=3000)
        busy.add_running(27_000)
        print(_weights(plane))
        floor, imports, alone, usual, baseline = m.rounds(
            31,
            floor=partial(m.script_cost, m.FLOOR),
            own_imports=partial(m.script_cost, m.OWN_IMPORTS),
            usual_without_running_pods=bare.sync_cost,
            usual=busy.sync_cost,
            baseline=partial(m.script_cost, m.FLOOR + m.BASELINE, plane.kubeconfig),
        )
        after_imports = m.ratios(_less(usual, imports), _less(baseline, floor), "cpu")
        yield Target("usual: peak memory / floor's", m.ratios(usual, floor, "mebibytes"), 1.15)
        yield Target("usual: CPU / floor's", m.ratios(usual, floor, "cpu"), 1.6)
        yield Target("usual: CPU after imports / baseline's", after_imports, 1 / 8)
        yield _scrape("usual", plane, busy)
        yield Target("running pods: memory with / without", m.ratios(usual, alone, "mebibytes"), 1.03)
        yield Target("running pods: CPU with / without", m.ratios(usual, alone, "cpu"), 1.03)

        busy.grow(nodes=5000, pending=30_000)
        floor, usual, large = m.rounds(
            7, floor=partial(m.script_cost, m.FLOOR), usual=bare.sync_cost, large=busy.sync_cost
        )
        yield Target("large: peak memory / floor's", m.ratios(large, floor, "mebibytes"), 2.5)
        yield Target("large: CPU / usual size's", m.ratios(large, usual, "cpu"), 12)
        yield _scrape("large", plane, busy)
        yield Target("large: slowest answer while syncing, s", m.slowest_answer_while_syncing(plane), 1)

        # For sizing. The targets leave events out, as the baseline does.
        for load in (bare, busy):
            load.add_events()
        m.rounds(
            7,
            floor=partial(m.script_cost, m.FLOOR),
            usual_with_events=bare.sync_cost,
            large_with_events=busy.sync_cost,
        )
        print(f"Large, after three outages: {_peak_after_relists(plane, busy):.1f} MiB")


def _less(costs, imports):
    return [cost._replace(cpu=cost.cpu - spent.cpu) for cost, spent in zip(costs, imports, strict=True)]


def _scrape(name, plane, load):
    with m.synced(plane, load.expected) as (exporter, _):
        ours, theirs = m.scrape_seconds(exporter)
    print(f"Scrape: {ours * 1000:.1f} ms; prometheus-client alone: {theirs * 1000:.1f} ms")
    return Target(f"{name}: scrape / prometheus-client's", ours / theirs, 1.5)


def _peak_after_relists(plane, load):
    """A relist holds the old copy and the new one at once."""
    with (
        Proxy(plane) as proxy,
        m.synced(plane, load.expected, "--kubeconfig", proxy.kubeconfig) as (exporter, _),
    ):
        for _ in range(3):
            proxy.refuse(503)
            wait_for(lambda: not exporter.fresh())
            proxy.heal()
            wait_for(exporter.fresh, 300)
        return m.memory_of(exporter.popen.pid)


def _weights(plane):
    def size(kind):
        [item] = plane.client.list(kind, everywhere=True, limit=1)
        return len(json.dumps(item, separators=(",", ":"))) / 1000

    return f"A pod is {size('Pod'):.1f} KB and a node {size('Node'):.1f} KB"
