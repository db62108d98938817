"""What is folded to keep the series within their limit."""

import random
from collections import Counter

import pytest

from exporter.diagnosis.case import Case, Labels
from exporter.diagnosis.messages.evidence import Reported
from exporter.model import causes
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker
from exporter.server.series import workload_series
from lab import objects as o
from tests.situations.counted import results_of, results_of_cases
from tests.situations.written import pending

FULL = "0/1 nodes are available: 1 Insufficient cpu."
LOUD, QUIET = (
    [causes.INSUFFICIENT, causes.TOO_LARGE],
    [causes.QUEUE, causes.SCHEDULING_GATE, causes.IMAGE_PULL],
)


def case(namespace, workload, cause=causes.INSUFFICIENT, since=0, priority_class="", pods=1):
    labels = Labels(namespace, "job", workload, priority_class, cause.reason, cause.name, "", "", "none")
    return Case(labels, Diagnosis((Blocker(cause, Reported()),)), since, pods=pods)


def names(cases, limit):
    series, _ = workload_series(results_of_cases(cases), limit)
    return {f"{labels.namespace}/{labels.workload}": each.pods for labels, each in series.items()}


def test_folded_series_keep_only_the_advice_that_they_share():
    def advice(*pods, limit):
        series, _ = workload_series(results_of([o.node("n"), *pods]), limit)
        return {labels.workload: (each.pods, "/".join(each.advice[:2])) for labels, each in series.items()}

    free, pinned = pending("free", verdict=FULL), pending("pinned", verdict=FULL, affinity=o.pinned_to("n"))

    assert advice(free, pinned, limit=2) == {"free": (1, "yes/platform"), "pinned": (1, "no/platform")}
    assert advice(free, pinned, limit=1) == {"(other)": (2, "maybe/platform")}
    assert advice(free, pending("also", verdict=FULL), limit=1) == {"(other)": (2, "yes/platform")}


@pytest.mark.parametrize("quiet", QUIET, ids=lambda cause: cause.name)
def test_series_that_never_alert_are_folded_first(quiet):
    cases = [case("shop", "old", quiet), case("shop", "older", quiet), case("shop", "new", since=900)]

    assert names(cases, 2) == {"shop/new": 1, "shop/(other)": 2}


def test_a_crowded_namespace_pushes_out_only_its_own():
    cases = [case("crowd", f"w{n}") for n in range(50)] + [case("shop", "web", since=900)]

    assert names(cases, 3) == {"crowd/w0": 1, "shop/web": 1, "crowd/(other)": 49}


def test_more_namespaces_than_series():
    cases = [case(f"n{n // 2:04}", f"w{n}") for n in range(10_000)]

    kept = names(cases, 2000)

    assert (len(kept), kept["(other)/(other)"]) == (2000, 8001)


@pytest.mark.parametrize("seed", range(30))
def test_the_limit_holds_and_no_pod_is_lost(seed):
    dice = random.Random(seed)
    namespaces, classes = dice.choice([1, 5, 100]), dice.choice([1, 3, 100])
    cases = [
        case(f"n{dice.randrange(namespaces)}", f"w{n}", cause, n, f"c{dice.randrange(classes)}", 1 + n % 3)
        for n, cause in enumerate(dice.choices(LOUD + QUIET, k=dice.randrange(200)))
    ]
    limit = dice.choice([0, 5, 20, 100, 200])

    series, folded = workload_series(results_of_cases(cases, now=1000), limit)

    def by_cause(rows):
        return Counter(labels.cause for labels, pods in rows for _ in range(pods))

    expected = by_cause((each.labels, each.pods) for each in cases)
    assert len(series) <= max(limit, len(expected))
    assert by_cause((labels, each.pods) for labels, each in series.items()) == expected
    assert by_cause((labels, each.overdue) for labels, each in series.items()) == expected
    assert folded == len(cases) - sum(labels.workload != "(other)" for labels in series)
    assert not folded or len(cases) > limit
