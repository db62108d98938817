"""The histograms of finished waits: time in a queue, and teams."""

import pytest

from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.pods import Pod
from exporter.model.policies import AlertSettings
from exporter.model.references import Workload
from exporter.server.history.team_waits import TeamWaits
from exporter.server.history.waits import Waits
from tests.situations.queued import job

CLUSTER = Cluster({}, namespaces={"shop": AlertSettings(labels=(("team", "payments"),))})


def pod(namespace="ml", **labels):
    return Pod("uid", namespace, "p", Workload("job", "j"), 100, 100)._replace(labels=tuple(labels.items()))


def queued(cause=causes.QUEUED):
    return job("j", cause=cause, since=100, pod=pod(), job="its job")


def let_in(cause, since):
    return queued(cause)._replace(since=since, in_queue=None)


@pytest.mark.parametrize(
    ("seen", "observed"),
    [
        ([queued()], ("none", 0)),
        ([queued(causes.QUEUE_INACTIVE)], ("none", 0)),
        ([queued(), let_in(causes.WAITING, 4990)], ("none", 10)),
        ([queued(), let_in(causes.WAITING, 100)], ("none", 5)),
        ([queued(), let_in(causes.INSUFFICIENT, 100), let_in(causes.INSUFFICIENT, 100)], ("resource", 5)),
        ([queued(), let_in(causes.WAITING, 4000), let_in(causes.INSUFFICIENT, 4000)], ("resource", 1000)),
        ([let_in(causes.WAITING, 4990)], ("none", 10)),
    ],
    ids=["at once", "mended", "let in", "no time", "no time, then full", "then full", "after a restart"],
)
def test_time_in_a_queue_is_not_part_of_the_wait(seen, observed):
    told = []
    waits = Waits(lambda *ended: told.append(ended[1:]))
    for case in seen:
        waits.note(case, 4995)

    waits.end(pod(), "scheduled", 5000)

    [family] = waits.histogram.collect()
    [reason] = [s.labels["reason"] for s in family.samples if s.name.endswith("_count") and s.value]
    assert (reason, sum(s.value for s in family.samples if s.name.endswith("_sum"))) == observed
    assert told == [("scheduled", observed[1])]


def test_a_pod_that_is_deleted_while_it_waits_its_turn_is_no_teams_miss():
    told = []
    waits = Waits(lambda *ended: told.append(ended))
    waits.note(queued(), 200)

    waits.end(pod(), "deleted", 5000)

    [family] = waits.histogram.collect()
    assert [s.labels for s in family.samples if s.name.endswith("_count") and s.value] == [
        {"reason": "gated", "outcome": "deleted"}
    ]
    assert told == []


def scrape(teams, now, scraper="prometheus", part="count", **only):
    teams.before_scrape(now)
    [family] = teams.collect()
    teams.after_scrape(scraper, now)
    return {
        "/".join(value for name, value in s.labels.items() if name.startswith("label_")): s.value
        for s in family.samples
        if s.name.endswith(part) and {"outcome": "scheduled", **only}.items() <= s.labels.items()
    }


def counted(pods, keys=("team",), teams=None, now=10, seconds=0):
    teams = teams or TeamWaits(keys)
    for each in pods:
        teams.note(each, "scheduled", seconds)
    teams.count(CLUSTER, now)
    return teams


def test_a_new_team_is_zero_until_each_prometheus_has_seen_it():
    teams = TeamWaits(["team"])
    assert [scrape(teams, 1, who) for who in ("one", "two", None)] == [{}] * 3

    counted([pod("shop"), pod("shop"), pod("shop", team="search"), pod()], teams=teams, seconds=60)

    zeros, counts = {"payments": 0, "search": 0, "": 0}, {"payments": 2, "search": 1, "": 1}
    order = [None, None, "one", "one", "two", "one"]
    assert [scrape(teams, 11 + n, who) for n, who in enumerate(order)] == [*[zeros] * 5, counts]
    assert [scrape(teams, 20, part="bucket", le=le) for le in ("30.0", "60.0")] == [zeros, counts]
    assert scrape(teams, 20, part="sum")["payments"] == 120


def test_a_prometheus_that_has_gone_is_waited_for_five_minutes():
    teams = TeamWaits(["team"])
    scrape(teams, 1, "gone")
    counted([pod("shop")], teams=teams)

    assert [scrape(teams, now)["payments"] for now in (30, 300, 302)] == [0, 0, 1]


def settled(teams, now=20):
    scrape(teams, now)
    return scrape(teams, now + 1)


def test_a_namespace_that_invents_teams_takes_no_others_place():
    counts = settled(counted([*(pod("odd", team=f"t{n}") for n in range(1000)), pod("shop")]))

    assert (len(counts), counts["payments"], counts["(other)"]) == (42, 1, 960)


def test_a_second_key_with_many_values_leaves_the_team():
    counts = settled(counted([pod("shop", app=f"a{n}") for n in range(100)], ["team", "app"]))

    assert (len(counts), counts["payments/(other)"]) == (21, 80)


def test_teams_are_bounded_and_idle_ones_make_room():
    teams = counted([pod(f"n{n}", team=f"t{n}") for n in range(1000)])
    assert (len(counts := settled(teams)), sum(counts.values())) == (201, 1000)

    teams.sweep(90_000)

    assert settled(counted([pod("shop")], teams=teams, now=90_000), 90_001) == {"payments": 1}


def test_without_an_allowlist_there_are_no_series():
    assert settled(counted([pod("shop")], keys=())) == {}
