"""Claims, classes and volumes."""

from lab import objects as o
from tests.situations.case import case, on

IN_ZONE_A = o.expression(o.ZONE, "In", "a")

SITUATIONS = [
    case("a missing claim", [o.node("n")], {"claim": "nope"}, "pvc/claim_missing"),
    case(
        "a misspelt storage class",
        [o.node("n"), o.storage_class("fast"), o.claim("data", "fsat")],
        {"claim": "data"},
        "pvc/storage_class_missing/fsat",
    ),
    case(
        "no default class",
        [o.node("n"), o.storage_class("fast"), o.claim("data")],
        {"claim": "data"},
        "pvc/storage_class_missing",
    ),
    case(
        "a provisioner that does not answer",
        [o.node("n"), o.storage_class("fast"), o.claim("data", "fast")],
        {"claim": "data"},
        "pvc/claim_unbound/fast",
    ),
    case(
        "late provisioning, which leaves no condition and no event",
        [o.node("n"), o.storage_class("late", "WaitForFirstConsumer"), o.claim("data", "late")],
        {"claim": "data"},
        "pvc/provisioning/late",
    ),
    case(
        "a claim that waits for its pod says nothing",
        [
            o.node("n", cordoned=True),
            o.storage_class("late", "WaitForFirstConsumer"),
            o.claim("data", "late"),
        ],
        {"claim": "data"},
        "node-state/cordoned",
    ),
    case(
        "no local volume to bind",
        [
            o.node("n"),
            o.storage_class("local", "WaitForFirstConsumer", "kubernetes.io/no-provisioner"),
            o.claim("data", "local"),
        ],
        {"claim": "data"},
        "pvc/no_volume_available",
    ),
    case(
        "an ephemeral volume in a misspelt class",
        [o.node("n"), o.storage_class("fast")],
        {
            "volumes": [
                {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": o.claim("", "x")["spec"]}}}
            ]
        },
        "pvc/storage_class_missing/x",
    ),
    case(
        "the volume's zone has no nodes",
        [o.node("b", zone="b"), *o.volume_with_claim("data", IN_ZONE_A)],
        {"claim": "data"},
        "pvc/volume_node_affinity",
    ),
    case(
        "the volume's zone is down",
        [
            o.node("a", zone="a", taints=[o.UNREACHABLE]),
            *o.nodes("b", 3),
            *o.volume_with_claim("data", IN_ZONE_A),
        ],
        {"claim": "data"},
        "node-state/not_ready",
    ),
    case(
        "the volume's zone is full",
        [o.node("a", zone="a"), *o.nodes("b", 3), *o.volume_with_claim("data", IN_ZONE_A), on("a", cpu="4")],
        {"claim": "data", "cpu": "1"},
        "resource/insufficient/cpu",
    ),
    case(
        "the zone in the volume's label is cordoned",
        [
            o.node("a", zone="a", cordoned=True),
            *o.nodes("b", 2, zone="b"),
            *o.volume_with_claim("data", labels={o.ZONE: "a"}),
        ],
        {"claim": "data"},
        "node-state/cordoned",
    ),
    case(
        "a claim for one pod is in use, whatever nodes are down",
        [
            o.node("n"),
            o.node("down", taints=[o.UNREACHABLE]),
            *o.volume_with_claim("data", mode="ReadWriteOncePod"),
            on("n", claim="data"),
        ],
        {"claim": "data"},
        "pvc/claim_in_use",
    ),
]
