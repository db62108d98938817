"""What the real admission plugins do to the real controllers' pods, on a plane that has them all."""

from lab import objects as o
from lab.admission import DEAD, DENIED, FORBIDDEN_BY_POLICY, label_namespace
from lab.processes import wait_for
from lab.scenario import create_quota
from tests.situations.case import case

NO_APP = "no/application"


def limit_range(**limits):
    spec = {"limits": [{"type": "Container", **limits}]}
    return {"kind": "LimitRange", "metadata": {"name": "bounds"}, "spec": spec}


def default_selector(kube):
    annotations = {"scheduler.alpha.kubernetes.io/node-selector": "tier=apps"}
    kube.patch("Namespace", kube.namespace, {"metadata": {"annotations": annotations}})
    wait_for(lambda: "nodeSelector" in kube.would_admit(o.pod("probe")))


def refused(name, cluster, spec, finding, advice=NO_APP, **words):
    return case(name, cluster, o.deployment("stuck", 2, **spec), finding, advice, **words)


SITUATIONS = [
    refused(
        "a dead webhook",
        [label_namespace(DEAD)],
        {},
        "admission/webhook_unreachable/dead.example.com",
        "no/platform",
        says=["dead.example.com does not answer", 'service "gone" not found'],
        never=["?timeout"],
    ),
    case(
        "a dead webhook and a Job",
        [label_namespace(DEAD)],
        o.job("stuck"),
        "admission/webhook_unreachable/dead.example.com",
        "no/platform",
    ),
    case(
        "a webhook that speaks of quotas denies a StatefulSet",
        [label_namespace(DENIED)],
        o.stateful_set("stuck", 2),
        "admission/webhook_denied/strict.example.com",
        NO_APP,
        says=["exceeded quota: licences"],
    ),
    refused(
        "a ValidatingAdmissionPolicy",
        [label_namespace(FORBIDDEN_BY_POLICY)],
        {},
        "admission/policy",
        says=["The policy needs-a-team", "every pod needs a team"],
    ),
    case(
        "Pod Security and a DaemonSet",
        [o.node("n"), label_namespace({"pod-security.kubernetes.io/enforce": "restricted"})],
        o.daemon_set("stuck"),
        "admission/pod_security/restricted",
        NO_APP,
        says=["allowPrivilegeEscalation"],
    ),
    refused(
        "a missing ServiceAccount",
        [],
        {"serviceAccountName": "builder"},
        "admission/service_account_missing/builder",
        says=["Create the ServiceAccount builder"],
    ),
    refused(
        "a missing PriorityClass", [], {"priorityClassName": "hihg"}, "admission/priority_class_missing/hihg"
    ),
    refused(
        "a missing RuntimeClass", [], {"runtimeClassName": "runsc"}, "admission/runtime_class_missing/runsc"
    ),
    refused(
        "a LimitRange's maximum",
        [limit_range(max={"cpu": "1"})],
        {"containers": [o.container() | {"resources": {"limits": {"cpu": "2"}}}]},
        "admission/limit_range",
        says=["maximum cpu usage per Container is 1, but limit is 2"],
    ),
    refused(
        "a LimitRange's minimum and ratio",
        [limit_range(min={"memory": "1Gi"}, maxLimitRequestRatio={"cpu": "2"})],
        {"cpu": "1", "memory": "1Mi"},
        "admission/limit_range",
    ),
    refused(
        "a LimitRange's default limit under the request",
        [limit_range(default={"cpu": "1"})],
        {"cpu": "2"},
        "admission/invalid",
        says=["must be less than or equal to cpu limit of 1"],
    ),
    refused(
        "a selector that conflicts with the namespace's",
        [default_selector],
        {"nodeSelector": {"tier": "batch"}},
        "admission/refused",
        says=["conflicts with its namespace node label selector"],
    ),
    case(
        "a namespace's default selector strands a DaemonSet's pod",
        [o.node("dock-0"), o.node("app-0", labels={"tier": "apps"}, taints=["elsewhere"]), default_selector],
        o.daemon_set("stuck"),
        "affinity/no_matching_node/tier",
        NO_APP,
        says=["pins it to dock-0, which lacks tier=apps", "scheduler.alpha.kubernetes.io/node-selector"],
        never=["metadata.name"],
    ),
    refused(
        "a critical priority class without its quota",
        [],
        {"priorityClassName": "system-node-critical"},
        "quota/exceeded",
        says=["namespace has none", "Create a ResourceQuota with the scope", "system-node-critical"],
        never=["Raise"],
    ),
    refused(
        "a quota on several resources",
        [lambda kube: create_quota(kube, {"requests.cpu": "1", "requests.memory": "1Gi"})],
        {"cpu": "2", "memory": "3Gi"},
        "quota/exceeded/requests.cpu,requests.memory",
        says=[
            "quota budget",
            "requests.cpu has 0 used of 1, and one more needs 2",
            "needs 3Gi",
            "2 more pods",
        ],
    ),
    refused(
        "a quota that needs limits",
        [lambda kube: create_quota(kube, {"limits.cpu": "1"})],
        {},
        "quota/request_unspecified",
        says=["quota budget", "must specify limits.cpu for: app"],
    ),
]
