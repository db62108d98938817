"""Volcano as a queueing system."""

from exporter.diagnosis.queues.gangs import GangSystem
from exporter.diagnosis.queues.volcano import admission
from exporter.diagnosis.queues.volcano.members import of_member
from exporter.diagnosis.queues.volcano.placement import gang_of
from exporter.model.volcano import PodGroup

VOLCANO = GangSystem(
    name="volcano",
    job_kind=PodGroup,
    held=admission.held,
    depends_on=admission.depends_on,
    changes=admission.changes,
    gang=gang_of,
    of_member=of_member,
)
