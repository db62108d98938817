"""The kinds that only the closer look lists."""

from dataclasses import replace
from functools import partial
from typing import Any

from exporter.kube.decode import policies, storage, webhooks
from exporter.kube.decode.cordons import CordonObject
from exporter.kube.decode.nodes import NodeUsageObject
from exporter.kube.decode.pod_infos import PodInfoObject
from exporter.kube.queries import ACTIVE_PODS, Query, full_name, listed

_ADMISSION, _STORAGE = "admissionregistration.k8s.io", "storage.k8s.io"


def _webhooks(plural: str, *, mutates: bool) -> Query[Any]:
    model = webhooks.WebhookConfigurationObject
    return Query(plural, plural, model, partial(model.value, mutates=mutates), group=_ADMISSION)


QUEUED_PODS = replace(ACTIVE_PODS, convert=PodInfoObject.queued).only("spec.nodeName=")
CORDONS = listed("nodes", CordonObject, selector=("spec.unschedulable=true",), page_size=100)
NODE_USAGE = listed("nodes", NodeUsageObject, group="metrics.k8s.io", version="v1beta1", page_size=0)

OWN_NAMESPACE = listed("namespaces", policies.OwnNamespaceObject)
QUOTAS = listed("resourcequotas", policies.QuotaObject, namespaced=True)
LIMIT_RANGES = listed("limitranges", policies.LimitRangeObject, namespaced=True)
SERVICE_ACCOUNTS = listed("serviceaccounts", policies.ServiceAccountObject, namespaced=True)
PRIORITY_CLASSES = listed("priorityclasses", policies.PriorityClassObject, group="scheduling.k8s.io")
RUNTIME_CLASSES = listed("runtimeclasses", policies.RuntimeClassObject, group="node.k8s.io")
MUTATING_WEBHOOKS = _webhooks("mutatingwebhookconfigurations", mutates=True)
VALIDATING_WEBHOOKS = _webhooks("validatingwebhookconfigurations", mutates=False)
ADMISSION_POLICIES = listed("validatingadmissionpolicies", webhooks.AdmissionPolicyObject, group=_ADMISSION)
POLICY_BINDINGS = listed("validatingadmissionpolicybindings", webhooks.PolicyBindingObject, group=_ADMISSION)

BUDGETS = listed(
    "poddisruptionbudgets", policies.DisruptionBudgetObject, key=full_name, group="policy", namespaced=True
)
AUTOSCALERS = listed(
    "horizontalpodautoscalers",
    policies.HorizontalPodAutoscalerObject,
    group="autoscaling",
    version="v2",
    namespaced=True,
)

ATTACH_LIMITS = listed("csinodes", storage.CsiNodeObject, group=_STORAGE)
CSI_DRIVERS = listed("csidrivers", storage.CsiDriverObject, group=_STORAGE)
STORAGE_CAPACITIES = listed(
    "csistoragecapacities", storage.StorageCapacityObject, key=full_name, group=_STORAGE, namespaced=True
)
