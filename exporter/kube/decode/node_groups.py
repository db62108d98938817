"""cluster-autoscaler's status ConfigMap: YAML since 1.30, and text for people before that."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from exporter.errors import CommandError, MalformedError
from exporter.kube.decode.limits import LONGEST_NAME, MOST_TERMS, at_most
from exporter.kube.decode.redaction import redact
from exporter.model.node_pools import NodeGroup
from exporter.model.taints import without_taint_values

STALE_AFTER = 10 * 60
"""It is rewritten after every loop: each 10 s, or a few minutes apart while a large scale-up is planned."""

_LAST_UPDATED = "cluster-autoscaler.kubernetes.io/last-updated"
_LONGEST_STATUS, _LONGEST_ERROR = 1 << 20, 2000
_GO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)? ?([+-]\d\d:?\d\d)?")
_TEXT_FORM = re.compile(r"^ {0,8}(?:Cluster-autoscaler status at|Cluster-wide:|NodeGroups:)", re.MULTILINE)


class _Part(msgspec.Struct, rename="camel", frozen=True):
    pass


class _Metadata(_Part, frozen=True):
    annotations: dict[str, str] | None = None


class _Data(_Part, frozen=True):
    status: str = ""


class _ConfigMap(_Part, frozen=True):
    metadata: _Metadata = _Metadata()
    data: _Data | None = None


class _Registered(_Part, frozen=True):
    total: int = 0


class _Counts(_Part, frozen=True):
    registered: _Registered = _Registered()
    long_unregistered: int = 0


class _Health(_Part, frozen=True):
    status: str = ""
    node_counts: _Counts = _Counts()
    cloud_provider_target: int | None = None
    max_size: int | None = None


class _Backoff(_Part, frozen=True):
    error_code: str | int = ""
    error_message: str = ""


class _ScaleUp(_Part, frozen=True):
    status: str = ""
    backoff_info: _Backoff | None = None


class _Group(_Part, frozen=True):
    name: str
    health: _Health = _Health()
    scale_up: _ScaleUp = _ScaleUp()


class _Status(_Part, frozen=True):
    time: str = ""
    node_groups: list[msgspec.Raw] | None = None


class Status(NamedTuple):
    groups: tuple[NodeGroup, ...]
    written: float | None

    def current(self, now: float) -> tuple[NodeGroup, ...]:
        """An autoscaler that has crashed leaves its last status behind."""
        is_stale = self.written is not None and now - self.written > STALE_AFTER
        return tuple(each._replace(is_stale=is_stale) for each in self.groups)


def status_in(config_map: bytes) -> Status:
    """Raises `ValueError`."""
    try:
        written = msgspec.json.decode(config_map, type=_ConfigMap)
        text = written.data.status if written.data else ""
        at_most(len(text), _LONGEST_STATUS, "characters of status")
        time, groups = _from_text(text) if _TEXT_FORM.search(text) else _from_yaml(text)
    except (msgspec.DecodeError, CommandError, MalformedError, RecursionError) as error:
        raise ValueError("not cluster-autoscaler's status") from error
    at_most(len(groups), MOST_TERMS, "node groups")
    annotation = (written.metadata.annotations or {}).get(_LAST_UPDATED, "")
    return Status(tuple(groups), _seconds(time) or _seconds(annotation))


def as_text(status: Status) -> str:
    """The YAML form with only what is read, for a dump. JSON is YAML too."""
    groups = [
        _Group(
            each.name,
            _Health(
                "Healthy" if each.healthy else "Unhealthy",
                _Counts(_Registered(each.registered), each.long_unregistered),
                each.target,
                each.max_size,
            ),
            _ScaleUp(each.scale_up, _Backoff("", each.error)),
        )
        for each in status.groups
    ]
    time = "" if status.written is None else datetime.fromtimestamp(status.written, UTC).isoformat()
    return json.dumps({"time": time, "nodeGroups": msgspec.to_builtins(groups)})


def _from_yaml(text: str) -> tuple[str, list[NodeGroup]]:
    from exporter.kube.dump.yaml_documents import yaml_as_json  # Late: it loads the whole package.

    status = msgspec.json.decode(next(yaml_as_json(text, "the status"), b"{}"), type=_Status)
    groups = []
    for raw in status.node_groups or ():
        with suppress(msgspec.ValidationError):
            groups.append(_value(msgspec.json.decode(raw, type=_Group)))
    return status.time, groups


def _from_text(text: str) -> tuple[str, list[NodeGroup]]:
    head, *blocks = re.split(r"^ {0,8}Name: +", text, flags=re.MULTILINE)
    return head.lstrip().partition("\n")[0], [_value(_from_block(each)) for each in blocks if each.strip()]


def _from_block(block: str) -> _Group:
    def number(name: str) -> int | None:
        return int(found[1]) if (found := re.search(rf"\b{name}=(\d{{1,9}})", block)) else None

    def word(name: str) -> str:
        return found[1] if (found := re.search(rf"\b{name}: +(\w+)", block)) else ""

    counts = _Counts(_Registered(number("registered") or 0), number("longUnregistered") or 0)
    health = _Health(word("Health"), counts, number("cloudProviderTarget"), number("maxSize"))
    return _Group(block.split()[0], health, _ScaleUp(word("ScaleUp")))


def _value(group: _Group) -> NodeGroup:
    health, backoff = group.health, group.scale_up.backoff_info or _Backoff()
    registered, target = health.node_counts.registered.total, health.cloud_provider_target
    error = ": ".join(filter(None, (str(backoff.error_code), backoff.error_message)))[:_LONGEST_ERROR]
    return NodeGroup(
        group.name.rpartition("/")[2][:LONGEST_NAME],  # GCE's are URLs, and Cluster API's are paths.
        registered if target is None else target,
        health.max_size,
        registered,
        health.node_counts.long_unregistered,
        health.status != "Unhealthy",
        group.scale_up.status[:LONGEST_NAME],
        without_taint_values(redact(error)),
    )


def _seconds(written: str) -> float | None:
    with suppress(ValueError):
        if found := _GO_TIME.search(written[:200]):
            moment = datetime.fromisoformat(f"{found[1]}T{found[2]}{found[3] or 'Z'}")
            return moment.timestamp() if 1970 < moment.year < 9000 else 0.0
    return None
