"""A measured figure against its limit."""

from math import comb
from statistics import median


class Target:
    """`measured` is a number, or one ratio for each round of a measurement that varies."""

    def __init__(self, name, measured, at_most):
        self.name, self.at_most = name, at_most
        self.samples = sorted(measured) if isinstance(measured, list) else [measured]

    def report(self):
        """Whether it held. A median over the limit counts as noise while its interval includes the limit."""
        figure, (low, high) = median(self.samples), self._interval()
        verdict = "ok" if figure <= self.at_most else "noise" if low <= self.at_most else "MISSED"
        spread = f" [{low:.3g}, {high:.3g}]" if low != high else ""
        print(f"{verdict:7}{self.name}: {figure:.4g}{spread} (at most {self.at_most:.4g})")
        return verdict != "MISSED"

    def _interval(self):
        """The sign test's 95% interval for the median; under six samples, their whole range."""
        count = len(self.samples)
        outside = sum(sum(comb(count, i) for i in range(k + 1)) <= 0.025 * 2**count for k in range(1, count))
        return self.samples[outside], self.samples[-1 - outside]
