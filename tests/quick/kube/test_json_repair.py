"""JSON that parsers refuse, and the replies of lists and watches."""

import asyncio
import json
import random

import pytest

from exporter.kube.api import ApiError
from exporter.kube.decode.json_repair import DEEPEST, repaired
from exporter.kube.responses import Change, Page, unwrap

PIECES = ["{", "}", "[", "]", '"', "\\", '\\"', "é", "\n", "f:a"]


def text(dice):
    return "".join(dice.choices(PIECES, k=dice.randrange(6)))


def nested(dice, levels):
    value = text(dice)
    for _ in range(levels):
        members = [value, *dice.choices([text(dice), 1, None, {}, [[text(dice)]]], k=dice.randrange(3))]
        dice.shuffle(members)
        value = members if dice.random() < 0.5 else {f"{n}{text(dice)}": m for n, m in enumerate(members)}
    return value


def emptied(value, level=1):
    if isinstance(value, dict):
        return {key: emptied(each, level + 1) for key, each in value.items() if level < DEEPEST}
    if isinstance(value, list):
        return [emptied(each, level + 1) for each in value if level < DEEPEST]
    return value


@pytest.mark.parametrize("seed", range(40))
def test_only_what_is_too_deep_is_lost(seed):
    dice = random.Random(seed)
    value = [nested(dice, dice.choice([3, DEEPEST - 2, DEEPEST - 1, DEEPEST, 120])) for _ in range(3)]
    body = json.dumps(value, ensure_ascii=dice.random() < 0.5).encode()

    assert json.loads(repaired(body)) == emptied(value)


def test_a_stray_byte_swallows_no_quote():
    assert json.loads(repaired(b'{"a\xe2":"\xff","b":1}')) == {"a\ufffd": "\ufffd", "b": 1}


@pytest.mark.parametrize("reply", [Page, Change])
@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"{}", b'{"items":[{}', b'{"items":[],"type":"\xff","object":' + b"[" * 20_000]
)
def test_a_broken_reply_is_a_failed_read_and_never_an_empty_list(reply, body):
    with pytest.raises(ApiError, match="cannot decode the reply"):
        asyncio.run(unwrap(reply, body))
