"""Each wording of each scheduler, and what it says when nothing else is known."""

import random

import pytest

from exporter.diagnosis.messages import wordings
from exporter.diagnosis.messages.grammar import parse
from exporter.diagnosis.messages.ranking import from_message
from exporter.model.causes import CAUSES
from exporter.model.taints import without_taint_values

CLAUSES = {
    "node-state/cordoned": ["node(s) were unschedulable"],
    "node-state/not_ready": [
        "node(s) had unknown conditions",
        "node(s) were not ready",
        "node(s) had taint {node.kubernetes.io/not-ready: }, that the pod didn't tolerate",
        "node(s) had untolerated taint {node.kubernetes.io/unreachable: }",
        "node(s) had untolerated taint {node.kubernetes.io/network-unavailable: }",
        "node(s) nodeMetric expired",
    ],
    "node-state/pressure/pid": [
        "node(s) had pid pressure",
        "node(s) had untolerated taint {node.kubernetes.io/pid-pressure: }",
    ],
    "node-state/draining": ["node(s) had untolerated taint {ToBeDeletedByClusterAutoscaler: 1700000000}"],
    "node-state/starting": ["node(s) had untolerated taint {ebs.csi.aws.com/agent-not-ready: true}"],
    "taint/untolerated": [
        "node(s) had untolerated taint(s)",
        "node(s) had taints that the pod didn't tolerate",
    ],
    "taint/untolerated/example.com/team": [
        "node(s) had taint {example.com/team: a}, that the pod didn't tolerate",
        "node(s) had untolerated taint {example.com/team: }",
    ],
    "affinity/no_matching_node": [
        "node(s) didn't match node selector",
        "node(s) didn't match Pod's node affinity",
        "node(s) didn't match Pod's node affinity/selector",
        "node(s) didn't match scheduler-enforced node affinity",
        "node(s) didn't match the requested hostname",
        "node(s) didn't match the requested node name",
        "node(s) didn't satisfy plugin(s) [NodeAffinity VolumeBinding] simultaneously",
        "node is filtered out by the prefilter result",
        "node(s) didn't have the requested labels",
        "pod affinity terms conflict",
        "node(s) no reservations match reservation affinity",
    ],
    "affinity/pod_affinity": [
        "node(s) didn't match pod affinity rules",
        "node(s) didn't match service affinity",
    ],
    "affinity/pod_anti_affinity": [
        "node(s) didn't match pod anti-affinity rules",
        "node(s) didn't satisfy existing pods anti-affinity rules",
    ],
    "affinity/topology_spread": ["node(s) didn't match pod topology spread constraints"],
    "affinity/topology_label_missing": [
        "node(s) didn't match pod topology spread constraints (missing required label)"
    ],
    "affinity/node_features": [
        "node(s) didn't match Pod's required features",
        "node declared features check failed - unsatisfied requirements: One, Two",
    ],
    "resource/host_port": ["node(s) didn't have free ports for the requested pod ports"],
    "resource/insufficient/pods": ["Too many pods", "Insufficient pods", "node(s) pod number exceeded"],
    "resource/insufficient/cpu": ["Insufficient cpu", "node(s) cpu aggregated usage exceed threshold"],
    "resource/insufficient/hugepages-2Mi": ["Insufficient hugepages-2Mi"],
    "resource/insufficient/example.com/FPGA.v2": ["Insufficient example.com/FPGA.v2"],
    "resource/insufficient": [
        "node(s) resource fit failed",
        "resource gap: map[cpu:2]",
        "Pod is waiting for preemptible or free resource to appear: no room in VC one",
    ],
    "resource/device_claim/big": ["request gpu: device class big does not exist"],
    "resource/device_claim": [
        "cannot allocate all claims",
        "cannot schedule extended resource claim",
        "resourceclaim not available on the node",
        'resourceclaim "gpu" is being deleted',
        "resource claim ml/gpu is in the process of being allocated",
        "timed out trying to allocate devices",
        "asked by caller to stop allocating devices: context canceled",
        "unallocated immediate resourceclaim",
        'pod "ml/x": ResourceClaim not created yet',
        "excluded by device class node filter",
        "waiting for resource driver to allocate resource",
        "generated claim parameters for Config.example.com ml/x not found",
        "checking structured parameters failed: no model",
        "node allocatable resource claim x shared by multiple pods",
        "pod level request for cpu is insufficient to cover the aggregated container requests",
        "claim x: node-allocatable resource claim not referenced by any container within the pod",
    ],
    "pvc/claim_missing": [
        'persistentvolumeclaim "data" not found',
        'persistentvolumeclaim "data" is being deleted',
        'waiting for ephemeral volume controller to create the persistentvolumeclaim "web-tmp"',
        "looking up PVC shop/data: not found",
        "PersistentVolumeClaim had no name",
    ],
    "pvc/claim_unbound": [
        "pod has unbound immediate PersistentVolumeClaims",
        "PersistentVolume had no name",
        'VolumeBindingMode not set for StorageClass "fast"',
    ],
    "pvc/storage_class_missing/fast": ['storageclass.storage.k8s.io "fast" not found'],
    "pvc/storage_class_missing": ["PersistentVolumeClaim had no pv name and storageClass name"],
    "pvc/volume_missing": [
        'persistentvolumeclaim "data" bound to non-existent persistentvolume "pv-1"',
        "pvc(s) bound to non-existent pv(s)",
        "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
        'persistentvolume "pv-1" not found',
    ],
    "pvc/volume_node_affinity": [
        "node(s) had volume node affinity conflict",
        "node(s) didn't match PersistentVolume's node affinity",
        "node(s) had no available volume zone",
    ],
    "pvc/volume_limit": ["node(s) exceed max volume count"],
    "pvc/claim_in_use": [
        "node(s) had no available disk",
        "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode",
        "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use",
        "PVC shop/web-tmp was not created for pod shop/web (pod is not owner)",
    ],
    "pvc/no_volume_available": [
        "node(s) didn't find available persistent volumes to bind",
        "node(s) did not have enough free storage",
        "ebs.csi.aws.com CSI driver is not installed on the node",
    ],
    "quota/queue": [
        "Insufficient quotas, quotaName: ml, runtime: cpu:4, used: cpu:4, pod's request: cpu:1",
        "Pod ml/a is rejected in PreFilter because ElasticQuota ml is more than Max",
        "Pod ml/a is rejected in PreFilter because total ElasticQuota used is more than min",
        "global quota max exceeded",
    ],
    "gated/gang": [
        "pre-filter pod a cannot find enough sibling pods, current pods number: 1, minMember of group: 4",
        "pre-filter pod a cannot proceed due to gated pods in the same PodGroup",
        "podGroup ml/g failed recently",
        "can not find pod group",
        "optimistic rejection in PostFilter",
        "gang has not init, gangName: ml/g, podName: ml/a",
        "memberGangs [ml/g] child pod not collect enough",
        "waiting for minCount pods from a gang to be scheduled",
        'pod group "g" doesn\'t exist for a workload "w"',
        "rejected due to timeout after waiting 10s at plugin Coscheduling",
    ],
    "scheduler/rejected": [
        "Pod has a restartable init container and the SidecarContainers feature is disabled",
        "parsing pod: invalid selector",
    ],
    "unknown/unrecognized": ["node(s) lack a licence", "Insufficient free licence seats"],
}

