"""Names a pod's workload. A pipeline's runs each have an owner of their own, and only a label in common."""

import re
from collections.abc import Sequence

from exporter.model.cluster import Cluster
from exporter.model.pods import Pod
from exporter.model.queues import QueuedJob
from exporter.model.references import Workload
from exporter.model.selectors import LabelPairs

_ARGO_RUN = "workflows.argoproj.io/workflow"
PIPELINE_LABELS = (
    *("workflows.argoproj.io/cron-workflow", "workflows.argoproj.io/workflow-template", _ARGO_RUN),
    *("tekton.dev/pipeline", "tekton.dev/task"),
    *("sparkoperator.k8s.io/scheduled-app-name", "sparkoperator.k8s.io/app-name", "spark-app-name"),
    "dag_id",  # Airflow
    *("actions.github.com/scale-set-name", "runner-deployment-name"),
)
# What generateName appends, or a CronWorkflow's time. Argo gives its pods only the run's name by default.
_RUN_SUFFIX = re.compile(r"(?<=.)-(?:[bcdfghjklmnpqrstvwxz2456789]{5}|\d{10})$")
_RUN_OF_A_CRONJOB = re.compile(r"(.+)-([0-9]{8})")
_DAY = 86400
_NAMED_BY_PEOPLE = {"deployment", "statefulset", "daemonset", "cronjob"}


def workload_of(pod: Pod | QueuedJob, cluster: Cluster, keys: Sequence[str]) -> Workload:
    owned = cluster.workloads.get(pod.owner) if pod.owner else None
    return named(owned or _until_its_owner_is_read(pod), pod.labels, keys)


def _until_its_owner_is_read(pod: Pod | QueuedJob) -> Workload:
    """A CronJob's Job is named after it and the minute that it was due."""
    run = _RUN_OF_A_CRONJOB.fullmatch(pod.workload.name) if pod.workload.type == "job" else None
    is_due = run and -60 <= pod.created - 60 * int(run[2]) <= _DAY
    return Workload("cronjob", run[1]) if run and is_due else pod.workload


def named(workload: Workload, labels: LabelPairs, keys: Sequence[str]) -> Workload:
    if not labels or workload.type in _NAMED_BY_PEOPLE:
        return workload
    values = dict(labels)
    for key in keys:
        if name := values.get(key):
            return workload._replace(name=_RUN_SUFFIX.sub("", name) if key == _ARGO_RUN else name)
    return workload
