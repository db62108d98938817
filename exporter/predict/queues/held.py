"""The verdict on a workload that a queue does not let in."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exporter.diagnosis.queues.system import QueueEvidence
from exporter.fixes.proposal import ProposedFix
from exporter.fixes.steps import FieldEdit, FixStep
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.labels import Conventions
from exporter.model.manifests import Manifest, Path, field
from exporter.output.fixes import as_editing_fixes
from exporter.output.verdicts import WorkloadVerdict
from exporter.predict.applied import key_of
from exporter.predict.blockers import NOT_TRIED, Described
from exporter.rules.framework.details import NO_DETAILS
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pending_pod import PendingPod

_NO_NODES = NodeIndex((), Conventions())


class Submission(NamedTuple):
    manifest: Manifest
    queue: str
    path: Path
    """Where the manifest names the queue, or would. Empty if another object does."""
    pods: int


def verdict_on(
    job: Submission,
    blockers: Sequence[Blocker],
    cluster: Cluster,
    notes: Sequence[str] = (),
    index: NodeIndex = _NO_NODES,
) -> WorkloadVerdict:
    """`notes` say why it may not be stuck. `index` knows which label values are to be hidden."""
    namespace, kind, name = key = key_of(job.manifest)
    pending = PendingPod(None, key, Diagnosis(tuple(blockers)), "", job.pods, cluster, index, NO_DETAILS)
    described = [Described(each, each.describe(pending)) for each in blockers]
    return WorkloadVerdict(
        namespace=namespace,
        workload_type=kind,
        workload=name,
        verdict="unknown" if notes or blockers[0].cause is causes.QUEUED else "stuck",
        pods=job.pods,
        unplaced=job.pods,
        blockers=[each.as_json() for each in described],
        fixes=as_editing_fixes([*_moving(job, blockers[0], pending), described[0].as_fix()]),
        notes=list(dict.fromkeys(notes)),
    )


def _moving(job: Submission, blocker: Blocker, pending: PendingPod) -> Iterator[ProposedFix]:
    assert isinstance(blocker.evidence, QueueEvidence)
    if job.path and (queue := blocker.evidence.other_queue(blocker, pending)):
        edit = FieldEdit(job.manifest.file, job.manifest.line_of(job.path), field(job.path), queue)
        summary = f"Use the queue {queue}."
        text = f'{summary} At {edit.file}:{edit.line} set {edit.field} to "{queue}".'
        yield ProposedFix(
            summary,
            "It then counts against that queue.",
            [FixStep(blocker.cause, text, edits=(edit,))],
            [NOT_TRIED],
        )
