"""Jobs that a queue holds, as the diagnosis would give them."""

from exporter.diagnosis.case import Case, Labels
from exporter.diagnosis.queues.system import InQueue, QueueEvidence
from exporter.model import causes
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker
from exporter.server.metrics import pod_families
from exporter.settings import ServeSettings
from tests.situations.counted import results_of_cases

GPU = "nvidia.com/gpu"


class _Held(QueueEvidence, frozen=True):
    is_local: bool

    @property
    def is_of_local_queue(self):
        return self.is_local


def job(name, namespace="ml", queue="main", cluster_queue="gpus", cause=causes.QUEUED, **others):
    """`others` may have `system`, `requests` (in thousandths), `local`, and any field of a case."""
    detail = cluster_queue or queue
    labels = Labels(namespace, "job", name, "", cause.reason, cause.name, detail, "", "none")
    requests = tuple(others.pop("requests", {"cpu": 500, "memory": 1000 << 30, GPU: 2000}).items())
    in_queue = InQueue(others.pop("system", "kueue"), queue, cluster_queue, requests)
    blocker = Blocker(cause, _Held(others.pop("local", not cluster_queue)), detail)
    return Case(labels, Diagnosis((blocker,)), in_queue=in_queue, **others)


def families(cases, now=1000, cluster=None, **flags):
    results = results_of_cases(cases, now, cluster)._replace(overdue_after=900)
    return list(pod_families(results, ServeSettings(**flags)))


def values(found, metric, *labels):
    """The metric's sums, keyed by those labels' values joined with slashes."""
    sums = {}
    for sample in next(family for family in found if family.name == metric).samples:
        key = "/".join(sample.labels[label] for label in labels)
        sums[key] = sums.get(key, 0) + sample.value
    return sums
