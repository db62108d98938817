"""The queue metrics of what the real Kueue wrote."""

from exporter.server.metrics import pod_families
from exporter.settings import ServeSettings
from tests.quick.diagnosis.test_kueue_recorded import recorded
from tests.situations.counted import results_of
from tests.situations.queued import values


def test_each_queue_has_its_kind_its_pods_and_their_requests():
    found = list(pod_families(results_of(recorded("v1beta2")), ServeSettings()))

    kinds = values(found, "pending_pods_blocked_queue_info", "namespace", "detail", "queue_kind")
    assert {each for each in kinds if "LocalQueue" in each} == {
        "typo/mian/LocalQueue",
        "lq-held/main/LocalQueue",
    }
    assert {"no-cq/gone/ClusterQueue", "held/held/ClusterQueue", "large/large/ClusterQueue"} <= kinds.keys()
    queue = "namespace", "queue_system", "queue", "cluster_queue"
    assert values(found, "pending_pods_queued", *queue)["full/kueue/main/full"] == 2
    assert values(found, "pending_pods_queued_requests", "namespace", "resource")["full/cpu"] == 2