NESTED = (
    "preemption: 0/7 nodes are available: 3 Insufficient memory, 4 Preemption is not helpful for scheduling."
)
GRAMMARS = {
    "1.18": "0/7 nodes are available: 7 {}.",
    "1.24": f"0/7 nodes are available: 7 {{}}. {NESTED}",
    "1.26": f"0/7 nodes are available: 7 {{}}. {NESTED}.",
    "1.26 PreFilter": f"0/7 nodes are available: {{}}. {NESTED}.",
    "1.34": f"0/7 nodes are available: 7 {{}}. no new claims to deallocate, {NESTED}",
    "1.34 PreFilter": "0/7 nodes are available: {}. not found",
    "Volcano 1.7": "all nodes are unavailable: 7 plugin NodeAffinity predicates failed {}.",
    "Volcano": "In hyperNode rack-1: 0/7 nodes are unavailable: 7 {}.",
}

HEAD = "0/9 nodes are available: "
KARPENTER = 'Failed to schedule pod, incompatible with nodepool "a", daemonset overhead={"cpu":"1"}, '
MESSAGES = {
    "resource/insufficient/cpu,memory": [
        f"{HEAD}2 Insufficient memory, 3 Insufficient cpu, 6 node(s) didn't match node selector.",
    ],
    "resource/insufficient/cpu": [
        f"{HEAD}1 Insufficient cpu, 8 node(s) didn't match pod anti-affinity rules.",
        f"{HEAD}1 Insufficient cpu, 8 node(s) didn't satisfy plugin(s) [NodeAffinity].",
        f"{HEAD}1 Insufficient cpu, 8 node(s) lack a licence.",
        f"{HEAD}1 Insufficient cpu, 8 Insufficient mem ...",
        "pod group is not ready; Origin reason is a: 0/3 nodes are unavailable: 3 Insufficient cpu.",
        "Unschedulable request 'a-1': Insufficient cpu (5x); node(s) were unschedulable (1x); ",
    ],
    "resource/insufficient/gpu,memory": [
        "no nodes with enough resources were found: 3 node(s) didn't have enough resources: GPUs. \n"
        "1 node(s) didn't have enough resources: memory.",
    ],
    "resource/insufficient/nvidia.com/mig-1g.5gb": [
        "no nodes with enough resources were found: 2 node(s) didn't have enough of mig profile: "
        "nvidia.com/mig-1g.5gb."
    ],
    "resource/insufficient/cpu,pods": [
        "no nodes with enough resources were found: 1 node-group(s) didn't have enough resources: "
        "CPU cores. \n2 node(s) pod number exceeded."
    ],
    "resource/insufficient": [
        "request is waiting for cluster resources become available",
        "Task ml/a is pending for the requested resources become available",
        "Not enough resources for the workload",
        "no nodes with enough resources were found: 2 node(s) didn't have enough resources: example.com/x.",
        f"{KARPENTER}all available instance types exceed limits for nodepool",
        f"{KARPENTER}node limits have been exhausted for nodepool",
        f"{KARPENTER}no instance type has the required offering, requirements=x",
        f"{KARPENTER}no instance type which met the scheduling requirements and had enough resources, had a "
        "required offering",
    ],
    "resource/too_large": [
        f"{KARPENTER}no instance type satisfied resources (no instance type has enough resources)",
        f"{KARPENTER}no instance type which met the scheduling requirements and the required offering had "
        "the required resources",
    ],
    "resource/not_offered/gpu": [
        "no nodes with enough resources were found: 4 node is not a gpu node or it is new."
    ],
    "resource/device_claim": [
        "node n-1: timed out trying to allocate devices",
        "device binding timeout",
        "claim ml/gpu: selector #0: CEL runtime error: no such key: model",
        "claim ml/gpu, request r: asks for all devices, but resource pool d/p is currently being updated",
        "claim ml/gpu: number of requested devices 40 exceeds the claim limit of 32",
        "pool p is invalid: duplicate device name gpu-0",
    ],
    "unknown/unrecognized": [
        "",
        "the stars are wrong",
        f"{HEAD}1 node(s) lack a licence, 8 node(s) didn't match Pod's node affinity/selector.",
        f"{KARPENTER}something new",
    ],
    "affinity/no_matching_node": [
        f"{HEAD}preemption: {HEAD}9 Preemption is not helpful for scheduling.",
        'nodeinfo not found for node name "gone"',
        "Failed to schedule pod, nodepool requirements filtered out all available instance types",
        f"{KARPENTER}no instance type which had enough resources and the required offering met the "
        "scheduling requirements",
        "Failed to schedule pod, no dynamic nodepools found",
        f"{KARPENTER}incompatible requirements, key disktype, disktype In [ssd] not in disktype In [hdd]",
    ],
    "affinity/pod_anti_affinity": [
        f"{HEAD}9 node(s) didn't match pod affinity/anti-affinity rules, 4 node(s) didn't match pod "
        "anti-affinity rules, 5 node(s) didn't satisfy existing pods anti-affinity rules.",
        f"{KARPENTER}unsatisfiable topology constraint for pod anti-affinity, key=zone",
    ],
    "affinity/pod_affinity": [f"{KARPENTER}unsatisfiable topology constraint for pod affinity, key=zone"],
    "affinity/topology_spread": [
        f"{KARPENTER}unsatisfiable topology constraint for topology spread, key=zone"
    ],
    "taint/untolerated/team": [
        f"{HEAD}1 node(s) had untolerated taint {{team: a}}, 8 node(s) had untolerated taint "
        "{node-role.kubernetes.io/control-plane: }.",
        f"{KARPENTER}did not tolerate team=a:NoSchedule",
        "Failed to schedule pod, did not tolerate taint (taint=team=a:NoSchedule)",
    ],
    "node-state/cordoned": [
        f"{HEAD}1 node(s) were unschedulable, 8 node(s) had untolerated taint "
        "{node-role.kubernetes.io/master: }.",
    ],
    "node-state/no_nodes": ["no nodes available to schedule pods"],
    "pvc/provisioning": [
        'running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded',
        'running PreBind plugin "VolumeBinding": binding volumes: provisioning failed for PVC "x"',
        'error while running "VolumeBinding" prebind plugin for pod "a": Failed to bind volumes: timed out',
    ],
    "pvc/claim_unbound": [
        'running "VolumeBinding" filter plugin for pod "a": pod has unbound immediate PersistentVolumeClaims',
        "Pod not supported on Fargate: volumes not supported: data not supported because: PVC data not bound",
        "Failed to schedule pod, failed to validate pvc, it has no class",
        "Failed to schedule pod, pvc is considered unbound because it lacks an annotation",
    ],
    "pvc/storage_class_missing": [
        "Failed to schedule pod, failed to validate pvc, unbound pvc must define a storage class",
        "ignoring pod, failed to validate pvc, failed to get storage class, not found",
    ],
    "pvc/claim_missing": ["Failed to schedule pod, persistentvolumeclaim is being deleted"],
    "pvc/volume_missing": ["Failed to schedule pod, persistentvolumeclaim bound to non-existent volume"],
    "pvc/volume_node_affinity": [f"{KARPENTER}incompatible volume requirements, key zone"],
    "scheduler/error": [
        'running Bind plugin "DefaultBinder": the server refused',
        "running Score plugins: out of range",
        "binding rejected: no",
        "AssumePod failed: already assumed",
        "waiting on permit for pod: gone",
    ],
    "scheduler/rejected": [
        "Pod not supported on Fargate: port contains HostIP or HostPort",
        "Misconfigured Fargate Profile: fargate profile p blocked for new launches due to: no role",
        "MatchNodeSelector failed: Fargate profile p cannot satisfy pod's node selector/affinity",
    ],
    "gated/scheduling_gate": ["Scheduling is blocked due to non-empty scheduling gates"],
    "gated/gang": [
        "pod group is not ready, 3 Pending, 3 minAvailable; Pending: 3 Unschedulable",
        "2/4 tasks in gang unschedulable: pod group is not ready, 4 Pending, 4 minAvailable",
        "Pod ml/a can possibly be assigned to n-1, once minAvailable is satisfied",
        "PodSchedulingErrors: Resources were found for 2 pods while 4 are required for gang scheduling.",
        "pod group is unschedulable",
        "minCount (4) cannot be satisfied: 2 scheduled, 1 remaining",
        "no feasible placements found",
        "workload aware preemption is not supported for pod groups with scheduling constraints",
        "0/3 placements are available, first placement status: no",
        'Gang "ml/g" gets rejected due to pod is unschedulable',
    ],
    "quota/queue": [
        "OverLimit: team-a quota has reached the allowable limit of GPUs. Limit is 2",
        "NonPreemptibleOverQuota: Non-preemptible workload is over quota. Workload requested 2 GPUs",
        "Request 'a-1' does not fit in queue 'root.ml' (requested map[vcore:2], available map[vcore:1])",
        "Request 'a-1' exceeds the available user quota (requested map[vcore:2], available map[])",
        "Task ml/a is skipped from scheduling because the queue quota has been exceed",
        "queue resource quota insufficient",
        "resource in cluster is overused",
        "pod group is ready, 2 Running, 1 Pending, 2 minAvailable; Pending: 1 Unschedulable",
    ],
}


