"""Every field that the simulation either follows, or knows to bear on nothing that it says.

A field that is on none of these lists becomes a doubt, so one that Kubernetes adds is never overlooked.
"""

import json
from collections.abc import Iterator
from functools import lru_cache

from exporter.model.controllers import Controller
from exporter.model.pod_spec import containers
from exporter.model.pods import DEFAULT_SCHEDULER
from exporter.model.storage import ClaimRequest

_POD = {
    *("containers", "initContainers", "resources", "overhead", "volumes", "runtimeClassName"),
    *("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "schedulerName"),
    *("priority", "priorityClassName", "preemptionPolicy", "serviceAccount", "serviceAccountName"),
    *("securityContext", "hostNetwork", "hostPID", "hostIPC", "hostUsers", "os", "activeDeadlineSeconds"),
    *("restartPolicy", "terminationGracePeriodSeconds", "dnsPolicy", "dnsConfig", "hostAliases"),
    *("automountServiceAccountToken", "imagePullSecrets", "enableServiceLinks", "shareProcessNamespace"),
    *("hostname", "hostnameOverride", "subdomain", "setHostnameAsFQDN", "readinessGates"),
    "resourceClaims",
}
_DEVICE_CLAIM = {"name", "resourceClaimName", "resourceClaimTemplateName"}
_CONTAINER = {
    *("name", "image", "imagePullPolicy", "resources", "resizePolicy", "ports", "restartPolicy"),
    *("securityContext", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle", "volumeDevices"),
    *("workingDir", "terminationMessagePath", "terminationMessagePolicy", "stdin", "stdinOnce", "tty"),
}
_VOLUME = {
    *("name", "persistentVolumeClaim", "ephemeral", "configMap", "secret", "projected", "downwardAPI"),
    *("emptyDir", "hostPath", "nfs", "csi", "image"),
}
_CONTROLLER = {
    *("template", "selector", "replicas", "minReadySeconds", "revisionHistoryLimit"),
    *("strategy", "paused", "progressDeadlineSeconds"),
    *("updateStrategy", "podManagementPolicy", "serviceName", "ordinals", "volumeClaimTemplates"),
    "persistentVolumeClaimRetentionPolicy",
    *("parallelism", "completions", "completionMode", "manualSelector", "suspend", "backoffLimit"),
    *("backoffLimitPerIndex", "maxFailedIndexes", "podFailurePolicy", "podReplacementPolicy"),
    *("successPolicy", "activeDeadlineSeconds", "ttlSecondsAfterFinished"),
}
_CLAIM = {"accessModes", "resources", "storageClassName", "volumeMode", "selector", "volumeName"}


@lru_cache(maxsize=64)
def doubts_about_pod(written: bytes) -> tuple[str, ...]:
    spec = {name: value for name, value in json.loads(written).items() if value}
    unknown = [
        *sorted(spec.keys() - _POD),
        *(f"containers[].{name}" for each in containers(spec) for name in sorted(each.keys() - _CONTAINER)),
        *(f"volumes[].{name}" for each in spec.get("volumes", ()) for name in sorted(each.keys() - _VOLUME)),
        *(
            f"resourceClaims[].{name}"
            for each in spec.get("resourceClaims", ())
            for name in sorted(each.keys() - _DEVICE_CLAIM)
        ),
    ]
    doubts = [f"Its pods' spec.{name} is not modelled." for name in dict.fromkeys(unknown)]
    if (scheduler := spec.get("schedulerName", DEFAULT_SCHEDULER)) != DEFAULT_SCHEDULER:
        doubts.append(f"The simulation is of kube-scheduler, and {scheduler} may go by other rules.")
    return tuple(doubts)


def doubts_about_controller(controller: Controller) -> Iterator[str]:
    for name in controller.fields:
        if name not in _CONTROLLER:
            yield f"The {controller.kind}'s spec.{name} is not modelled."


def doubts_about_claim(request: ClaimRequest) -> Iterator[str]:
    return (f"Its claim's spec.{name} is not modelled." for name in request.fields if name not in _CLAIM)


def doubts_about_namespace(annotations: tuple[str, ...]) -> Iterator[str]:
    return (f"What its namespace's {key} does to new pods is not modelled." for key in annotations)
