import pytest

from accuracy.faults import FAULTS, PINS
from accuracy.run import RULES, run, share_with_right_reason, wrong_causes


@pytest.mark.parametrize(("minor", "prints_taint_keys"), [("1.34", False), ("1.29", True)])
def test_injected_faults_get_their_true_reason(minor, prints_taint_keys):
    outcomes = run(minor)

    assert len(outcomes) >= 200
    assert {outcome.pin for outcome in outcomes} == set(PINS)
    assert {outcome.truth for outcome in outcomes} == {truth for truth, _ in FAULTS}
    assert any("{dedicated: someone}" in outcome.message for outcome in outcomes) == prints_taint_keys
    assert share_with_right_reason(outcomes, RULES["Exporter"]) >= 0.99, wrong_causes(outcomes)
    assert len(wrong_causes(outcomes)) <= 0.02 * len(outcomes), wrong_causes(outcomes)