def rows(table):
    return [
        pytest.param(text, expected, id=text[-70:]) for expected, texts in table.items() for text in texts
    ]


def read(message):
    cause, detail = from_message(parse(message)).finding
    return f"{cause!r}/{detail}".rstrip("/")


@pytest.mark.parametrize(("clause", "expected"), rows(CLAUSES))
def test_a_clause_in_every_grammar(clause, expected):
    readings = {name: read(grammar.replace("{}", clause)) for name, grammar in GRAMMARS.items()}

    assert readings == dict.fromkeys(GRAMMARS, expected)


@pytest.mark.parametrize(("message", "expected"), rows(MESSAGES))
def test_a_whole_message(message, expected):
    assert read(message) == expected


def test_counts_survive_any_order_and_any_grammar():
    chance = random.Random(1)
    one_of_each = [texts[0] for expected, texts in CLAUSES.items() if not expected.startswith("unknown")]
    for _ in range(500):
        counts = {text: chance.randint(1, 5000) for text in chance.sample(one_of_each, chance.randint(1, 6))}
        histogram = ", ".join(f"{count} {text}" for text, count in counts.items())
        tail = chance.choice([".", f". {NESTED}", f". {NESTED}.", ". still not schedulable", ""])

        verdict = parse(f"0/9999 nodes are available: {histogram}{tail}")

        assert [clause.nodes for clause in verdict.clauses] == list(counts.values()), histogram
        assert (verdict.total, verdict.unrecognized) == (9999, ())


