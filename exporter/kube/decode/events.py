"""Events, through core/v1. The scheduler and the controllers fill in different fields."""

from pydantic import AliasPath, Field

from exporter.kube.decode.common import Moment, Object
from exporter.kube.decode.limits import check_names, check_text
from exporter.kube.decode.moments import check_moment
from exporter.kube.decode.redaction import redact
from exporter.model.api import ApiModel
from exporter.model.events import Event
from exporter.model.references import Reference


class _Subject(ApiModel):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""


class EventObject(Object):
    involved_object: _Subject
    reason: str = ""
    message: str = ""
    reporting_component: str = ""
    source: str = Field("", validation_alias=AliasPath("source", "component"))
    first_timestamp: Moment = 0
    last_timestamp: Moment = 0
    event_time: Moment = 0
    last_observed: Moment = Field(0, validation_alias=AliasPath("series", "lastObservedTime"))

    def value(self) -> Event:
        subject, metadata = self.involved_object, self.metadata
        first = self.first_timestamp or self.event_time or metadata.creation_timestamp
        last, reporter = (
            self.last_observed or self.last_timestamp or first,
            self.reporting_component or self.source,
        )
        about = Reference(subject.api_version, subject.kind, metadata.namespace, subject.name, subject.uid)
        check_names((*about, self.reason, reporter))
        check_text(len(self.message))
        for moment in first, last:
            check_moment(moment, metadata.creation_timestamp)
        message = redact(self.message.strip().removeprefix("(combined from similar events): "))
        return Event(about, self.reason, message, reporter, first, last)
