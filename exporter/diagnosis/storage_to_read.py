"""When the storage drivers' optional kinds bear on a workload, and so are read, or missed in a note."""

from collections.abc import Iterator, Mapping, Sequence

from exporter.diagnosis.case import Case
from exporter.diagnosis.startup_attachments import is_about_attaching
from exporter.diagnosis.startup_evidence import Preparing, SetupTrouble
from exporter.model import causes
from exporter.model.background import Background
from exporter.model.cluster import Cluster, claims_of

_WITHOUT_A_VOLUME = {causes.NO_VOLUME_AVAILABLE, causes.PROVISIONING}


def awaited_volumes(cases: Sequence[Case], cluster: Cluster) -> set[str]:
    """The volumes of the pods that may be waiting for a disk to be attached."""
    pods = (case.pod for case in cases if case.pod and (_cannot_attach(case) or _is_silent(case)))
    return {claim.volume for pod in pods for claim in claims_of(pod, cluster).values() if claim} - {""}


def notes_on_storage(
    cases: Sequence[Case], background: Background, unread: Mapping[str, str]
) -> Iterator[str]:
    if background.unread_attachments and any(map(_cannot_attach, cases)):
        yield background.unread_attachments
    lacks_a_volume = any(
        each.cause in _WITHOUT_A_VOLUME for case in cases for each in case.diagnosis.blockers
    )
    if lacks_a_volume and (note := unread.get("csistoragecapacities")):
        yield note


def _cannot_attach(case: Case) -> bool:
    return any(
        each.cause is causes.VOLUME_MOUNT
        and isinstance(each.evidence, SetupTrouble)
        and is_about_attaching(each.evidence.messages)
        for each in case.diagnosis.blockers
    )


def _is_silent(case: Case) -> bool:
    """Newer kubelets report nothing while they wait for a disk."""
    preparing = (each.evidence for each in case.diagnosis.blockers if isinstance(each.evidence, Preparing))
    return bool(case.pod and not case.pod.sandbox_ready) and any(not each.pulling for each in preparing)
