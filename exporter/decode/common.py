"""The parts that objects of every kind have."""

from collections.abc import Hashable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Protocol, TypeVar

from pydantic import AliasPath, BaseModel, ConfigDict, Field, ValidateAs
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from exporter.decode.limits import check_names
from exporter.quantities import parse_quantity
from exporter.remembering import remembering_the_last
from exporter.values import Affinity, Reference, Requirement, Term

H = TypeVar("H", bound=Hashable)


@lru_cache(maxsize=256)
def _seconds(written: str | None) -> float:
    """An object has the same few moments in many fields, and so have its replicas."""
    return datetime.fromisoformat(written).timestamp() if written else 0


Moment = Annotated[float, ValidateAs(str | None, _seconds)]
"""In Unix seconds; zero where there is none."""


class Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True)


class OwnerReference(TypedDict, total=False):
    apiVersion: str
    kind: str
    name: str
    uid: str
    controller: bool


class Metadata(Wire):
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


class FieldManager(Wire):
    manager: str = ""
    time: Moment = 0
    subresource: str = ""
    fields: dict[str, object] = Field({}, validation_alias=AliasPath("fieldsV1", "f:spec"))
    """Those of the spec that it set."""


class FullMetadata(OwnedMetadata):
    """For objects that are read on demand."""

    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    managed_fields: tuple[FieldManager, ...] = ()

    def changed(self) -> float:
        """When anything but its status was last written, as far as that is recorded."""
        writes = (each.time for each in self.managed_fields if each.subresource != "status")
        return max([self.creation_timestamp, *writes])


@remembering_the_last
def _owner(references: tuple[OwnerReference, ...], namespace: str) -> Reference:
    owner = max(references, key=lambda each: each.get("controller", False))
    version, kind = owner.get("apiVersion", ""), owner.get("kind", "")
    reference = Reference(version, kind, namespace, owner.get("name", ""), owner.get("uid", ""))
    check_names(reference)
    return shared(reference)


class Object(Wire):
    """Any object. One that its own kind cannot decode is read as this."""

    metadata: Metadata


class Condition(Wire):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Moment = 0


class Expression(Wire):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] | None = None

    def value(self, is_field: bool) -> Requirement:
        return Requirement(self.key, self.operator, self.values or (), is_field)


class LabelSelector(Wire):
    match_labels: dict[str, str] | None = None
    match_expressions: tuple[Expression, ...] | None = None

    def value(self) -> Term:
        return (*equalities(self.match_labels), *(each.value(False) for each in self.match_expressions or ()))


def equalities(labels: Mapping[str, str] | None) -> Term:
    return tuple(Requirement(key, "In", (value,)) for key, value in (labels or {}).items())


class NodeSelectorTerm(Wire):
    match_expressions: tuple[Expression, ...] = ()
    match_fields: tuple[Expression, ...] = ()


class NodeSelector(Wire):
    node_selector_terms: tuple[NodeSelectorTerm, ...] | None = None

    def value(self) -> Affinity:
        return tuple(
            (*(e.value(False) for e in term.match_expressions), *(e.value(True) for e in term.match_fields))
            for term in self.node_selector_terms or ()
        )


def amounts(quantities: Mapping[str, str] | None) -> dict[str, int]:
    return {name: parse_quantity(text) for name, text in quantities.items()} if quantities else {}


class _Sharer(Protocol):
    def __call__(self, value: H, /) -> H: ...


shared: _Sharer = lru_cache(maxsize=2048, typed=True)(lambda value: value)
"""An equal value seen lately, so that replicas hold one copy. `sys.intern` never frees on 3.12."""
shared_text: _Sharer = lru_cache(maxsize=256, typed=True)(lambda value: value)
"""For what may be long, so that little is held for objects that have gone."""
