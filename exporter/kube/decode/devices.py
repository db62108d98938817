"""The kinds of resource.k8s.io, in v1, v1beta2 and v1beta1.

An object that is left out would seem not to exist, and give a false blocker. So one that cannot be decoded,
or is past a limit, is kept as one whose effect is not modelled.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AliasPath, BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from exporter.errors import PastLimitError
from exporter.kube.decode.common import OR_NONE, Object, OwnedMetadata, shared, shared_text
from exporter.kube.decode.gitops import AppliedMetadata, tools_that_apply
from exporter.kube.decode.limits import MOST_TERMS, at_most, check_affinities, check_names, check_text
from exporter.kube.decode.redaction import REDACTED, redact
from exporter.kube.decode.specs import without_nulls
from exporter.model import devices as d
from exporter.model.api import NodeSelector
from exporter.model.needs import Toleration
from exporter.model.nodes import Taint

_UNDECODED = ("spec",)
_MOST_UNMODELLED, _LONGEST_FIELD = 4, 64
_Fields = Mapping[str, Any]
_open = with_config(ConfigDict(extra="allow", coerce_numbers_to_str=True, defer_build=True))
_WITHOUT_NULLS = BeforeValidator(without_nulls)


class _Cel(TypedDict, total=False):
    expression: str


@_open
class _Selector(TypedDict, total=False):
    cel: _Cel


@_open
class _Taint(TypedDict, total=False):
    """Or a toleration."""

    key: str
    operator: str
    value: str
    effect: str


@_open
class _Value(TypedDict, total=False):
    string: str
    version: str
    value: str
    int: int
    bool: bool


@_open
class _Basic(TypedDict, total=False):
    nodeName: str
    nodeSelector: NodeSelector
    allNodes: bool
    attributes: dict[str, _Value]
    capacity: dict[str, _Value]
    taints: list[_Taint]


@_open
class _Device(_Basic, total=False):
    name: str
    basic: _Basic
    """v1beta1 has the other fields in here."""


@_open
class _Pool(TypedDict, total=False):
    name: str
    generation: int
    resourceSliceCount: int


@_open
class _Slice(TypedDict, total=False):
    nodeName: str
    nodeSelector: NodeSelector
    allNodes: bool
    driver: str
    pool: _Pool
    devices: list[_Device]
    perDeviceNodeSelection: bool


@_open
class _Class(TypedDict, total=False):
    selectors: list[_Selector]


@_open
class _DeviceSelector(_Class, total=False):
    driver: str
    pool: str
    device: str
    deviceClassName: str


@_open
class _Rule(TypedDict, total=False):
    deviceSelector: _DeviceSelector
    taint: _Taint


@_open
class _Exact(_Class, total=False):
    name: str
    deviceClassName: str
    allocationMode: str
    count: int
    adminAccess: bool
    tolerations: list[_Taint]


@_open
class _Request(_Exact, total=False):
    """v1beta1 has the fields of `exactly` in the request itself."""

    exactly: _Exact
    firstAvailable: list[_Exact]


@_open
class _Constraint(TypedDict, total=False):
    requests: list[str]
    matchAttribute: str


@_open
class _Devices(TypedDict, total=False):
    requests: list[_Request]
    constraints: list[_Constraint]


@_open
class _Claim(TypedDict, total=False):
    devices: _Devices


class _Result(TypedDict, total=False):
    driver: str
    pool: str
    device: str
    adminAccess: bool


class _Allocation(TypedDict, total=False):
    results: Annotated[list[_Result], Field(validation_alias=AliasPath("devices", "results"))]
    nodeSelector: NodeSelector


class _Consumer(TypedDict, total=False):
    resource: str
    name: str


class _Status(TypedDict, total=False):
    allocation: _Allocation
    reservedFor: list[_Consumer]


class ResourceSliceObject(Object):
    spec: Annotated[_Slice | None, _WITHOUT_NULLS, OR_NONE] = None

    def value(self) -> d.ResourceSlice:
        if (spec := self.spec) is None:
            return d.ResourceSlice("")
        driver, pool = shared(spec.get("driver", "")), spec.get("pool", {})
        # A device that draws on the shared counters says so itself.
        others, reach = _others(spec, _Slice, "sharedCounters"), _reach(spec)
        per_device = spec.get("perDeviceNodeSelection", False)

        def device(written: _Device) -> d.Device:
            fields: _Fields = {**written, **written.get("basic", {})}
            has_nodes = {"nodeName", "nodeSelector", "allNodes"} & (fields if per_device else spec).keys()
            return d.Device(
                shared(fields.get("name", "")),
                shared(tuple(sorted(map(shared, _attributes(fields, driver))))),
                _reach(fields) if per_device else reach,
                tuple(filter(None, map(_taint, fields.get("taints", ())))),
                shared((*others, *_others(fields, _Device), *(() if has_nodes else ["choice of nodes"]))),
            )

        name, devices = pool.get("name", self.metadata.name), tuple(map(device, spec.get("devices", ())))
        generation, slices = pool.get("generation", 0), pool.get("resourceSliceCount", 1)
        return d.ResourceSlice(driver, name, generation, slices, reach, devices)


class DeviceClassObject(Object):
    spec: Annotated[_Class | None, _WITHOUT_NULLS, OR_NONE] = _Class()

    def value(self) -> d.DeviceClass:
        if (spec := self.spec) is None:
            return d.DeviceClass(self.metadata.name, unmodelled=_UNDECODED)
        others = _others(spec, _Class, "config", "extendedResourceName")
        return d.DeviceClass(self.metadata.name, _selectors(spec), others)


class DeviceTaintRuleObject(Object):
    spec: Annotated[_Rule | None, _WITHOUT_NULLS, OR_NONE] = None

    def value(self) -> d.DeviceTaintRule:
        if (spec := self.spec) is None:
            return d.DeviceTaintRule(self.metadata.name, Taint("", "", "NoSchedule"), unmodelled=_UNDECODED)
        chosen: _Fields = spec.get("deviceSelector", {})
        # Without a selector, the API's reference has it taint no device, and 1.34's scheduler every one.
        lacks = () if "deviceSelector" in spec else ("lack of a deviceSelector",)
        driver, pool, device, device_class = (
            chosen.get(name, "") for name in ("driver", "pool", "device", "deviceClassName")
        )
        others = (*lacks, *_others(spec, _Rule), *_others(chosen, _DeviceSelector))
        taint = _taint(spec.get("taint", {}))
        return d.DeviceTaintRule(
            self.metadata.name, taint, driver, pool, device, device_class, _selectors(chosen), others
        )


class ResourceClaimObject(Object):
    metadata: OwnedMetadata
    spec: Annotated[_Claim | None, _WITHOUT_NULLS, OR_NONE] = None
    status: Annotated[_Status | None, _WITHOUT_NULLS, OR_NONE] = _Status()

    def value(self) -> d.ResourceClaim:
        deleting = bool(self.metadata.deletion_timestamp)
        owned = any(each.get("kind") == "Pod" for each in self.metadata.owner_references)
        if self.status is not None:
            with suppress(PastLimitError):
                return d.ResourceClaim(_claim_spec(self.spec), _allocation(self.status), deleting, owned)
        return d.ResourceClaim(d.ClaimSpec(unmodelled=("status",)), deleting=deleting)


class ResourceClaimTemplateObject(Object):
    metadata: AppliedMetadata
    spec: Annotated[_Claim | None, _WITHOUT_NULLS, OR_NONE] = Field(
        None, validation_alias=AliasPath("spec", "spec")
    )

    def value(self) -> d.ResourceClaimTemplate:
        created = self.metadata.creation_timestamp
        return d.ResourceClaimTemplate(_claim_spec(self.spec), created, tools_that_apply(self.metadata))


def _others(written: _Fields, known: Any, *irrelevant: str) -> tuple[str, ...]:
    names = written.keys() - known.__optional_keys__ - set(irrelevant)
    return tuple(sorted(name[:_LONGEST_FIELD] for name in names if written[name]))[:_MOST_UNMODELLED]


def _reach(written: _Fields) -> d.Reach:
    selector = written.get("nodeSelector")
    return written.get("nodeName") or (shared(selector.value()) if selector else None)


def _attributes(device: _Fields, driver: str) -> Iterator[d.Attribute]:
    for section, types in ("attributes", ("string", "int", "bool", "version")), ("capacity", ("value",)):
        for qualified, written in device.get(section, {}).items():
            domain, _, name = qualified.rpartition("/")
            field: Any = next((each for each in types if each in written), "unknown")
            text = str(written.get(field, ""))
            kind: Any = "quantity" if field == "value" else field
            yield d.Attribute(
                shared(domain or driver), shared(name), kind, text.lower() if field == "bool" else text
            )


def _taint(written: _Taint) -> Taint | None:
    """Any other effect, such as None, only informs."""
    taint = Taint(
        key=written.get("key", ""), value=written.get("value", ""), effect=written.get("effect", "")
    )
    return shared(taint) if taint.effect in {"NoSchedule", "NoExecute"} else None


def _selectors(written: _Fields) -> tuple[str, ...]:
    """One that seems to hold a secret, or is not CEL, becomes a word that no evaluation takes."""
    expressions = [each.get("cel", {}).get("expression", REDACTED) for each in written.get("selectors", ())]
    return tuple(each if redact(each) == each else REDACTED for each in expressions)


def _claim_spec(written: _Claim | None) -> d.ClaimSpec:
    if written is None:
        return d.ClaimSpec(unmodelled=_UNDECODED)
    devices = written.get("devices", {})
    constraints = devices.get("constraints", ())
    others = (*_others(written, _Claim), *_others(devices, _Devices, "config"))
    others += tuple(dict.fromkeys(name for each in constraints for name in _others(each, _Constraint)))
    spec = d.ClaimSpec(
        tuple(tuple(_alternatives(*each)) for each in enumerate(devices.get("requests", ()))),
        tuple(
            d.Constraint(each["matchAttribute"], tuple(each.get("requests", ())))
            for each in constraints
            if "matchAttribute" in each
        ),
        others[:_MOST_UNMODELLED],
    )
    try:
        _check(spec)
    except PastLimitError:
        return d.ClaimSpec(unmodelled=("size",))
    return shared_text(spec)


def _alternatives(position: int, written: _Request) -> Iterable[d.Request]:
    name, path = written.get("name", ""), f"/devices/requests/{position}"
    others = _others(written, _Request)
    if listed := written.get("firstAvailable"):
        return (
            _request(f"{name}/{each.get('name', '')}", each, f"{path}/firstAvailable/{rank}", others)
            for rank, each in enumerate(listed)
        )
    if "exactly" in written:
        return [_request(name, written["exactly"], f"{path}/exactly", others)]
    return [_request(name, written, path, ())]


def _request(name: str, written: _Exact, path: str, others: tuple[str, ...]) -> d.Request:
    mode, number = written.get("allocationMode") or "ExactCount", written.get("count") or 1
    odd = {
        "allocationMode": mode not in {"ExactCount", "All"},
        "count": number < 1,
        "lack of a deviceClassName": not written.get("deviceClassName"),
        # From its second device on, 1.34's allocator mistakes such a subrequest for the first one.
        "allocationMode All": mode == "All" and "/" in name and not path.endswith("/0"),
    }
    tolerations = (
        Toleration(t.get("key", ""), t.get("operator") or "Equal", t.get("value", ""), t.get("effect", ""))
        for t in written.get("tolerations", ())
    )
    return d.Request(
        name,
        written.get("deviceClassName", ""),
        _selectors(written),
        None if mode == "All" else number,
        written.get("adminAccess", False),
        tuple(tolerations),
        (*others, *_others(written, _Request), *(what for what, is_odd in odd.items() if is_odd)),
        path,
    )


def _check(spec: d.ClaimSpec) -> None:
    requests = spec.alternatives
    names = [name for each in requests for name in (each.name, each.device_class)]
    names += [word for each in requests for toleration in each.tolerations for word in toleration]
    names += [name for each in spec.constraints for name in (each.match_attribute, *each.requests)]
    selectors = [selector for each in requests for selector in each.selectors]
    at_most(len(names) + len(selectors), MOST_TERMS, "terms")
    check_names(names)
    check_text(sum(map(len, [*names, *selectors])))


def _allocation(status: _Status) -> d.Allocation | None:
    if (written := status.get("allocation")) is None:
        return None
    devices = tuple(
        (shared(each.get("driver", "")), shared(each.get("pool", "")), shared(each.get("device", "")))
        for each in written.get("results", ())
        if not each.get("adminAccess")
    )
    consumers = tuple(
        f"{each.get('resource', 'pods')}/{each.get('name', '')}".removeprefix("pods/")
        for each in status.get("reservedFor", ())
    )
    affinities = (written["nodeSelector"].value(),) if "nodeSelector" in written else ()
    at_most(len(devices) + len(consumers), MOST_TERMS, "devices and consumers")
    check_names([*consumers, *(name for each in devices for name in each)])
    check_affinities(affinities)
    return d.Allocation(devices, shared(affinities), consumers)
