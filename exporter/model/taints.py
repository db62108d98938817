"""Which taints a pod tolerates, and which taints mean that a node is out of service."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from exporter.model import causes
from exporter.model.causes import Finding
from exporter.model.labels import PLATFORMS
from exporter.model.needs import Toleration
from exporter.model.nodes import Taint

CONTROL_PLANE_TAINTS = {
    # The first is kubeadm's. Rancher has `controlplane` and `etcd`, and kOps `api-server`.
    f"node-role.kubernetes.io/{role}"
    for role in ("control-plane", "master", "controlplane", "etcd", "api-server")
}
CONTROL_PLANE_ROLE = re.compile(r"(?:.*[/.])?(?:control-?plane|master|etcd)", re.IGNORECASE)
SYSTEM_TAINTS = {*CONTROL_PLANE_TAINTS, "CriticalAddonsOnly"}
"""The taints of nodes that a pod is meant for only if it selects them."""

# What kured, Flatcar's and OpenShift's updaters, Cluster API, Talos and their like mark a node with.
MAINTENANCE = re.compile(
    r"reboot|drain|upgrad|mainten|cordon|delet|terminat|decommission|remediat|interrupt|kured", re.IGNORECASE
)
DEAD_NODE_TAINTS = {
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/shutdown",
}
"""A node with one of these is not starting, though an agent's start-up taint may have come back."""

_LIFECYCLE = {
    Finding(causes.DRAINING): (
        "ToBeDeletedByClusterAutoscaler",
        "karpenter.sh/disrupt*",
        "aws-node-termination-handler/*",
        "cloud.google.com/impending-node-termination",
        "remediator.*/unschedulable",
        "*/drain",
    ),
    Finding(causes.STARTING): (
        "node.cloudprovider.kubernetes.io/*",
        "node.cluster.x-k8s.io/uninitialized",
        "karpenter.sh/unregistered",
        "karpenter.sh/not-ready",
        "*/agent-not-ready",
        "*.istio.io/not-ready",
        "node.gardener.cloud/critical-components-not-ready",
        "readiness.k8s.io/*",
        "startup-taint.cluster-autoscaler.kubernetes.io/*",
        "ignore-taint.cluster-autoscaler.kubernetes.io/*",
    ),
}
_CONDITIONS = {
    "node.kubernetes.io/memory-pressure": Finding(causes.PRESSURE, "memory"),
    "node.kubernetes.io/disk-pressure": Finding(causes.PRESSURE, "disk"),
    "node.kubernetes.io/pid-pressure": Finding(causes.PRESSURE, "pid"),
    "node.kubernetes.io/unschedulable": Finding(causes.CORDONED),
}
_OTHERWISE_NOT_READY = (
    "node.kubernetes.io/*",
    "status-taint.cluster-autoscaler.kubernetes.io/*",
    "cloud.google.com/maintenance-window-started",
    "NodeWithImpairedVolumes",
)
STATES_WORST_FIRST = (*_LIFECYCLE, Finding(causes.NOT_READY), *_CONDITIONS.values())
"""A node often has several lifecycle taints. The state that comes first here says best what is wrong."""

HIDDEN_VALUE = "(a taint's value)"
_REQUIREMENT = re.compile(r"(?<![\w./-])([\w./-]{1,320}) (In|NotIn) \[([^\]]{0,2000})\]")
"""As Karpenter prints one."""
_TAINT_VALUE = re.compile(
    r"(?<=taint \{)([^:{}]{0,320}):[^{}]{0,320}?(?=\}|$)"  # the scheduler's {key: value}
    r"|=[\w.-]{0,63}(?=:(?:NoSchedule|NoExecute|PreferNoSchedule|REDACTED))"  # key=value:Effect
    r"|\bValue: ?\"?[\w.-]{0,63}\"?"  # a Go struct, in the autoscaler's debug text
    r"|(?<=taint \{)([^\s:{}]{1,320}) [\w.-]{1,63}(?= No(?:Schedule|Execute) )"  # Kueue's {key value Effect
)


def node_state(key: str, extra_patterns: Collection[str] = ()) -> Finding | None:
    """What a lifecycle taint says of its node. `None` for a taint that someone set on purpose."""
    if key in DEAD_NODE_TAINTS:
        return Finding(causes.NOT_READY)
    if key in _CONDITIONS:
        return _CONDITIONS[key]
    for state, patterns in _LIFECYCLE.items():
        if any(fnmatchcase(key, pattern) for pattern in patterns):
            return state
    if any(fnmatchcase(key, pattern) for pattern in (*_OTHERWISE_NOT_READY, *extra_patterns)):
        return Finding(causes.NOT_READY)
    return None


def tolerates(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect not in {"", taint.effect} or toleration.key not in {"", taint.key}:
        return False
    if toleration.operator in {"Gt", "Lt"}:
        # Unlike a node affinity, a toleration takes no plus sign and no leading zero.
        plain = all(re.fullmatch(r"0|-?[1-9][0-9]*", text) for text in (taint.value, toleration.value))
        value, bound = whole_number(taint.value), whole_number(toleration.value)
        if not plain or value is None or bound is None:
            return False
        return value > bound if toleration.operator == "Gt" else value < bound
    return toleration.operator == "Exists" or toleration.value == taint.value


def whole_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,19}", text) and -(2**63) <= int(text) < 2**63 else None


def has_a_meaning(value: str) -> bool:
    """Whether Gt, Lt or a guard goes by this value of a taint. A dump hides those that are only compared."""
    is_platform = any(value.lower() in names for names in PLATFORMS.values())
    is_guard = is_platform or CONTROL_PLANE_ROLE.fullmatch(value) or MAINTENANCE.search(value)
    return bool(is_guard) or whole_number(value) is not None


def without_taint_values(text: str) -> str:
    """Kubernetes treats a taint's value as sensitive, and older releases print it."""
    return _TAINT_VALUE.sub(lambda match: match[1] or match[2] or "", text)


def without_values_of(taints: Iterable[Taint], text: str) -> str:
    """Hides a label's value where it is also a taint's: NodePools often use one pair for both."""
    pairs = {(each.key, each.value) for each in taints if each.value}

    def hidden(match: re.Match[str]) -> str:
        values = (HIDDEN_VALUE if (match[1], each) in pairs else each for each in match[3].split(" "))
        return f"{match[1]} {match[2]} [{' '.join(values)}]"

    return _REQUIREMENT.sub(hidden, text) if pairs else text
