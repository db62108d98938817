"""The histogram of finished waits by the labels of --labels-allowlist, whose values tenants choose."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import get_args

from prometheus_client.core import HistogramMetricFamily, Metric

from exporter.model.cluster import Cluster
from exporter.model.pods import Pod
from exporter.model.selectors import LabelPairs
from exporter.server.folding import OTHER
from exporter.server.history.waits import BUCKETS, Outcome
from exporter.server.series import owner_values
from exporter.settings import metric_label

MOST_TEAMS, MOST_OF_A_NAMESPACE = 100, 20
"""With all their values. As many again keep only the first key's."""
_IDLE_FOR = 86400
_SCRAPES_WITHIN = 300
"""Prometheus itself forgets a series that it has not scraped for this long."""
_MOST_SCRAPERS = 20
_BOUNDS = [*(str(float(bound)) for bound in BUCKETS), "+Inf"]


@dataclass(slots=True)
class _Histogram:
    counts: list[int] = field(default_factory=lambda: [0] * len(_BOUNDS))
    seconds: float = 0


@dataclass(slots=True)
class _Team:
    opened: float
    used: float
    charged_to: tuple[Hashable, ...]
    outcomes: dict[Outcome, _Histogram]


class TeamWaits:
    """increase() misses what a series holds when it is first scraped. So a new team is served as zeros until
    each Prometheus has scraped it once."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys
        self._ended: list[tuple[str, LabelPairs, Outcome, float]] = []
        self._teams: dict[tuple[str, ...], _Team] = {}
        self._charged = Counter[Hashable]()
        self._at_zero: set[tuple[str, ...]] = set()
        self._scrapers: dict[Hashable, float] = {}
        """When each one's last finished scrape began."""
        self._last_request = 0.0
        self.changes = 0

    def note(self, pod: Pod, outcome: Outcome, seconds: float) -> None:
        if self._keys:
            self._ended.append((pod.namespace, pod.labels, outcome, seconds))

    def count(self, cluster: Cluster, now: float) -> None:
        """Counts the noted waits. A `cluster` read after them has a new namespace's labels."""
        ended, self._ended = self._ended, []
        for namespace, labels, outcome, seconds in ended:
            team = self._team(namespace, owner_values(cluster, self._keys, namespace, labels), now)
            team.used, histogram = now, team.outcomes[outcome]
            histogram.counts[bisect_left(BUCKETS, seconds)] += 1
            histogram.seconds += seconds
        self.changes += len(ended)

    def sweep(self, now: float) -> None:
        for values in [values for values, team in self._teams.items() if now - team.used > _IDLE_FOR]:
            self._charged -= Counter(self._teams.pop(values).charged_to)
            self._at_zero.discard(values)
            self.changes += 1

    def before_scrape(self, now: float) -> None:
        self._scrapers = {who: at for who, at in self._scrapers.items() if now - at < _SCRAPES_WITHIN}
        seen_until = min(self._scrapers.values(), default=self._last_request)
        if seen := {values for values in self._at_zero if self._teams[values].opened < seen_until}:
            self._at_zero -= seen
            self.changes += 1

    def after_scrape(self, scraper: Hashable | None, began: float) -> None:
        """`scraper` is `None` for a client that is no Prometheus, and so is not waited for."""
        self._last_request = began
        if scraper in self._scrapers or (scraper and len(self._scrapers) < _MOST_SCRAPERS):
            self._scrapers[scraper] = began

    def collect(self) -> Iterator[Metric]:
        """Runs in a thread, so it copies what may change meanwhile."""
        family = HistogramMetricFamily(
            "pending_pods_team_wait_seconds",
            "How long pods waited until they were scheduled or deleted, by the labels of --labels-allowlist.",
            labels=[*map(metric_label, self._keys), "outcome"],
        )
        for values, team in self._teams.copy().items():
            for outcome, counted in team.outcomes.items():
                shown = _Histogram() if values in self._at_zero else counted
                buckets = list(zip(_BOUNDS, accumulate(shown.counts.copy()), strict=True))
                family.add_metric([*values, outcome], buckets, shown.seconds)
        yield family

    def _team(self, namespace: str, values: tuple[str, ...], now: float) -> _Team:
        others = (OTHER,) * len(values)
        for tier, each in enumerate([values, (values[0], *others[1:])]):
            if each in self._teams:
                return self._teams[each]
            if self._charged[tier] < MOST_TEAMS and self._charged[tier, namespace] < MOST_OF_A_NAMESPACE:
                return self._open(each, (tier, (tier, namespace)), now)
        return self._teams.get(others) or self._open(others, (), now)

    def _open(self, values: tuple[str, ...], charged_to: tuple[Hashable, ...], now: float) -> _Team:
        self._charged.update(charged_to)
        self._at_zero.add(values)
        self._teams[values] = _Team(now, now, charged_to, {each: _Histogram() for each in get_args(Outcome)})
        return self._teams[values]
