import pytest

from accuracy import several
from accuracy.faults import FAULTS
from accuracy.single import RULES, run, share_with_right_reason, wrong_causes
from accuracy.trial import PINS


@pytest.mark.parametrize(("minor", "prints_taint_keys"), [("1.34", False), ("1.29", True)])
def test_injected_faults_get_their_true_reason(minor, prints_taint_keys):
    outcomes = run(minor)

    assert len(outcomes) >= 200
    assert {outcome.pin for outcome in outcomes} == set(PINS)
    assert {outcome.truth for outcome in outcomes} == {fault.truth for fault in FAULTS}
    assert any("{dedicated: someone}" in outcome.message for outcome in outcomes) == prints_taint_keys
    assert share_with_right_reason(outcomes, RULES["Exporter"]) >= 0.99, wrong_causes(outcomes)
    assert len(wrong_causes(outcomes)) <= 0.02 * len(outcomes), wrong_causes(outcomes)


def test_several_faults_are_all_named_and_the_advice_on_nodes_holds():
    outcomes = several.run(seed=1, workloads=50)

    assert {len(outcome.faults) for outcome in outcomes} == {1, 2, 3}
    assert {"hostname", "local volume", "DaemonSet"} <= {outcome.pin for outcome in outcomes}
    assert {outcome.nodes_helped for outcome in outcomes} == {True, False}
    assert several.misses(outcomes) == []
    assert several.scores(outcomes).maybe <= 0.15
