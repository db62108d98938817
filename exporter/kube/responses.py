"""Takes a list's page or a watch's line apart, and leaves its objects as JSON.

pydantic builds a tree of all that it is given. One object's tree stays in the CPU's cache and a page's does
not, so objects that are decoded one by one cost half as much.
"""

import asyncio
from contextlib import suppress
from typing import TypeVar

import msgspec
from pydantic import ValidationError

from exporter.kube.api import ApiError
from exporter.kube.decode.common import Object
from exporter.kube.decode.json_repair import mended
from exporter.model.api import ApiModel

W = TypeVar("W", bound=ApiModel)


class Position(msgspec.Struct):
    version: str = msgspec.field(default="", name="resourceVersion")
    token: str = msgspec.field(default="", name="continue")


class Page(msgspec.Struct):
    items: list[msgspec.Raw] | None
    metadata: Position = msgspec.field(default_factory=Position)


class Change(msgspec.Struct):
    type: str
    object: msgspec.Raw


E = TypeVar("E", Page, Change)


async def unwrap(envelope: type[E], body: bytes) -> E:
    try:
        try:
            return msgspec.json.decode(body, type=envelope)
        except RecursionError:
            return msgspec.json.decode(await _mended(body), type=envelope)
    except ValueError as error:
        raise ApiError(0, f"cannot decode the reply: {error}") from error


async def object_in(written: msgspec.Raw | bytes, model: type[Object]) -> Object:
    """A plain `Object` if it does not fit the model."""
    body = bytes(written)
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        if error.errors()[0]["type"] == "json_invalid":
            body = await _mended(body)
            with suppress(ValidationError):
                return model.model_validate_json(body)
    return decode(Object, body)


def decode(model: type[W], body: bytes) -> W:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise ApiError(0, f"cannot decode the reply: {error.errors()[0]['msg']}") from error


async def _mended(body: bytes) -> bytes:
    """It can take seconds, and the probes cannot wait that long."""
    return await asyncio.to_thread(mended, body)
