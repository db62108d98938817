"""`check` with Kueue's and Volcano's kinds on the real API server. Neither program runs."""

import pytest

from exporter.kube.api import Api, ApiError
from lab import kueue as k
from lab import objects as o

pytestmark = pytest.mark.usefixtures("two_nodes")

QUEUE = k.cluster_queue("team", k.group(default={"cpu": 6}))


def test_without_kueue_nothing_starts_a_suspended_job(user):
    running = k.job("running", "main")
    del running["spec"]["suspend"]

    result = user.check(k.job("suspended", "main"), running)

    assert result.verdicts == {"suspended": "stuck", "running": "fits"}
    assert "no Kueue" in result.blockers("suspended")


def test_queues_are_read_in_the_served_version_or_else_the_verdict_is_unknown(user, kube, custom, account):
    local = k.local_queue("main", "team", namespace=kube.namespace, version=k.V1)
    jobs = k.job("first", "main", cpu="4"), k.job("second", "main", cpu="4"), k.job("misspelt", "mian")
    custom.define(local)
    assert user.check(jobs[0]).causes("first") == ["queue_missing"]
    custom.create(k.flavor(version=k.V1), QUEUE | {"apiVersion": k.V1}, local)

    assert user.check(*jobs).verdicts == {"first": "fits", "second": "unknown", "misspelt": "stuck"}

    kubeconfig = account.may_read(without=["localqueues"]).kubeconfig()
    unread = user.check(*jobs, o.job("plain"), kubeconfig=kubeconfig)
    assert set(unread.verdicts.values()) == {"unknown"}
    assert "localqueues" in unread.notes


def test_kueues_webhook_neither_holds_nor_refuses_the_dry_run(user, kube, custom, monkeypatch):
    custom.create(k.flavor(), QUEUE, k.local_queue("default", "team", namespace=kube.namespace))
    dry_run = Api.dry_run

    async def through_the_webhook(api, path, pod):
        if "ownerReferences" in pod["metadata"]:
            raise ApiError(403, 'admission webhook "mpod.kb.io" denied the request: workload owner not found')
        gated = pod | {"spec": pod["spec"] | {"schedulingGates": [{"name": k.GATE}]}}
        return await dry_run(api, path, gated)

    monkeypatch.setattr(Api, "dry_run", through_the_webhook)

    result = user.check(
        o.deployment("web", 2, cpu="1"), o.deployment("large", 7, cpu="1"), o.job("train", cpu="1")
    )

    assert result.verdicts == {"web": "fits", "large": "stuck", "train": "fits"}
    assert result.causes("large") == ["queue_too_small"]


def test_a_live_volcano_job_is_not_stuck_in_a_queue_that_has_closed_since(user, kube, custom):
    def job(name):
        metadata = {"name": name, "namespace": kube.namespace}
        return {
            "apiVersion": "batch.volcano.sh/v1alpha1",
            "kind": "Job",
            "metadata": metadata,
            "spec": {"queue": "old"},
        }

    queue = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": "old"}}
    custom.create(queue | {"status": {"state": "Closed"}}, job("live"))

    assert user.check(job("live"), job("new")).verdicts == {"live": "unknown", "new": "stuck"}
