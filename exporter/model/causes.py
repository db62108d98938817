"""The catalogue of causes. Metrics, explanations, runbooks and dashboards are all made from it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

REASONS = {
    "resource": "The nodes that the pod may use have no room for it.",
    "affinity": "The pod's placement rules exclude the nodes.",
    "taint": "The nodes that the pod asks for are reserved for other pods.",
    "pvc": "The pod's storage is missing or cannot be used.",
    "quota": "A quota refuses the pod.",
    "admission": "The API server refuses to create the pod.",
    "node-state": "The nodes that the pod may use are out of service.",
    "gated": "The pod is held on purpose.",
    "scheduler": "The scheduler has not answered, has failed, or does not accept the pod.",
    "startup": "The pod has a node but has not started.",
    "unknown": "The scheduler's message is in a wording that the exporter does not know.",
}
MORE_NODES = {
    "yes": "Adding nodes would help.",
    "no": "Adding nodes would not help.",
    "maybe": "Adding nodes may help.",
}

Help = Literal["yes", "no", "maybe"]
Responsible = Literal["platform", "application"]


@dataclass(frozen=True, eq=False)
class Cause:
    reason: str
    name: str
    more_nodes_help: Help
    responsible: Responsible
    """This and `more_nodes_help` are the usual answers, which a blocker may override."""
    meaning: str
    fix: str
    confirm: tuple[str, ...]
    detail: str = ""
    """What the `detail` label holds."""
    held: bool = False
    """The pod waits on purpose: it alerts nobody and is listed last."""
    passing: bool = False
    """Every pod has this cause for a moment on its way to running."""

    def __post_init__(self) -> None:
        if self.reason in REASONS:
            CAUSES.append(self)

    def __repr__(self) -> str:
        return f"{self.reason}/{self.name}"


class Finding(NamedTuple):
    cause: Cause
    detail: str = ""


CAUSES: list[Cause] = []
"""Every cause that a pod can have. Each enters itself as it is defined."""


def runbook() -> dict[str, list[Cause]]:
    by_reason = {reason: [cause for cause in CAUSES if cause.reason == reason] for reason in REASONS}
    return by_reason | {BLIND.reason: [BLIND]}


_POD = "kubectl -n $NS describe pod $POD"
_NODES = "kubectl describe nodes"
_CLAIM = "kubectl -n $NS describe pvc"
_CLAIMS = "kubectl -n $NS get pvc"
_CLASSES = "kubectl get storageclass"
_LABELS = "kubectl get nodes --show-labels"
_PODS = "kubectl -n $NS get pods -o wide --show-labels"
_TAINTS = "kubectl get nodes -o 'custom-columns=NAME:.metadata.name,TAINTS:.spec.taints[*].key'"
_QUOTA = "kubectl -n $NS describe resourcequota"
_WEBHOOKS = "kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations"
_EXPORTER = "-l app.kubernetes.io/name=pending-pods-exporter"
_QUEUED_JOBS = "kubectl -n $NS describe workloads.kueue.x-k8s.io || kubectl -n $NS describe podgroups"
_QUEUES = "kubectl describe clusterqueues || kubectl describe queues.scheduling.volcano.sh"
_POOLS = "kubectl describe nodepools || kubectl -n kube-system describe cm cluster-autoscaler-status"
_REFUSALS = "kubectl -n $NS get events --field-selector 'type=Warning,involvedObject.kind!=Pod'"


def _field(path: str) -> str:
    return f"kubectl -n $NS get pod $POD -o 'jsonpath={{{path}}}'"


_ON_ITS_NODE = f'kubectl get pods -A --field-selector "spec.nodeName=$({_field(".spec.nodeName")})"'

INSUFFICIENT = Cause(
    "resource",
    "insufficient",
    "yes",
    "platform",
    meaning="The nodes that the pod may use do not have enough left unrequested.",
    fix="Requests count, not usage: an idle node can be full. Lower requests that exceed real use, "
    "or add nodes to this pool.",
    confirm=(_NODES, _field(".spec.containers[*].resources")),
    detail="resource names; `pods` for pod slots",
)
TOO_LARGE = Cause(
    "resource",
    "too_large",
    "no",
    "application",
    meaning="No node that the pod may use could hold it, even when empty.",
    fix="Check the request and its unit, then lower it or add a larger kind of node. "
    "If the nodes hold none of a device, check its device plugin.",
    confirm=(
        _field(".spec.containers[*].resources"),
        "kubectl get nodes -o custom-columns=NAME:.metadata.name,HOLDS:.status.allocatable",
    ),
    detail="resource names",
)
NOT_OFFERED = Cause(
    "resource",
    "not_offered",
    "no",
    "application",
    meaning="No node that the pod selects offers an extended resource that it asks for.",
    fix="Check the resource's name and that its device plugin runs, or add nodes that have the device.",
    confirm=("kubectl get nodes -o custom-columns=NAME:.metadata.name,OFFERS:.status.capacity",),
    detail="the resource's name",
)
HOST_PORT = Cause(
    "resource",
    "host_port",
    "maybe",
    "application",
    meaning="A host port that the pod needs is taken on the nodes that it may use.",
    fix="Drop the hostPort, choose another port, or remove the pod that holds it. Each node has one of "
    "each port, so more nodes help a Deployment but not a DaemonSet.",
    confirm=(
        "kubectl get pods -A -o 'custom-columns=NAME:.metadata.name,NODE:.spec.nodeName,"
        "PORTS:.spec.containers[*].ports[*].hostPort'",
    ),
)
DEVICE_CLAIM = Cause(
    "resource",
    "device_claim",
    "maybe",
    "platform",
    meaning="A ResourceClaim of the pod is missing or cannot be allocated.",
    fix="Create the claim or its template, check its device class and driver, or free a device.",
    confirm=("kubectl -n $NS get resourceclaims,resourceclaimtemplates", "kubectl get resourceslices"),
)
AWAITING_PREEMPTION = Cause(
    "resource",
    "awaiting_preemption",
    "maybe",
    "platform",
    meaning="Lower-priority pods are being evicted to make room for the pod.",
    fix="Wait for them to end. If they linger, check their grace periods and finalizers.",
    confirm=(_field(".status.nominatedNodeName"), "kubectl get events -A --field-selector reason=Preempted"),
)
POOL_LIMIT = Cause(
    "resource",
    "pool_limit",
    "yes",
    "platform",
    meaning="The autoscaler's pool for the pod has reached its limit, and gets no more nodes.",
    fix="Raise the NodePool's limit or replicas, or the node group's maximum size. A limit of zero is "
    "usually meant: ask the pool's owner.",
    confirm=(_POOLS,),
    detail="the pool's name",
)

NO_MATCHING_NODE = Cause(
    "affinity",
    "no_matching_node",
    "no",
    "application",
    meaning="No node matches the pod's node selector or required node affinity.",
    fix="Correct the selector, label the nodes, or bring up the pool that it names.",
    confirm=(_field(".spec.nodeSelector}{.spec.affinity.nodeAffinity"), _LABELS),
    detail="the label's key",
)
POD_AFFINITY = Cause(
    "affinity",
    "pod_affinity",
    "no",
    "application",
    meaning="The pod must run beside other pods, and no node that it may use is beside them.",
    fix="Start the pods that it follows, or correct the rule's selector, namespaces and topology key.",
    confirm=(_field(".spec.affinity.podAffinity"), _PODS),
)
POD_ANTI_AFFINITY = Cause(
    "affinity",
    "pod_anti_affinity",
    "maybe",
    "application",
    meaning="An anti-affinity rule keeps the pod off every node that it may use.",
    fix="Run fewer replicas, make the rule preferred, or add a node or zone, whichever the rule counts.",
    confirm=(_field(".spec.affinity.podAntiAffinity"), _PODS),
)
TOPOLOGY_SPREAD = Cause(
    "affinity",
    "topology_spread",
    "maybe",
    "application",
    meaning="Every node that the pod may use would break its topology spread constraint.",
    fix="Add room in the emptiest domain, raise maxSkew, or use whenUnsatisfiable: ScheduleAnyway.",
    confirm=(_field(".spec.topologySpreadConstraints"), _PODS),
)
TOPOLOGY_LABEL_MISSING = Cause(
    "affinity",
    "topology_label_missing",
    "no",
    "application",
    meaning="The nodes lack the label that the pod's spread constraint spreads over.",
    fix="Correct the constraint's topologyKey, or label the nodes.",
    confirm=(_field(".spec.topologySpreadConstraints"), _LABELS),
)
POOL_MISMATCH = Cause(
    "affinity",
    "pool_mismatch",
    "maybe",
    "application",
    meaning="The autoscaler finds that a new node of the pod's pool would not take the pod.",
    fix="Read the autoscaler's event. For Karpenter, allow an instance type that suits the pod. For a node "
    "group without nodes, put its nodes' labels and ephemeral storage in its template.",
    confirm=(_POD, _POOLS),
    detail="the pool's name",
)
NODE_FEATURES = Cause(
    "affinity",
    "node_features",
    "no",
    "platform",
    meaning="The pod uses a feature that the nodes do not declare.",
    fix="Upgrade or reconfigure the kubelets, or stop using the feature.",
    confirm=("kubectl get nodes -o custom-columns=NAME:.metadata.name,FEATURES:.status.declaredFeatures",),
)

UNTOLERATED = Cause(
    "taint",
    "untolerated",
    "no",
    "application",
    meaning="Every node that suits the pod has a taint that it does not tolerate.",
    fix="Add the toleration if the pod belongs on those nodes. Otherwise point it at another pool, "
    "or bring back the nodes that it was meant for.",
    confirm=(_TAINTS, _field(".spec.tolerations")),
    detail="the taint's key",
)

CLAIM_MISSING = Cause(
    "pvc",
    "claim_missing",
    "no",
    "application",
    meaning="A PersistentVolumeClaim of the pod does not exist or is being deleted.",
    fix="Create the claim in the pod's namespace, or correct its name in the pod.",
    confirm=(_field(".spec.volumes"), _CLAIMS),
)
CLAIM_UNBOUND = Cause(
    "pvc",
    "claim_unbound",
    "no",
    "platform",
    meaning="A claim of the pod has no volume yet.",
    fix="Read the claim's events and check its provisioner, or create a volume that matches it.",
    confirm=(_CLAIM, "kubectl get pv"),
    detail="the storage class",
)
STORAGE_CLASS_MISSING = Cause(
    "pvc",
    "storage_class_missing",
    "no",
    "application",
    meaning="A claim of the pod names a storage class that does not exist, or names none and there is "
    "no default.",
    fix="Create the claim again with a class that exists, or create the class or a default one.",
    confirm=(_CLAIMS, _CLASSES),
    detail="the storage class; empty when there is no default",
)
PROVISIONING = Cause(
    "pvc",
    "provisioning",
    "no",
    "platform",
    meaning="A node was chosen, and the pod's volume has not been provisioned yet.",
    fix="Read the claim's events and the CSI controller's log: it may be down, or lack a permission or "
    "cloud quota.",
    confirm=(_CLAIM, _CLASSES),
    detail="the storage class",
)
VOLUME_MISSING = Cause(
    "pvc",
    "volume_missing",
    "no",
    "platform",
    meaning="A claim of the pod is bound to a PersistentVolume that no longer exists.",
    fix="Restore the volume. If its data can go, create the claim again.",
    confirm=(_CLAIMS, "kubectl get pv"),
)
VOLUME_NODE_AFFINITY = Cause(
    "pvc",
    "volume_node_affinity",
    "maybe",
    "application",
    meaning="No node that the pod selects can reach its volumes.",
    fix="Add a node in the volume's zone, or widen the pod's selector. Nodes elsewhere do not help.",
    confirm=(_CLAIMS, "kubectl describe pv", "kubectl get nodes -L topology.kubernetes.io/zone"),
)
VOLUME_LIMIT = Cause(
    "pvc",
    "volume_limit",
    "yes",
    "platform",
    meaning="The nodes that the pod may use cannot attach any more volumes.",
    fix="Add nodes, use a kind of node with a higher limit, or detach volumes that are not in use.",
    confirm=("kubectl describe csinodes", "kubectl get volumeattachments"),
)
CLAIM_IN_USE = Cause(
    "pvc",
    "claim_in_use",
    "no",
    "application",
    meaning="Another pod holds a claim or disk that only one pod may use.",
    fix="Stop the other pod, give each replica its own claim, or roll out with the Recreate strategy.",
    confirm=(_CLAIM,),
)
NO_VOLUME_AVAILABLE = Cause(
    "pvc",
    "no_volume_available",
    "maybe",
    "platform",
    meaning="No volume can be bound or provisioned on the nodes that the pod may use.",
    fix="Create a matching volume, free storage, or check the class's allowedTopologies and CSI driver.",
    confirm=(_CLAIM, "kubectl get pv", "kubectl get csistoragecapacities -A"),
)

QUOTA_EXCEEDED = Cause(
    "quota",
    "exceeded",
    "no",
    "application",
    meaning="A ResourceQuota refuses the workload's pods, so they are never created.",
    fix="Raise the quota, lower the requests, or scale something down. The controller can take up to "
    "17 minutes to try again.",
    confirm=(_QUOTA, _REFUSALS),
    detail="resource names, as the quota spells them",
)
REQUEST_UNSPECIFIED = Cause(
    "quota",
    "request_unspecified",
    "no",
    "application",
    meaning="A ResourceQuota refuses the workload's pods for lacking a request or limit that it counts.",
    fix="Set it on every container, init containers included, or add a LimitRange with defaults.",
    confirm=(_REFUSALS, _QUOTA),
)
USAGE_UNKNOWN = Cause(
    "quota",
    "usage_unknown",
    "no",
    "platform",
    meaning="A ResourceQuota refuses the workload's pods because its usage has not been computed.",
    fix="This passes within seconds of creating a quota. If it lasts, check kube-controller-manager.",
    confirm=(_QUOTA, _REFUSALS),
)
QUEUE = Cause(
    "quota",
    "queue",
    "no",
    "application",
    meaning="A batch scheduler holds the pod because its queue is over quota.",
    fix="Wait for the queue's other jobs to end, or raise the queue's quota.",
    confirm=(_POD,),
    held=True,
)
QUEUE_MISSING = Cause(
    "quota",
    "queue_missing",
    "no",
    "application",
    meaning="The job names a queue that does not exist, so it is never admitted.",
    fix="Correct the queue's name on the job, or have the queue created.",
    confirm=(_QUEUED_JOBS, _QUEUES),
    detail="the queue's name",
)
QUEUE_INACTIVE = Cause(
    "quota",
    "queue_inactive",
    "no",
    "platform",
    meaning="The job's queue admits nothing: it is stopped or closed, or lacks something that it refers to.",
    fix="Read the queue's status. Create the flavor or check that it lacks, or ask whoever stopped it.",
    confirm=(_QUEUED_JOBS, _QUEUES),
    detail="the queue's name",
)
QUEUE_TOO_SMALL = Cause(
    "quota",
    "queue_too_small",
    "no",
    "application",
    meaning="The job's queue could not admit it even when empty.",
    fix="Ask for less, use another queue, or have the queue's quota raised or the resource added to it.",
    confirm=(_QUEUED_JOBS, _QUEUES),
    detail="the queue's name",
)

WEBHOOK_UNREACHABLE = Cause(
    "admission",
    "webhook_unreachable",
    "no",
    "platform",
    meaning="An admission webhook does not answer, so the pods that it covers are never created.",
    fix="Bring back the webhook's pods, its certificate, or the API server's route to it. If its own pods "
    "are refused too, exempt their namespace in its configuration.",
    confirm=(_REFUSALS, _WEBHOOKS),
    detail="the webhook's name",
)
WEBHOOK_DENIED = Cause(
    "admission",
    "webhook_denied",
    "no",
    "application",
    meaning="An admission webhook denies the workload's pods, so they are never created.",
    fix="Change what its message names, or ask the webhook's owners for an exception.",
    confirm=(_REFUSALS, _WEBHOOKS),
    detail="the webhook's name",
)
POLICY = Cause(
    "admission",
    "policy",
    "no",
    "application",
    meaning="An admission policy denies the workload's pods, so they are never created.",
    fix="Change what its message names, or ask the policy's owners for an exception.",
    confirm=(_REFUSALS, "kubectl get validatingadmissionpolicies,validatingadmissionpolicybindings"),
)
POD_SECURITY = Cause(
    "admission",
    "pod_security",
    "no",
    "application",
    meaning="The workload's pods break the Pod Security level that their namespace enforces.",
    fix="Set the security context that the message asks for, or run them in a namespace that allows more.",
    confirm=(_REFUSALS, "kubectl get namespace $NS --show-labels"),
    detail="the level",
)
SERVICE_ACCOUNT_MISSING = Cause(
    "admission",
    "service_account_missing",
    "no",
    "application",
    meaning="The workload's pods name a ServiceAccount that does not exist.",
    fix="Create it in the workload's namespace, or correct serviceAccountName.",
    confirm=(_REFUSALS, "kubectl -n $NS get serviceaccounts"),
    detail="the account's name",
)
PRIORITY_CLASS_MISSING = Cause(
    "admission",
    "priority_class_missing",
    "no",
    "application",
    meaning="The workload's pods name a PriorityClass that does not exist.",
    fix="Create the class, or correct priorityClassName.",
    confirm=(_REFUSALS, "kubectl get priorityclasses"),
    detail="the class's name",
)
RUNTIME_CLASS_MISSING = Cause(
    "admission",
    "runtime_class_missing",
    "no",
    "application",
    meaning="The workload's pods name a RuntimeClass that does not exist.",
    fix="Create the class, or correct runtimeClassName.",
    confirm=(_REFUSALS, "kubectl get runtimeclasses"),
    detail="the class's name",
)
LIMIT_RANGE = Cause(
    "admission",
    "limit_range",
    "no",
    "application",
    meaning="The workload's requests or limits are outside what a LimitRange allows.",
    fix="Bring them within its bounds, or widen the LimitRange.",
    confirm=(_REFUSALS, "kubectl -n $NS describe limitranges"),
)
INVALID = Cause(
    "admission",
    "invalid",
    "no",
    "application",
    meaning="The workload's pods are not valid, so they are never created.",
    fix="Correct the field that the message names. If the template does not set it, a LimitRange's default "
    "or a mutating webhook does.",
    confirm=(_REFUSALS, "kubectl -n $NS describe limitranges"),
)
REFUSED = Cause(
    "admission",
    "refused",
    "no",
    "application",
    meaning="The API server refuses to create the workload's pods.",
    fix="Read its message. Once that is corrected, the controller can take up to 17 minutes to try again.",
    confirm=(_REFUSALS,),
)

CORDONED = Cause(
    "node-state",
    "cordoned",
    "maybe",
    "platform",
    meaning="Nodes that the pod needs are cordoned.",
    fix="Finish the maintenance or upgrade, then run kubectl uncordon on them.",
    confirm=("kubectl get nodes --field-selector spec.unschedulable=true",),
)
NOT_READY = Cause(
    "node-state",
    "not_ready",
    "maybe",
    "platform",
    meaning="Nodes that the pod needs are not ready or cannot be reached.",
    fix="Repair or replace them: check the machine, its kubelet and its network.",
    confirm=("kubectl get nodes", _NODES),
)
PRESSURE = Cause(
    "node-state",
    "pressure",
    "maybe",
    "platform",
    meaning="Nodes that the pod needs are running out of memory, disk or process IDs.",
    fix="Find what fills them, and set limits on it or give the nodes more.",
    confirm=(_TAINTS, _NODES),
    detail="`memory`, `disk` or `pid`",
)
STARTING = Cause(
    "node-state",
    "starting",
    "no",
    "platform",
    meaning="Nodes that the pod needs have joined and are still being set up.",
    fix="Wait a few minutes. If the start-up taint stays, check the agent that removes it.",
    confirm=(_TAINTS, "kubectl get daemonsets -A"),
)
DRAINING = Cause(
    "node-state",
    "draining",
    "yes",
    "platform",
    meaning="Nodes that the pod needs are being removed.",
    fix="Check that replacements are coming, and that no disruption budget holds up the drain.",
    confirm=(_TAINTS, "kubectl get pdb -A"),
)
NO_NODES = Cause(
    "node-state",
    "no_nodes",
    "yes",
    "platform",
    meaning="The cluster has no nodes.",
    fix="Add nodes, or find out why they do not register.",
    confirm=("kubectl get nodes",),
)
AWAITING_NODE = Cause(
    "node-state",
    "awaiting_node",
    "yes",
    "platform",
    meaning="No present node suits the pod, and an autoscaler is adding one or is about to.",
    fix="Wait. The cause changes if no node comes in the usual time.",
    confirm=(_POD, _POOLS),
    detail="the pool's name",
    passing=True,
)
POOL_NOT_READY = Cause(
    "node-state",
    "pool_not_ready",
    "yes",
    "platform",
    meaning="The autoscaler's pool for the pod is not ready, or its new machines do not become nodes.",
    fix="Read the conditions of the NodePool, its NodeClass and its NodeClaims, or the node group's backoff. "
    "Check the cloud's quota and capacity, and the role, network and image of the machines.",
    confirm=(_POOLS, "kubectl describe nodeclaims"),
    detail="the pool's name",
)
POOL_STALLED = Cause(
    "node-state",
    "pool_stalled",
    "yes",
    "platform",
    meaning="An autoscaler's pool could give the pod a node, and has not in the usual time.",
    fix="Check that the autoscaler runs, and read what its log says of the pool.",
    confirm=(_POD, _POOLS),
    detail="the pool's name",
)
NODE_GONE = Cause(
    "node-state",
    "node_gone",
    "no",
    "platform",
    meaning="The pod is assigned to a node that does not exist.",
    fix="Correct spec.nodeName if it was set by hand. Kubernetes deletes such pods in about a minute.",
    confirm=(_field(".spec.nodeName"), "kubectl get nodes"),
)

SCHEDULING_GATE = Cause(
    "gated",
    "scheduling_gate",
    "no",
    "application",
    meaning="A scheduling gate holds the pod until the controller that set it lets go.",
    fix="Ask that controller. Kueue gives its reason on the Workload object.",
    confirm=(_field(".spec.schedulingGates"),),
    detail="the gate's name",
    held=True,
)
QUEUED = Cause(
    "gated",
    "queued",
    "no",
    "application",
    meaning="The job waits its turn in a Kueue or Volcano queue.",
    fix="Wait for the queue's other jobs to end or for its admission checks, or have its quota raised.",
    confirm=(_QUEUED_JOBS, _QUEUES),
    detail="the queue's name",
    held=True,
)
GANG = Cause(
    "gated",
    "gang",
    "maybe",
    "application",
    meaning="The pod waits until enough of its group can be placed together.",
    fix="Check that the whole group exists, and why its other members do not fit.",
    confirm=("kubectl -n $NS describe podgroups", _POD),
    held=True,
)

WAITING = Cause(
    "scheduler",
    "waiting",
    "no",
    "platform",
    meaning="The pod's scheduler has given no verdict that fits the cluster as it is now.",
    fix="This is normal for seconds. If it lasts, check spec.schedulerName and that the scheduler runs.",
    confirm=(_field(".spec.schedulerName"), "kubectl -n kube-system get lease kube-scheduler -o yaml"),
    detail="the scheduler's name, if it has given no verdict at all",
    passing=True,
)
SCHEDULER_ERROR = Cause(
    "scheduler",
    "error",
    "no",
    "platform",
    meaning="The scheduler failed while placing or binding the pod.",
    fix="Read the error and the scheduler's log. Check its extenders, and webhooks on pods/binding.",
    confirm=(_POD,),
)
GANG_INCOMPLETE = Cause(
    "scheduler",
    "gang_incomplete",
    "no",
    "application",
    meaning="Volcano has let the pod's group in, and places none of it while it has too few pods.",
    fix="Find why the other pods are not created, or lower the PodGroup's minMember.",
    confirm=("kubectl -n $NS describe podgroups.scheduling.volcano.sh", _REFUSALS),
)
REJECTED = Cause(
    "scheduler",
    "rejected",
    "no",
    "application",
    meaning="The scheduler does not accept the pod as it is written.",
    fix="Change what the message names, in the pod or in the scheduler's profile, and create the pod again.",
    confirm=(_POD,),
)

IMAGE_PULL = Cause(
    "startup",
    "image_pull",
    "no",
    "application",
    meaning="The node cannot pull one of the pod's images.",
    fix="Check the image's name and tag, the pull secret, and the node's route to the registry.",
    confirm=(_POD,),
)
CONTAINER_CONFIG = Cause(
    "startup",
    "container_config",
    "no",
    "application",
    meaning="The kubelet cannot create one of the pod's containers.",
    fix="Create the Secret, ConfigMap or key that it refers to, or correct its security context.",
    confirm=(_POD,),
)
VOLUME_MOUNT = Cause(
    "startup",
    "volume_mount",
    "no",
    "application",
    meaning="One of the pod's volumes cannot be attached or mounted.",
    fix="Create the Secret or ConfigMap that it mounts, or check the CSI driver. A disk that another "
    "node holds is free once the pod there has gone.",
    confirm=(_POD, "kubectl get volumeattachments"),
)
SANDBOX = Cause(
    "startup",
    "sandbox",
    "maybe",
    "platform",
    meaning="The node cannot set up the pod's sandbox or network.",
    fix="Check the node's network plugin and container runtime, and whether IP addresses have run out.",
    confirm=(_POD, _ON_ITS_NODE),
)
DEVICE_SETUP = Cause(
    "startup",
    "device_setup",
    "no",
    "platform",
    meaning="The node's DRA driver cannot prepare a device that the pod was allocated.",
    fix="Check that the driver runs on that node, and read its log.",
    confirm=(_POD, _ON_ITS_NODE),
)
INIT_CONTAINERS = Cause(
    "startup",
    "init_containers",
    "no",
    "application",
    meaning="The pod's init containers are still running or keep failing.",
    fix="Read their logs to see what they wait for.",
    confirm=("kubectl -n $NS logs $POD --all-containers --prefix --ignore-errors",),
    passing=True,
)
CREATING = Cause(
    "startup",
    "creating",
    "no",
    "platform",
    meaning="The pod has a node, and the kubelet has reported no trouble.",
    fix="This is normal while images download. If it lasts, check the kubelet.",
    confirm=(_POD,),
    passing=True,
)

UNRECOGNIZED = Cause(
    "unknown",
    "unrecognized",
    "maybe",
    "platform",
    meaning="The scheduler refuses the pod in words that the exporter does not know, or the pod is past "
    "one of the exporter's limits, which the workload's page then names.",
    fix="Read the scheduler's message, and report a new wording to this project so that it can be added.",
    confirm=(_POD,),
)

BLIND = Cause(
    "exporter",
    "blind",
    "no",
    "platform",
    meaning="No exporter sees the whole cluster. If the alert names what is missing, the rest still alerts. "
    "Otherwise the gauges are old or absent, and no new alert about pods can fire.",
    fix="If the exporter is not running, find out why. If it is, its log names the watch that fails: "
    "restore the permission, or its route to the API server. If it is fresh and Prometheus does not know, "
    "check that the ServiceMonitor is selected.",
    confirm=(
        f"kubectl get pods -A {_EXPORTER}",
        f"kubectl logs {_EXPORTER} -n "
        f"\"$(kubectl get pods -A {_EXPORTER} -o 'jsonpath={{.items[0].metadata.namespace}}')\"",
    ),
)
"""No pod has this cause. It is the runbook entry of PendingPodsExporterBlind."""
