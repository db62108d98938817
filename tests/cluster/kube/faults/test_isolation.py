"""What cannot be read, or is slow to, costs only itself."""

import threading

import pytest

from lab import objects as o
from lab.account import Account
from lab.processes import assert_becomes, wait_for

QUICK = ("--watch-timeout=2s", "--overdue-after=0")
OVER_QUOTA = 'Error creating: pods "x" is forbidden: exceeded quota: q, requested: pods=1, used: pods=0'


def owned_by(job, name):
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": "u", "controller": True}
    return (pod := o.pod(name)) | {"metadata": pod["metadata"] | {"ownerReferences": [owner]}}


def refuse(kube, name, pods=1):
    kube.create(o.event(kube.create(o.job(name, pods)), "FailedCreate", OVER_QUOTA, source="job-controller"))


def overdue(exporter):
    return exporter.by("workload", metric="pending_pods_overdue")


def sight(exporter):
    missing = exporter.by("kind", "in_namespace", metric="pending_pods_exporter_missing")
    return exporter.fresh(), exporter.value("pending_pods_exporter_counting"), set(missing)


def lookups(proxy):
    return [(moment, path) for moment, path, query in proxy.requests if not query and path != "/apis"]


def test_odd_names_are_no_paths(kube, proxy, start_exporter):
    names = [".", "..", "x/y", "%2e", "a?watch=1", "a b"]
    kube.create(*(owned_by(name, f"p{number}") for number, name in enumerate(names)))
    kube.create(owned_by("x" * 1_100_000, "long"))
    about = {"kind": "ReplicaSet", "apiVersion": "apps/v1"}
    about["metadata"] = {"name": "a/b", "namespace": kube.namespace, "uid": "u"}
    for times in ({}, {"lastTimestamp": "2999-01-01T00:00:00Z"}):
        event = o.event(about, "FailedCreate", OVER_QUOTA, source="x")
        kube.create(event | times | {"metadata": {"generateName": "e"}})

    exporter = start_exporter(*QUICK, kubeconfig=proxy.kubeconfig).ready()

    wait_for(lambda: len(lookups(proxy)) == 2)
    assert_becomes(lambda: sight(exporter), (1, 1, set()))
    assert overdue(exporter) == dict.fromkeys([*names, "long"], 1)
    assert exporter.by("workload", reason="unknown") == {"long": 1}
    assert exporter.by("resource", metric="pending_pods_exporter_unreadable_objects_total")["pods"] == 1
    assert {path.partition("/jobs/")[2] for _, path in lookups(proxy)} == {"a?watch=1", "a b"}


def test_counts_never_wait_for_a_lookup(kube, proxy, start_exporter):
    answered, other = threading.Event(), kube.within(f"{kube.namespace}-other")
    proxy.before_forwarding = lambda request: request.path.endswith("/jobs/hangs") and answered.wait(60)
    kube.create(owned_by("hangs", "a"), o.pod("plain"))

    exporter = start_exporter(*QUICK, kubeconfig=proxy.kubeconfig).ready()
    assert overdue(exporter) == {"hangs": 1, "plain": 1}

    kube.create(o.pod("later"))
    refuse(other, "refused", 3)
    assert_becomes(lambda: overdue(exporter), {"hangs": 1, "plain": 1, "later": 1, "refused": 3})
    answered.set()


def test_it_is_not_fresh_while_refused_pods_are_left_out(kube, proxy, start_exporter):
    answered = threading.Event()
    proxy.before_forwarding = lambda request: request.path.endswith("/jobs/hangs") and answered.wait(60)
    refuse(kube, "hangs", 3)
    kube.create(o.pod("plain"))

    exporter = start_exporter(*QUICK, kubeconfig=proxy.kubeconfig).ready()
    assert (sight(exporter), overdue(exporter)) == ((0, 1, {f"jobs/{kube.namespace}"}), {"plain": 1})

    answered.set()
    assert_becomes(lambda: (sight(exporter), overdue(exporter)), ((1, 1, set()), {"plain": 1, "hangs": 3}))


