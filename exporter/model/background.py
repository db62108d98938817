"""The objects that are read only to say what lies behind one workload's blockers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exporter.model.controllers import Controller, Member
from exporter.model.events import Event
from exporter.model.storage import Attachment


class Background(NamedTuple):
    """No fix is checked against these. A field is `None` if it was not needed, or could not be read."""

    claim_events: Sequence[Event] | None = None
    """About the claims of the workload's namespace, oldest first."""
    claims_elsewhere: Mapping[str, Sequence[str]] = {}
    """For each claim that is missing, the namespaces that have one of its name."""
    accounts_elsewhere: Mapping[str, Sequence[str]] = {}
    """The same for a ServiceAccount."""
    csi_drivers: Mapping[str, Mapping[str, int | None]] | None = None
    """The drivers that are registered on each node, each with its limit of volumes."""
    daemon_sets: Sequence[Controller] | None = None
    namespace_pods: Sequence[Member] | None = None
    """Finished ones included, which may count against a quota or have failed to create a Secret."""
    cron_jobs: Mapping[tuple[str, str], Controller] = {}
    """By the namespace and name of each of their Jobs that has a pod in the way."""
    attachments: Sequence[Attachment] = ()
    """Those of the volumes of its pods that do not start."""
    unread_attachments: str = ""
    """A note, if they were needed and could not be read."""
