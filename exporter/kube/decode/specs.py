"""A pod's spec, kept as JSON so that admission and fixes can edit it."""

from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, TypeAdapter, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict

from exporter.kube.decode.common import shared_text
from exporter.kube.decode.limits import LONGEST_SPEC, at_most
from exporter.kube.decode.storage import checked_claim_template
from exporter.model.api import AS_CLAIM_TEMPLATE, Compared, ReadAs
from exporter.model.caching import cache_last
from exporter.model.parse_needs import AS_NEEDS
from exporter.model.preferences import AS_PREFERENCES, preferences_in

_PROGRAMS_OWN = ("env", "envFrom", "command", "args", "volumeMounts")
"""These fields affect nothing that is simulated, and may be long or secret."""
_SECTIONS = ("containers", "initContainers")
_open = with_config(ConfigDict(extra="allow", coerce_numbers_to_str=True, defer_build=True))


def _checked_claim(written: dict[str, object]) -> dict[str, object]:
    checked_claim_template(written)
    return written


# These models validate only the fields that the simulation reads and `Needs` has not checked.
# A dump holds the spec's other strings as placeholders, so name here each that a rule or a fix reads.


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
    procMount: str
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
    ephemeral: dict[str, Annotated[dict[str, object], AS_CLAIM_TEMPLATE, AfterValidator(_checked_claim)]]


@_open
class _DeviceClaim(TypedDict, total=False):
    name: str
    resourceClaimName: str
    resourceClaimTemplateName: str


@_open
class _Spec(TypedDict, total=False):
    containers: list[_Container]
    initContainers: list[_Container]
    resources: _Resources
    securityContext: _SecurityContext
    volumes: list[_Volume]
    os: dict[str, str]
    serviceAccountName: str
    priorityClassName: str
    imagePullSecrets: list[dict[str, str]]
    resourceClaims: list[_DeviceClaim]
    preemptionPolicy: str
    restartPolicy: str


_SPEC = TypeAdapter(_Spec)
WrittenSpec = Annotated[dict[str, Any], ReadAs(_Spec), AS_NEEDS, AS_PREFERENCES, Compared]


def editable(spec: WrittenSpec) -> bytes:
    """The spec as JSON, without its containers' environment, commands and mounts."""
    lists = {section: spec[section] for section in _SECTIONS if isinstance(spec.get(section), list)}
    return _checked(
        spec | {section: list(map(_without_programs_own, each)) for section, each in lists.items()}
    )


def _without_programs_own(container: object) -> object:
    if not isinstance(container, dict):
        return container
    return {name: value for name, value in container.items() if name not in _PROGRAMS_OWN}


@cache_last  # Replicas come one after another.
def _checked(spec: WrittenSpec) -> bytes:
    written = to_json(_SPEC.validate_python(without_nulls(spec)))
    at_most(len(written), LONGEST_SPEC, "bytes of constraints")
    preferences_in(written)  # Raises now what a simulation would.
    return shared_text(written)


def programs_own(spec: WrittenSpec) -> bytes:
    containers = (each for section in _SECTIONS for each in spec.get(section) or ())
    return to_json([[each.get(name) for name in _PROGRAMS_OWN] for each in containers])


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_nulls(each) for name, each in value.items() if each is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value
