"""Kueue's objects, in either API version."""

from lab import objects as o

V1, V2 = "kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1beta2"
QUEUE_LABEL, GATE = "kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/admission"


def _object(kind, name, version, spec, namespace=None):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def flavor(name="default", *, version=V2, **spec):
    return _object("ResourceFlavor", name, version, spec)


def group(**flavors):
    """By flavor and resource: the nominal quota, or a tuple of that and the borrowing and lending limits."""

    def quota(resource, amounts):
        keys = "nominalQuota", "borrowingLimit", "lendingLimit"
        pairs = zip(keys, amounts if isinstance(amounts, tuple) else [amounts], strict=False)
        return {"name": resource} | {key: str(amount) for key, amount in pairs if amount is not None}

    quotas = [
        {"name": name, "resources": [quota(*q) for q in each.items()]} for name, each in flavors.items()
    ]
    return {"coveredResources": list(next(iter(flavors.values()))), "flavors": quotas}


def cluster_queue(name, *groups, cohort=None, version=V2, **spec):
    member = {"cohortName" if version == V2 else "cohort": cohort} if cohort else {}
    spec = {"namespaceSelector": {}, "resourceGroups": list(groups)} | member | spec
    return _object("ClusterQueue", name, version, spec)


def cohort(name, *groups, parent=None, version=V2):
    child = {"parent" if version.endswith("alpha1") else "parentName": parent} if parent else {}
    return _object("Cohort", name, version, {"resourceGroups": list(groups)} | child)


def local_queue(name, cluster_queue, *, namespace="shop", version=V2, **spec):
    return _object("LocalQueue", name, version, {"clusterQueue": cluster_queue} | spec, namespace)


def job(name, queue, pods=1, **spec):
    made = o.job(name, pods, pods, **spec)
    made["metadata"]["labels"] = {QUEUE_LABEL: queue}
    made["spec"]["suspend"] = True
    return made


def pod_set(count=1, name="main", **spec):
    return {"name": name, "count": count, "template": {"spec": o.pod_spec(**spec)}}


def workload(owner, queue, *pod_sets, kind="Job", api="batch/v1", namespace="shop", version=V2, **spec):
    """The Workload that Kueue makes for a job named `owner`, before it has a status."""
    name = f"{kind}-{owner}".lower()
    made = _object("Workload", f"{name}-1a2b3", version, {"queueName": queue}, namespace)
    reference = {"apiVersion": api, "kind": kind, "name": owner, "uid": name, "controller": True}
    made["metadata"]["ownerReferences"] = [reference]
    made["spec"] |= {"podSets": list(pod_sets)} | spec
    return made


def condition(kind, status, reason="", message="", at=None):
    said = {"type": kind, "status": str(status), "reason": reason, "message": message}
    return said | ({"lastTransitionTime": at} if at else {})


def with_status(item, *conditions, **fields):
    return item | {"status": {"conditions": list(conditions), **fields}}
