"""Splits a list's page or a watch event into its objects, which stay JSON until each is decoded.

pydantic builds a tree of all its input. One object's tree fits the CPU's cache and a page's does not, so
decoding objects one by one costs half as much.
"""

import asyncio
from contextlib import suppress
from typing import TypeVar

import msgspec
from pydantic import ValidationError

from exporter.kube.api import ApiError
from exporter.kube.decode.common import Object
from exporter.kube.decode.json_repair import repaired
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


async def unwrap(shape: type[E], body: bytes) -> E:
    try:
        try:
            return msgspec.json.decode(body, type=shape)
        except RecursionError:
            return msgspec.json.decode(await _repaired(body), type=shape)
    except ValueError as error:
        raise ApiError(0, f"cannot decode the reply: {error}") from error


async def object_in(written: msgspec.Raw | bytes, model: type[Object]) -> Object:
    """Decodes one object. If it does not fit `model`, returns a plain `Object`, which has only metadata."""
    body = bytes(written)
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        if error.errors()[0]["type"] == "json_invalid":
            body = await _repaired(body)
            with suppress(ValidationError):
                return model.model_validate_json(body)
    return decode(Object, body)


def decode(model: type[W], body: bytes) -> W:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise ApiError(0, f"cannot decode the reply: {error.errors()[0]['msg']}") from error


async def _repaired(body: bytes) -> bytes:
    """In a thread, because a repair can take seconds and would block the probes."""
    return await asyncio.to_thread(repaired, body)
