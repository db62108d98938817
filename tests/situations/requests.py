"""Requests that no node can meet, and where they come from."""

from lab import objects as o
from tests.situations.case import case, on

NO_APP = "no/application"
HUGE = "hugepages-2Mi"
LIMIT_RANGE = {
    "kind": "LimitRange",
    "metadata": {"name": "defaults"},
    "spec": {"limits": [{"type": "Container", "defaultRequest": {"cpu": "8", "memory": "1Gi"}}]},
}


def runtime_class(name, **fields):
    return {"kind": "RuntimeClass", "metadata": {"name": name}, "handler": "kata", **fields}


def device_claim(name, **metadata):
    request = {"name": "gpu", "exactly": {"deviceClassName": "absent"}}
    return {
        "kind": "ResourceClaim",
        "metadata": {"name": name, **metadata},
        "spec": {"devices": {"requests": [request]}},
    }


def claiming(**source):
    return {"resourceClaims": [{"name": "gpu", **source}]}


SITUATIONS = [
    case(
        "no node has both the CPU and the memory",
        [o.node("wide", cpu="16", memory="32Gi"), o.node("deep", memory="64Gi")],
        {"cpu": "8", "memory": "48Gi"},
        "resource/too_large/cpu,memory",
        NO_APP,
        says=["8 CPU and 48Gi memory together", "with 8 CPU, wide, has 32Gi memory"],
        never=["16 CPU"],
    ),
    case(
        "a RuntimeClass's overhead in the wrong unit",
        [o.node("n"), runtime_class("kata", overhead={"podFixed": {"cpu": "250M"}})],
        {"cpu": "100m", "runtimeClassName": "kata"},
        "resource/too_large/cpu",
        NO_APP,
        says=[
            "100m CPU, and the RuntimeClass kata adds an overhead of 250M CPU",
            "millions",
            "Correct the overhead",
        ],
        never=["250000000", "Lower its"],
    ),
    case(
        "a RuntimeClass's overhead tips a pod over",
        [o.node("n"), runtime_class("vm", overhead={"podFixed": {"cpu": "500m"}})],
        {"cpu": "4", "runtimeClassName": "vm"},
        "resource/too_large/cpu",
        NO_APP,
        says=["overhead of 500m CPU", "at most 3500m"],
        never=["millions"],
    ),
    case(
        "a RuntimeClass's selector",
        [o.node("n"), runtime_class("gvisor", scheduling={"nodeSelector": {"sandbox": "runsc"}})],
        {"runtimeClassName": "gvisor"},
        "affinity/no_matching_node/sandbox",
        NO_APP,
        says=["sandbox=runsc", "RuntimeClass gvisor"],
    ),
    case(
        "a LimitRange's default request",
        [o.node("n"), LIMIT_RANGE],
        {},
        "resource/too_large/cpu",
        NO_APP,
        says=["A LimitRange set the cpu request for container app"],
    ),
    case(
        "CPUs without their unit",
        [o.node("n")],
        {"cpu": "500"},
        "resource/too_large/cpu",
        NO_APP,
        says=["Write its cpu request as 500m"],
        never=["larger kind"],
    ),
    case(
        "a larger node behind a taint",
        [o.node("n"), o.node("large", cpu="16", taints=["dedicated"])],
        {"cpu": "8"},
        "resource/too_large/cpu",
        NO_APP,
        says=["larger nodes (large) behind the taint dedicated", "larger kind"],
    ),
    case(
        "every node lists no huge pages",
        o.nodes("a", 2, offers={HUGE: "0"}),
        {"memory": "1Gi", "devices": {HUGE: "100Mi"}},
        f"resource/too_large/{HUGE}",
        NO_APP,
        says=["100Mi hugepages-2Mi", "Reserve hugepages-2Mi"],
        never=["device plugin", "Lower"],
    ),
    case(
        "a device plugin that has died",
        [o.node("n", offers={o.GPU: "0"})],
        {"devices": {o.GPU: "1"}},
        f"resource/too_large/{o.GPU}",
        "maybe/platform",
        says=["Check the device plugin for nvidia.com/gpu"],
    ),
    case(
        "too many GPUs for a cordoned node",
        [o.node("n", offers={o.GPU: "4"}, cordoned=True)],
        {"devices": {o.GPU: "8"}},
        f"resource/too_large/{o.GPU}",
        NO_APP,
        also=["node-state/cordoned"],
    ),
    case(
        "a whole GPU where the nodes offer slices",
        [o.node("n", offers={"nvidia.com/mig-1g.5gb": "7", "example.com/fpga": "1"})],
        {"devices": {o.GPU: "1"}},
        f"resource/not_offered/{o.GPU}",
        NO_APP,
        says=["but there is nvidia.com/mig-1g.5gb."],
        never=["fpga"],
    ),
    case(
        "a device that only another pool has",
        [o.node("n", pool="web"), o.node("g", offers={o.GPU: "4"})],
        {"pool": "web", "devices": {o.GPU: "1"}},
        f"resource/not_offered/{o.GPU}",
        NO_APP,
        says=["Other nodes do: g."],
    ),
    case(
        "a missing device says nothing of the CPU nodes' state",
        [o.node("n", cordoned=True)],
        {"devices": {o.GPU: "1"}},
        f"resource/not_offered/{o.GPU}",
        NO_APP,
    ),
    case(
        "a starting node may yet offer the device",
        [o.node("n", pool="gpu", taints=["karpenter.sh/unregistered"])],
        {"pool": "gpu", "devices": {o.GPU: "1"}},
        "node-state/starting",
        "maybe/platform",
        also=[f"resource/not_offered/{o.GPU}"],
    ),
    case(
        "every GPU is taken",
        [o.node("n", offers={o.GPU: "1"}), on("n", devices={o.GPU: "1"})],
        {"devices": {o.GPU: "1"}},
        f"resource/insufficient/{o.GPU}",
        "yes/platform",
        says=["1 nvidia.com/gpu", "free one of those devices"],
    ),
    case(
        "a ResourceClaim that is being deleted",
        [
            o.node("n"),
            device_claim("leaving", finalizers=["example.com/hold"]),
            lambda kube: kube.delete("ResourceClaim", "leaving"),
        ],
        claiming(resourceClaimName="leaving"),
        "resource/device_claim",
        NO_APP,
        says=["ResourceClaim leaving is being deleted"],
    ),
    case(
        "a missing ResourceClaim on a cordoned node",
        [o.node("n", cordoned=True), device_claim("other")],
        claiming(resourceClaimName="absent"),
        "resource/device_claim",
        NO_APP,
        also=["node-state/cordoned"],
        says=["ResourceClaim absent does not exist"],
    ),
    case(
        "a missing ResourceClaimTemplate",
        [o.node("n")],
        claiming(resourceClaimTemplateName="absent"),
        "resource/device_claim",
        NO_APP,
        says=["from the template absent"],
    ),
]
