"""A dump's fields come from the decoders."""

import importlib
import pkgutil
from typing import Annotated

import pytest
from pydantic import AliasChoices, AliasPath, Field
from typing_extensions import is_typeddict

from exporter import kube, model
from exporter.kube.decode.annotations import ANNOTATIONS, Matching, annotation
from exporter.kube.decode.common import Object
from exporter.kube.dump.fields import fields_of
from exporter.kube.dump.prune import Pruner
from exporter.kube.kinds import KINDS
from exporter.model.api import ApiModel, ReadAs


def types_in(fields):
    inner = filter(None, [*fields.named.values(), fields.others])
    return fields.types.union(*map(types_in, inner))


def models_in(package):
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        for each in vars(importlib.import_module(found.name)).values():
            if isinstance(each, type) and each.__module__ == found.name:
                yield from [each] * (issubclass(each, ApiModel) or is_typeddict(each))


def test_every_decoder_is_accounted_for():
    """Name a new one in its kind's row, or with `ReadAs` on the field that it is given."""
    reached = set().union(*(types_in(fields_of(*kind.decoders)) for kind in KINDS))
    reached = {base for each in reached for base in each.__mro__}
    of_objects = [
        each
        for each in (*models_in(kube), *models_in(model))
        if not each.__module__.startswith(("exporter.kube.access", "exporter.kube.dump"))
    ]

    assert len(of_objects) > 70
    # These decode the API server's errors, and an object of any kind.
    unreached = {each.__name__ for each in of_objects if each not in reached}
    assert unreached == {"Status", "StatusCause", "WholeObject"}


class Later(ApiModel):
    read_later: str = ""


class Reservation(Object):
    nodes: tuple[str, ...] = Field((), validation_alias=AliasPath("spec", "nodes"))
    until: str = Field("", validation_alias=AliasChoices("until", AliasPath("spec", "ends", 0, "at")))
    owner: str = Field("", validation_alias=annotation("example.com/owner"))
    holds: Annotated[dict[str, str], Matching("^hold/", values="yes")] = Field(
        {}, validation_alias=ANNOTATIONS
    )
    status: Annotated[dict[str, object], ReadAs(Later)]


def test_a_new_decoder_needs_no_second_edit():
    annotations = {"example.com/owner": "ann", "hold/a": "yes", "hold/b": "private", "other": "private"}
    written = {
        "metadata": {"name": "launch", "labels": {"a": "b"}, "annotations": annotations},
        "spec": {"nodes": ["n"], "ends": [{"at": "noon", "by": "private"}], "token": "private"},
        "status": {"readLater": "a", "text": "private", "list": [{"a": "private"}], "count": 2, "none": []},
    }

    kept = Pruner().pruned(written, fields_of(Reservation))

    assert kept == {
        "metadata": {
            "name": "launch",
            "annotations": {"example.com/owner": "ann", "hold/a": "yes", "hold/b": "REDACTED"},
        },
        "spec": {"nodes": ["n"], "ends": [{"at": "noon"}]},
        "status": {
            "readLater": "a",
            "text": "REDACTED",
            "list": [{"redacted": "REDACTED"}],
            "count": 2,
            "none": [],
        },
    }
    assert Reservation.model_validate(written).holds == {"hold/a": "yes", "hold/b": "REDACTED"}


def test_no_decoder_may_take_every_annotation():
    class Greedy(Object):
        annotations: dict[str, str] = Field({}, validation_alias=ANNOTATIONS)

    with pytest.raises(TypeError, match="reads every annotation"):
        fields_of(Greedy)
