"""A pod's spec, kept as JSON so that admission and fixes can edit it."""

from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, TypeAdapter, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict

from exporter.kube.decode.common import shared_text
from exporter.kube.decode.limits import LONGEST_SPEC, at_most
from exporter.kube.decode.storage import checked_claim_template

_PROGRAMS_OWN = ("env", "envFrom", "command", "args", "volumeMounts")
"""These fields affect nothing that is simulated, and may be long or secret."""
_SECTIONS = ("containers", "initContainers")
_open = with_config(ConfigDict(extra="allow", coerce_numbers_to_str=True, defer_build=True))


def _checked_claim(written: dict[str, object]) -> dict[str, object]:
    checked_claim_template(written)
    return written


# These models validate only the fields that the simulation reads and `Needs` has not checked.


@_open
class _Resources(TypedDict, total=False):
    requests: dict[str, str]
    limits: dict[str, str]


@_open
class _SecurityContext(TypedDict, total=False):
    capabilities: dict[str, list[str]]
    seccompProfile: dict[str, str]
    appArmorProfile: dict[str, str]
    seLinuxOptions: dict[str, str]
    windowsOptions: dict[str, object]
    sysctls: list[dict[str, str]]


@_open
class _Handler(TypedDict, total=False):
    httpGet: dict[str, object]
    tcpSocket: dict[str, object]


@_open
class _Lifecycle(TypedDict, total=False):
    postStart: _Handler
    preStop: _Handler


@_open
class _Container(TypedDict, total=False):
    name: str
    resources: _Resources
    securityContext: _SecurityContext
    livenessProbe: _Handler
    readinessProbe: _Handler
    startupProbe: _Handler
    lifecycle: _Lifecycle


@_open
class _Volume(TypedDict, total=False):
    name: str
    persistentVolumeClaim: dict[str, object]
    ephemeral: dict[str, Annotated[dict[str, object], AfterValidator(_checked_claim)]]


@_open
class _Spec(TypedDict, total=False):
    containers: list[_Container]
    initContainers: list[_Container]
    resources: _Resources
    securityContext: _SecurityContext
    volumes: list[_Volume]
    affinity: dict[str, dict[str, object]]
    os: dict[str, str]
    serviceAccountName: str
    priorityClassName: str


_SPEC = TypeAdapter(_Spec)


def editable(spec: dict[str, Any]) -> bytes:
    """The spec as JSON, without its containers' environment, commands and mounts."""
    kept: dict[str, Any] = dict(_SPEC.validate_python(_without_nulls(spec)))
    for section in kept.keys() & _SECTIONS:
        kept[section] = [{k: v for k, v in each.items() if k not in _PROGRAMS_OWN} for each in kept[section]]
    written = to_json(kept)
    at_most(len(written), LONGEST_SPEC, "bytes of constraints")
    return shared_text(written)


def programs_own(spec: dict[str, Any]) -> bytes:
    containers = (each for section in _SECTIONS for each in spec.get(section) or ())
    return to_json([[each.get(name) for name in _PROGRAMS_OWN] for each in containers])


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