def test_any_text_gets_a_catalogued_cause_and_a_harmless_detail():
    chance = random.Random(2)
    words = " ".join(text for texts in (*CLAUSES.values(), *MESSAGES.values()) for text in texts).split()
    words += [
        '"',
        "\n",
        "{",
        "}",
        "<b>",
        "\x1b[2J",
        "\\",
        "0/3 nodes are available:",
        ", 1 Insufficient",
        "é",
    ] * 30
    for _ in range(3000):
        text = " ".join(chance.choices(words, k=chance.randint(0, 20)))

        cause, detail = from_message(parse(text[: chance.randint(0, 200)])).finding

        assert cause in CAUSES
        assert not set(detail) & set('"<>{}\\ \n\x1b'), text


def test_every_wording_has_a_case():
    texts = [text.replace("'", "") for texts in (*CLAUSES.values(), *MESSAGES.values()) for text in texts]

    assert [row.pattern for row in wordings.ALL if not any(map(row.pattern.search, texts))] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "1 node(s) had untolerated taint {team: secret}, 2 x",
            "1 node(s) had untolerated taint {team}, 2 x",
        ),
        ("had taint {team: secr ...", "had taint {team"),
        (
            "did not tolerate taint (taint=team=secret:NoSchedule)",
            "did not tolerate taint (taint=team:NoSchedule)",
        ),
        ("did not tolerate a.b/c=secret:NoExecute; x=y", "did not tolerate a.b/c:NoExecute; x=y"),
        (
            'v1.Taint{Key:"team", Value:"secret", Effect:"NoSchedule"}',
            'v1.Taint{Key:"team", , Effect:"NoSchedule"}',
        ),
    ],
)
def test_taint_values_are_removed(text, expected):
    assert without_taint_values(text) == expected
