"""Events, through core/v1. The scheduler and the controllers fill in different fields."""

import re
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from exporter.kube.decode.common import Moment, Object
from exporter.kube.decode.limits import check_names, check_text
from exporter.kube.decode.moments import check_moment
from exporter.kube.decode.operator_events import LONGEST_SILENCE, PodRefusal, is_custom, refusal_in
from exporter.kube.decode.redaction import redact
from exporter.model.api import ApiModel
from exporter.model.events import Event
from exporter.model.references import Reference

_KIND, _NAME = r"[A-Za-z][A-Za-z0-9-]{0,62}", r"[a-z0-9][a-z0-9.-]{0,252}"


class _Subject(ApiModel):
    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""


class EventObject(Object):
    involved_object: _Subject
    type: str = ""
    reason: str = ""
    message: str = ""
    reporting_component: str = ""
    source: str = Field("", validation_alias=AliasPath("source", "component"))
    first_timestamp: Moment = 0
    last_timestamp: Moment = 0
    event_time: Moment = 0
    last_observed: Moment = Field(0, validation_alias=AliasPath("series", "lastObservedTime"))
    count: int | None = Field(None, validation_alias=AliasChoices(AliasPath("series", "count"), "count"))

    def value(self) -> Event:
        subject, metadata = self.involved_object, self.metadata
        first = self.first_timestamp or self.event_time or metadata.creation_timestamp
        last, reporter = (
            self.last_observed or self.last_timestamp or first,
            self.reporting_component or self.source,
        )
        about = Reference(subject.api_version, subject.kind, metadata.namespace, subject.name, subject.uid)
        check_names((*about, self.reason, reporter))
        for moment in first, last:
            check_moment(moment, metadata.creation_timestamp)
        if refusal := self.operators_refusal():
            # A recorder reuses an Event however old it is. So few repeats were not one run of retries.
            if self.count and last - first > (self.count - 1) * LONGEST_SILENCE:
                first = last
            return Event(
                about, self.reason, redact(refusal.error), reporter, min(first, last), last, refusal.pods
            )
        check_text(len(self.message))
        message = redact(self.message.strip().removeprefix("(combined from similar events): "))
        return Event(about, self.reason, message, reporter, first, last)

    def operators_refusal(self) -> PodRefusal | None:
        subject = self.involved_object
        if not is_custom(subject.api_version, subject.kind):
            return None
        # The events of a cluster-scoped object go to `default`, wherever its pods would be.
        is_cluster_scoped = not subject.namespace and self.metadata.namespace == "default"
        if is_cluster_scoped or not (re.fullmatch(_KIND, subject.kind) and re.fullmatch(_NAME, subject.name)):
            return None
        return refusal_in(subject.kind, self.type, self.reason, self.message)

    def failed_create(self) -> Event | None:
        """Nothing is kept of any other warning."""
        is_built_in = not is_custom(self.involved_object.api_version, self.involved_object.kind)
        is_wanted = self.reason == "FailedCreate" if is_built_in else self.operators_refusal()
        return self.value() if is_wanted else None


def operators_message(written: dict[str, Any]) -> str:
    """What a dump holds of an operator's refusal. Empty for any other event."""
    try:
        refusal = EventObject.model_validate(written).operators_refusal()
    except ValueError:
        return ""
    return refusal.message if refusal else ""
