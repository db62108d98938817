import pytest

from accuracy import fixes, model, several
from accuracy.faults import FAULTS
from accuracy.harm import report, suite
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


def test_every_fix_binds_the_pods_when_it_is_followed_to_the_letter():
    outcomes = fixes.run(seed=1, workloads=12)

    assert [str(outcome) for outcome in outcomes if not outcome.is_right] == []
    assert any(len(outcome.attempts) > 1 for outcome in outcomes)
    assert fixes.share_of_commands(outcomes) >= 0.5


def test_no_fix_does_harm_that_it_does_not_state_and_those_that_are_checked_work():
    outcomes = suite.run(seed=1, numbers=range(6), planes=1)

    assert [failure for outcome in outcomes for failure in report.failures(outcome)] == []
    assert {outcome.kind for outcome in outcomes} >= {"Deployment", "StatefulSet", "CronJob"}
    assert report.scores(outcomes).first_checked.ratio >= 0.5


def test_a_pod_binds_where_the_model_says_that_it_fits_and_nowhere_else():
    probes = model.run(seed=1, pods=150)

    assert [probe for probe in probes if not probe.agrees] == []
    assert model.by_word(probes).keys() >= {
        *("It fits", "insufficient", "host_port", "volume_limit"),
        *("pod_affinity", "pod_anti_affinity", "topology_spread"),
    }
