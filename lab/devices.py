"""Objects of resource.k8s.io, as drivers and their users write them."""

from contextlib import contextmanager

from lab.client import ApiError
from lab.control_plane import control_plane

DRIVER = "gpu.example.com"
_TYPES = {bool: "bool", int: "int", str: "string"}


@contextmanager
def plane_with_device_taints():
    gates = ["--feature-gates=DRADeviceTaints=true"]
    with control_plane(
        controllers=False, api_flags=[*gates, "--runtime-config=resource.k8s.io/v1alpha3=true"]
    ) as plane:
        plane.start_scheduler([*gates, "--kube-api-qps=500", "--kube-api-burst=500"])
        plane.start_controller_manager(flags=["--kube-api-qps=500", "--kube-api-burst=500"])
        yield plane


def selectors(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def attribute(name, driver=DRIVER):
    return f'device.attributes["{driver}"].{name}'


def device_class(name=DRIVER, *expressions):
    spec = {"selectors": selectors(*expressions or [f'device.driver == "{name}"'])}
    return {"kind": "DeviceClass", "metadata": {"name": name}, "spec": spec}


def device(name, *, memory=None, taints=(), fields=None, **attributes):
    """An attribute is a plain value, or as the API has it."""
    written = {
        key: value if isinstance(value, dict) else {_TYPES[type(value)]: value}
        for key, value in attributes.items()
    }
    capacity = {"memory": {"value": memory}} if memory else {}
    return {
        "name": name,
        "attributes": written,
        "capacity": capacity,
        "taints": list(taints),
        **(fields or {}),
    }


def gpus(count, **options):
    return [device(f"gpu-{number}", **options) for number in range(count)]


def resource_slice(nodes, devices, *, driver=DRIVER, pool=None, generation=1, of=1, part=0):
    """`nodes` is a node's name, a node selector, or `None` for all nodes."""
    reach = (
        {"nodeName": nodes}
        if isinstance(nodes, str)
        else {"nodeSelector": nodes}
        if nodes
        else {"allNodes": True}
    )
    pool = {
        "name": pool or reach.get("nodeName", "shared"),
        "generation": generation,
        "resourceSliceCount": of,
    }
    return {
        "kind": "ResourceSlice",
        "metadata": {"name": f"{pool['name']}-{driver}-{generation}-{part}"},
        "spec": {"driver": driver, "pool": pool, **reach, "devices": devices},
    }


def taint_rule(name, key, **selector):
    spec = {"deviceSelector": selector, "taint": {"key": key, "value": "hidden", "effect": "NoSchedule"}}
    return {"kind": "DeviceTaintRule", "metadata": {"name": name}, "spec": spec}


def exactly(*expressions, of=DRIVER, count=1, **fields):
    """A count of `None` asks for all."""
    amount = {"allocationMode": "ExactCount", "count": count} if count else {"allocationMode": "All"}
    return {"deviceClassName": of, "selectors": selectors(*expressions), **amount, **fields}


def claim_spec(*requests, constraints=()):
    """A request is from `exactly`, or a list of those for firstAvailable."""
    written = [
        {
            "name": f"r{number}",
            "firstAvailable": [{"name": f"s{rank}", **sub} for rank, sub in enumerate(each)],
        }
        if isinstance(each, list)
        else {"name": f"r{number}", "exactly": each}
        for number, each in enumerate(requests or [exactly()])
    ]
    return {"devices": {"requests": written, "constraints": list(constraints)}}


def claim(name, *requests, **options):
    return {"kind": "ResourceClaim", "metadata": {"name": name}, "spec": claim_spec(*requests, **options)}


def template(name, *requests, **options):
    spec = {"spec": claim_spec(*requests, **options)}
    return {"kind": "ResourceClaimTemplate", "metadata": {"name": name}, "spec": spec}


def claiming(*templates, claims=()):
    """Fields for a pod's spec."""
    sources = [
        *({"resourceClaimTemplateName": e} for e in templates),
        *({"resourceClaimName": e} for e in claims),
    ]
    return {"resourceClaims": [{"name": f"c{number}", **each} for number, each in enumerate(sources)]}


def copy_slices(kube, like, node):
    """As the drivers of a new node would."""
    try:
        slices = kube.list("ResourceSlice", fieldSelector=f"spec.nodeName={like}")
    except ApiError as error:
        if error.status != 404:  # An old release lacks the kind.
            raise
        return
    for number, spec in enumerate(each["spec"] for each in slices):
        pool = spec["pool"] | {"name": f"{spec['pool']['name']}-{node}"}
        metadata = {"name": f"{node}-{number}"}
        kube.create(
            {"kind": "ResourceSlice", "metadata": metadata, "spec": spec | {"nodeName": node, "pool": pool}}
        )
