"""How many pods serve, and how many exist, while each controller rolls a template out."""

import pytest

from exporter.model.changes import DeletePods, LiftQuotas, Wait
from exporter.simulation.run import simulate
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.quick.simulation.snapshots import nodes_of, release, scale, snapshot_of

NOWHERE = {"nodeSelector": {"disk": "none"}}
TOO_LARGE = {"containers": [c.container(requests={"cpu": "64"})]}


def agents(count, surge, unavailable, *others):
    """A DaemonSet whose last pod is about to get its node."""
    *on, waiting = (f"web-{n}" for n in range(count))
    strategy = {"maxSurge": surge, "maxUnavailable": unavailable}
    workload = c.daemon_set(on=on, waiting=[waiting], strategy=strategy, cpu="1")
    return snapshot_of("DaemonSet", o.nodes("web", count), workload, *others)


def replicas(count, surge, unavailable, *others):
    """A Deployment whose last pod is about to get its node."""
    workload = c.deployment([*(f"web-{n}" for n in range(count - 1)), None], cpu="1")
    workload[0]["spec"]["strategy"]["rollingUpdate"] = {"maxSurge": surge, "maxUnavailable": unavailable}
    return snapshot_of("Deployment", o.nodes("web", count), workload, *others)


def rolled(snapshot, kind, *first, **spec):
    return simulate(snapshot, [[*first, Wait()], [release(snapshot, kind, **spec)]])


def fewest_serving(outcome):
    """From the moment at which the waiting pod has started."""
    return min(outcome.serving[1:])


@pytest.mark.parametrize("count", [2, 5, 12, 25])
@pytest.mark.parametrize(("surge", "unavailable"), [(0, 1), (0, 2), (1, 0), (2, 0)])
@pytest.mark.parametrize(("kind", "build"), [("DaemonSet", agents), ("Deployment", replicas)])
def test_a_rollout_replaces_every_pod_within_its_bounds(kind, build, count, surge, unavailable):
    outcome = rolled(build(count, surge, unavailable), kind)

    pods = outcome.state.members.values()
    assert (outcome.missing, len(pods), outcome.doubts) == (0, count, [])
    assert all(b'"hostname":"next"' in pod.spec for pod in pods)
    assert fewest_serving(outcome) == count - unavailable


@pytest.mark.parametrize("count", [3, 9])
@pytest.mark.parametrize(("surge", "unavailable"), [(0, 1), (0, 2), (1, 0), (2, 0)])
@pytest.mark.parametrize(("kind", "build"), [("DaemonSet", agents), ("Deployment", replicas)])
def test_a_template_that_fits_nowhere_halts_the_rollout(kind, build, count, surge, unavailable):
    outcome = rolled(build(count, surge, unavailable), kind, **TOO_LARGE)

    assert (outcome.missing, outcome.serving[-1]) == (count, count - unavailable)
    assert nodes_of(outcome).count("") == surge + unavailable


@pytest.mark.parametrize("count", [3, 12])
@pytest.mark.parametrize(("kind", "build"), [("DaemonSet", agents), ("Deployment", replicas)])
def test_a_surge_halts_at_a_full_quota(kind, build, count):
    full = c.quota({"pods": str(count)}, {"pods": str(count)})

    outcome = rolled(build(count, 1, 0, full), kind)

    assert (outcome.missing, outcome.serving[-1], len(outcome.refusals)) == (count, count, 1)


@pytest.mark.parametrize(("kind", "build"), [("DaemonSet", agents), ("Deployment", replicas)])
def test_a_surge_of_one_needs_one_more_pod_of_a_quota(kind, build):
    outcome = rolled(build(3, 1, 0, c.quota({"pods": "3"}, {"pods": "3"})), kind, LiftQuotas())

    assert (outcome.missing, outcome.state.quotas.hard) == (0, {"budget": {"pods": 4000}})


