"""Workloads that never get as far as a pod: the API server would refuse them, whatever the nodes."""

from exporter.model import causes
from exporter.model.causes import Cause
from exporter.model.spelling import meant_by
from exporter.output.fixes import as_editing_fixes
from exporter.output.model import Blocker
from exporter.output.verdicts import WorkloadVerdict
from exporter.predict.applied import Applied
from exporter.predict.blockers import untried_fix
from exporter.simulation.workloads import Snapshots

_LONGEST_STATEFUL_SET = 52


def of(workload: Applied, cluster: Snapshots) -> WorkloadVerdict | None:
    manifest, namespace = workload.manifest, workload.manifest.namespace
    if namespace not in cluster.policies:
        meant = meant_by(namespace, tuple(cluster.infos.related.namespaces))
        text = f"The namespace {namespace} does not exist." + (f" Did you mean {meant}?" if meant else "")
        step = f"Correct the namespace of {manifest.place()}, or add that Namespace to the manifests."
        return stuck(workload, causes.REFUSED, text, step)
    if cluster.policies[namespace].namespace.deleting:
        text, step = (
            f"The namespace {namespace} is being deleted.",
            "Wait until it has gone, and create it again.",
        )
        return stuck(workload, causes.REFUSED, text, step)
    if (
        manifest.kind == "StatefulSet"
        and len(manifest.name) > _LONGEST_STATEFUL_SET
        and workload.controller.replicas
    ):
        text = "Its name is too long for its pods' label controller-revision-hash, so they would be refused."
        step = f"At {manifest.place(['metadata', 'name'])} shorten it to {_LONGEST_STATEFUL_SET} characters."
        return stuck(workload, causes.INVALID, text, step)
    if name := workload.immutable:
        text = f"The API server would refuse the change: {name} of a live {manifest.kind} cannot be changed."
        step = f"At {manifest.place(name.split('.'))} keep {name} as it is, or use a new name."
        return stuck(workload, causes.INVALID, text, step)
    return None


def stuck(workload: Applied, cause: Cause, text: str, step: str, detail: str = "") -> WorkloadVerdict:
    (namespace, kind, name), pods = workload.key, workload.controller.replicas
    return WorkloadVerdict(
        namespace=namespace,
        workload_type=kind,
        workload=name,
        verdict="stuck",
        pods=pods,
        unplaced=pods,
        blockers=[Blocker(reason=cause.reason, cause=cause.name, detail=detail, text=text)],
        fixes=as_editing_fixes([untried_fix(cause, step, summary=step)]),
    )