def test_lookups_keep_to_one_budget_and_one_scan(kube, proxy, start_exporter):
    for number in range(100):
        refuse(kube, f"job-{number}")
    claims = [{"name": f"c{number}", "resourceClaimName": f"c{number}"} for number in range(60)]
    kube.create(o.pod("claims", resourceClaims=claims))

    exporter = start_exporter(kubeconfig=proxy.kubeconfig).ready()
    assert_becomes(lambda: (exporter.fresh(), exporter.reasons().get("quota")), (1, 100))

    moments = [moment for moment, _ in lookups(proxy)]
    assert len(moments) <= 20 * (moments[-1] - proxy.requests[0][0] + 1) + 1
    assert sum("SuccessfulCreate" in query.get("fieldSelector", "") for *_, query in proxy.requests) == 1

    kube.delete("Job")
    assert_becomes(lambda: exporter.reasons().get("quota"), None)


@pytest.mark.parametrize("kind", ["events", "persistentvolumeclaims", "persistentvolumes", "storageclasses"])
def test_a_kind_that_is_forbidden_from_the_start(kube, account, start_exporter, kind):
    kube.create(o.pod("first", claim="data"))
    exporter = start_exporter(*QUICK, kubeconfig=account.may_read(without=[kind]).kubeconfig()).ready()

    kube.create(o.pod("second"))
    assert_becomes(lambda: (sight(exporter), overdue(exporter)), ((0, 1, {kind}), {"first": 1, "second": 1}))
    assert ("pvc" in exporter.reasons()) == (kind != "persistentvolumeclaims")


def test_one_namespace_of_several_is_forbidden(plane, kube, account, start_exporter):
    other = kube.within(f"{kube.namespace}-other")
    in_other = Account(plane, other).may_read(kind="Role")
    subject = {"kind": "ServiceAccount", "name": account.name, "namespace": kube.namespace}
    other.patch("RoleBinding", in_other.name, {"subjects": [subject]})
    other.create(o.pod("theirs"))
    flags = "--namespaced", f"--namespaces={kube.namespace},{other.namespace},deleted"

    exporter = start_exporter(*QUICK, *flags, kubeconfig=account.may_read(kind="Role").kubeconfig()).ready()
    assert (sight(exporter), overdue(exporter)) == ((0, 1, {"pods/deleted"}), {"theirs": 1})

    other.delete("RoleBinding", in_other.name)
    assert_becomes(lambda: sight(exporter), (0, 1, {"pods/deleted", f"pods/{other.namespace}"}))
    kube.create(o.pod("ours"))
    assert_becomes(lambda: overdue(exporter), {"theirs": 1, "ours": 1})


def test_many_namespaces_share_their_watches(kube, proxy, start_exporter):
    kube.create(o.pod("chosen"))
    kube.within("not-chosen").create(o.pod("left-out"))
    names = ",".join([kube.namespace, *(f"team-{number}" for number in range(240))])

    exporter = start_exporter(f"--namespaces={names}", kubeconfig=proxy.kubeconfig).ready()

    assert exporter.by("workload") == {"chosen": 1}
    assert sum("watch" in query for *_, query in proxy.requests) == 10


@pytest.mark.parametrize("flags", [["--namespaced"], []])
def test_too_many_namespaces_to_watch_one_by_one(account, start_exporter, flags):
    names = ",".join(f"team-{number}" for number in range(101))

    exporter = start_exporter(f"--namespaces={names}", *flags, kubeconfig=account.kubeconfig())

    assert exporter.popen.wait(timeout=60) != 0
    assert "100 namespaces" in exporter.log.read_text()


def test_large_pods_are_read_in_small_pages(kube, proxy, start_exporter):
    large = o.container() | {"env": [{"name": "BLOB", "value": "x" * (1 << 20)}]}
    kube.create_many([o.pod(f"p{number}", containers=[large]) for number in range(20)])

    exporter = start_exporter(kubeconfig=proxy.kubeconfig).ready()

    assert (exporter.fresh(), exporter.reasons()) == (1, {"scheduler": 20})
    assert max(int(query["limit"]) for *_, query in proxy.requests if "continue" in query) <= 8
