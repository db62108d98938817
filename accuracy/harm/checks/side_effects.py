"""A lost QoS class, an autoscaler that counts in shares of the request, and whoever will undo a patch."""

from accuracy.harm.observer import name_of, uid
from accuracy.harm.workload import template_of

GITOPS = {
    "argocd.argoproj.io/tracking-id": "Argo",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "meta.helm.sh/release-name": "Helm",
}


def check(workload, fix, history):
    words = " ".join([fix["cost"], *(step["text"] for step in fix["steps"])])
    first, *_, last = [top for top in history.versions(workload.kind) if workload.is_(top)] * 2
    old_pods = set(map(uid, history.start["Pod"]))
    new_pods = [pod for pod in history.versions("Pod") if workload.has(pod) and uid(pod) not in old_pods]
    was_guaranteed = _is_guaranteed(template_of(first)["spec"])
    is_lost = was_guaranteed and any(pod["status"]["qosClass"] != "Guaranteed" for pod in new_pods)
    if is_lost and "Guaranteed" not in words and "QoS" not in words:
        yield "its pods are no longer Guaranteed"
    for autoscaler in history.start["HorizontalPodAutoscaler"]:
        changed = any(
            _requests(first, name) != _requests(last, name) for name in _shares(autoscaler, workload)
        )
        if changed and name_of(autoscaler) not in words:
            yield f"the autoscaler {name_of(autoscaler)} targets a share of the request that changed"
    if first["spec"] != last["spec"]:
        yield from (f"{name} may undo the patch" for name in _managers(first) if name not in words)


def _is_guaranteed(spec):
    resources = [container["resources"] for container in spec["containers"]]
    return all(
        each.get("limits", {}).keys() >= {"cpu", "memory"}
        and each["limits"] == each.get("requests", each["limits"])
        for each in resources
    )


def _shares(autoscaler, workload):
    target = autoscaler["spec"]["scaleTargetRef"]
    if (target["kind"], autoscaler["metadata"]["namespace"], target["name"]) != workload:
        return []
    resources = (metric["resource"] for metric in autoscaler["spec"]["metrics"] if "resource" in metric)
    return [each["name"] for each in resources if each["target"]["type"] == "Utilization"]


def _requests(top, resource):
    return [
        each["resources"].get("requests", {}).get(resource) for each in template_of(top)["spec"]["containers"]
    ]


def _managers(top):
    metadata = top["metadata"]
    marks = metadata.get("labels", {}) | metadata.get("annotations", {})
    owners = [owner["name"] for owner in metadata.get("ownerReferences", ())]
    return owners + [tool for mark, tool in GITOPS.items() if mark in marks]
