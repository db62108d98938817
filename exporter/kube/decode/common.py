"""The parts that objects of every kind have."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Protocol, TypeVar

from pydantic import AliasPath, ConfigDict, Field, ValidateAs, WrapValidator
from typing_extensions import TypedDict

from exporter.kube.decode.limits import check_names
from exporter.model.api import ApiModel
from exporter.model.caching import cache_last
from exporter.model.references import Reference

H = TypeVar("H", bound=Hashable)


@lru_cache(maxsize=256)
def _seconds(written: str | None) -> float:
    """Cached, because the same timestamps recur across an object's fields and across replicas."""
    return datetime.fromisoformat(written).timestamp() if written else 0


Moment = Annotated[float, ValidateAs(str | None, _seconds)]
"""In Unix seconds; zero where there is none."""


def _or_none(written: object, validate: Callable[[object], object]) -> object:
    with suppress(ValueError):
        return validate(written)
    return None


OR_NONE = WrapValidator(_or_none)
"""Marks a field that is `None` if it cannot be decoded, so that its object is still known to exist."""


class OwnerReference(TypedDict, total=False):
    apiVersion: str
    kind: str
    name: str
    uid: str
    controller: bool


class Metadata(ApiModel):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: Moment = 0
    deletion_timestamp: Moment = 0


class LabelledMetadata(Metadata):
    labels: dict[str, str] | None = None


class OwnedMetadata(Metadata):
    owner_references: tuple[OwnerReference, ...] = ()

    def owner(self) -> Reference | None:
        """The controlling owner, else the first: some operators never mark one."""
        return _owner(self.owner_references, self.namespace) if self.owner_references else None


class FieldManager(ApiModel):
    manager: str = ""
    time: Moment = 0
    subresource: str = ""
    fields: dict[str, object] = Field({}, validation_alias=AliasPath("fieldsV1", "f:spec"))
    """The fields of the spec that this manager set."""


class FullMetadata(OwnedMetadata):
    """For objects that are read on demand."""

    labels: dict[str, str] | None = None
    managed_fields: tuple[FieldManager, ...] = ()

    def changed(self) -> float:
        """When the object was last written, other than its status, as far as `managedFields` shows."""
        writes = (each.time for each in self.managed_fields if each.subresource != "status")
        return max([self.creation_timestamp, *writes])


@cache_last
def _owner(references: tuple[OwnerReference, ...], namespace: str) -> Reference:
    owner = max(references, key=lambda each: each.get("controller", False))
    version, kind = owner.get("apiVersion", ""), owner.get("kind", "")
    reference = Reference(version, kind, namespace, owner.get("name", ""), owner.get("uid", ""))
    check_names(reference)
    return shared(reference)


class Object(ApiModel):
    """Only the metadata. It is also the fallback for an object that its kind's decoder refuses."""

    metadata: Metadata


class WholeObject(Object):
    model_config = ConfigDict(extra="allow")

    written_metadata: dict[str, Any] = Field(validation_alias=AliasPath("metadata"))

    def value(self) -> dict[str, Any]:
        return {"metadata": self.written_metadata} | (self.model_extra or {})


class Condition(ApiModel):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Moment = 0


class _Sharer(Protocol):
    def __call__(self, value: H, /) -> H: ...


shared: _Sharer = lru_cache(maxsize=2048, typed=True)(lambda value: value)
"""Interns a value, so that replicas hold one copy. `sys.intern` never frees on Python 3.12."""
shared_text: _Sharer = lru_cache(maxsize=256, typed=True)(lambda value: value)
"""The same for values that may be long. It is smaller, so deleted objects pin little memory."""
