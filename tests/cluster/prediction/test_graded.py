"""A round of `make accuracy-check`, and one of `make accuracy-what-if`."""

import pytest

from accuracy.predictions import report, suite
from accuracy.predictions.cluster import Size
from accuracy.predictions.outcome import FITS, NO_ANSWER, STUCK


@pytest.mark.parametrize(("command", "numbers"), [("check", [5]), ("what-if", [2])])
def test_predictions_come_true(command, numbers):
    rounds = suite.run(command, seed=1, workloads=0, planes=1, tell=lambda _: None, size=Size(), only=numbers)

    outcomes = report.outcomes_in(rounds)
    details = "\n".join(line for each in rounds for line in report.details(each))
    assert not any(each.is_false_fits or each.predicted == NO_ANSWER for each in outcomes), details
    # The scheduler breaks ties at random, so the clusters differ a little from run to run.
    assert sum(each.is_false_stuck for each in outcomes) <= 2, details
    assert {FITS, STUCK} <= {each.real for each in outcomes if each.agrees}, details