def test_a_daemon_set_that_selects_no_node_removes_its_pods():
    outcome = rolled(agents(3, 0, 1), "DaemonSet", **NOWHERE)

    assert (outcome.missing, nodes_of(outcome)) == (0, [])


def test_a_daemon_set_keeps_the_pod_that_has_its_node_of_two():
    top, running, waiting = c.daemon_set(on=["web-0"], waiting=["web-1"])
    waiting["spec"]["affinity"] = running["spec"]["affinity"]
    snapshot = snapshot_of("DaemonSet", o.nodes("web", 1), top, running, c.created(c.EARLIER, waiting))

    assert list(simulate(snapshot, []).state.members) == ["stuck-web-0"]


def test_a_controller_that_is_applied_unchanged_replaces_no_pod():
    snapshot = agents(3, 0, 1)

    assert simulate(snapshot, [[scale(snapshot, "DaemonSet", 1)]]).interrupted == []


def test_a_paused_deployment_makes_no_replica_set():
    snapshot = snapshot_of("Deployment", o.nodes("web", 1), c.deployment(["web-0", None], paused=True))

    outcome = rolled(snapshot, "Deployment")

    assert (len(outcome.state.controllers), outcome.interrupted) == (2, [])


def test_recreate_starts_no_pod_until_every_old_one_has_gone():
    workload = c.deployment(["web-0", None])
    workload[0]["spec"]["strategy"] = {"type": "Recreate"}
    workload[2] = c.terminating(workload[2], grace_ends=c.EARLIER)

    outcome = rolled(snapshot_of("Deployment", o.nodes("web", 1), workload), "Deployment")

    assert (outcome.missing, list(outcome.state.members)) == (2, ["stuck-new-0"])


def test_scaling_down_removes_the_pod_without_a_node_first():
    snapshot = snapshot_of("Deployment", o.nodes("web", 2), c.deployment(["web-0", None, "web-1"], cpu="3"))

    outcome = simulate(snapshot, [[scale(snapshot, "Deployment", 2)]])

    assert (outcome.missing, outcome.interrupted, nodes_of(outcome)) == (0, [], ["web-0", "web-1"])


def test_a_job_makes_all_of_its_missing_pods_at_once():
    snapshot = snapshot_of("Job", o.nodes("web", 1), c.job([None], cpu="3"))

    assert nodes_of(simulate(snapshot, [[scale(snapshot, "Job", 3)]])) == ["", "", "web-0"]


@pytest.mark.parametrize(
    ("strategy", "replaced"),
    [
        ({"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}, [0, 1, 2]),
        ({"type": "RollingUpdate", "rollingUpdate": {"partition": 2}}, [2]),
        ({"type": "RollingUpdate"}, [0, 1, 2]),
        ({"type": "OnDelete"}, [0]),
    ],
)
def test_a_deleted_member_returns_from_the_revision_that_the_strategy_gives_it(strategy, replaced):
    workload = c.stateful_set(["web-0", "web-0", None], strategy=strategy)
    snapshot = snapshot_of("StatefulSet", o.nodes("web", 1), workload)

    outcome = simulate(snapshot, [[Wait()], [release(snapshot, "StatefulSet"), DeletePods(("stuck-0",))]])

    members = [outcome.state.members[f"stuck-{n}"] for n in range(3)]
    assert [n for n, member in enumerate(members) if b'"next"' in member.spec] == replaced
    assert (outcome.missing, outcome.doubts) == (0, [])


def test_without_a_rolling_update_block_a_low_member_returns_from_the_old_revision():
    workload = c.stateful_set(["web-0", "web-0", "web-0", None], strategy={"type": "RollingUpdate"})
    snapshot = snapshot_of("StatefulSet", o.nodes("web", 1), workload)
    broken = release(snapshot, "StatefulSet", **NOWHERE)

    outcome = simulate(snapshot, [[Wait()], [broken, DeletePods(("stuck-0",))]])

    assert nodes_of(outcome) == ["", "web-0", "web-0", "web-0"]
    assert outcome.state.members["stuck-0"].serves
