"""The demo's cluster: a shop with stuck pods of every reason."""

from lab import autoscalers, devices, kueue
from lab import objects as o
from lab.fixes import is_placed
from lab.kubelet import Kubelet, start
from lab.processes import wait_for

EXPECTED = {
    "shop/checkout/resource/insufficient/cpu": 3,
    "shop/cart/affinity/pod_anti_affinity": 1,
    "shop/search/resource/too_large/memory": 1,
    "shop/thumbnails/affinity/no_matching_node/disktype": 2,
    "shop/storefront/startup/image_pull": 1,
    "ml/trainer/taint/untolerated/nvidia.com/gpu": 2,
    "ml/embeddings/affinity/no_matching_node/karpenter.sh/nodepool": 1,
    "ml/sweep/gated/scheduling_gate/kueue.x-k8s.io/admission": 1,
    "ml/notebook/scheduler/waiting/volcano": 1,
    "ml/render/unknown/unrecognized": 1,
    "data/postgres/pvc/storage_class_missing/fast-sdd": 1,
    "data/indexer/node-state/cordoned": 2,
    "data/exports/admission/priority_class_missing/nightly": 2,
    "team-a/reports/quota/exceeded/pods": 4,
}
EXPECTED_BEYOND = {
    "data/transcoder/resource/insufficient/cpu": 3,
    "ml/finetune/gated/queued/research": 2,
    "ml/evaluate/quota/queue_missing/experimnets": 1,
    "ml/inference/resource/device_claim/gpu.example.com": 1,
}
"""What `populate_beyond_the_scheduler` adds."""
LABELS = ("namespace", "workload", "reason", "cause", "detail")


def create_quota(kube, hard):
    kube.create(o.quota(hard))
    wait_for(lambda: kube.get("ResourceQuota", "budget")["status"].get("used"), what="the quota's usage")


def give_verdict(kube, name, message, reason="Unschedulable"):
    """Answers for a scheduler that the lab does not have."""
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    kube.set_status("Pod", name, conditions=[condition])


def waiting_container(reason, name="app"):
    state = {"waiting": {"reason": reason}}
    return {"name": name, "state": state, "image": "", "imageID": "", "ready": False, "restartCount": 0}


def bring_up(kube, workload):
    """Until all its pods run."""
    kind, name = workload["kind"], workload["metadata"]["name"]
    kube.create(workload)
    with Kubelet(kube, f"app={name}"):
        wait_for(lambda: is_placed(kube, kind, name) and not is_starting(kube, name), what=f"{name} to run")


def is_starting(kube, app):
    return bool(kube.list("Pod", labelSelector=f"app={app}", fieldSelector="status.phase=Pending"))


def roll_out(kube, workload):
    """Brings it up, and then starts a new revision."""
    bring_up(kube, workload)
    change = {"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}}
    kube.patch(workload["kind"], workload["metadata"]["name"], change)


def kubelet(client, seconds):
    """Pods in every namespace take that long to start and to stop. One whose container waits stays stuck."""

    def is_stuck(pod):
        return any("waiting" in each["state"] for each in pod["status"].get("containerStatuses", ()))

    return Kubelet(client, everywhere=True, start_after=seconds, stop_after=seconds, skip=is_stuck)


def populate(client):
    shop, ml, data, team = (client.within(name) for name in ("shop", "ml", "data", "team-a"))
    client.create(
        o.node("control-plane-0", taints=[o.CONTROL_PLANE]),
        *o.nodes("web", 3),
        *o.nodes("general", 4),
        *o.nodes("batch", 2, cordoned=True),
        *o.nodes("gpu", 2, taints=[f"{o.GPU}=present"], offers={o.GPU: "4"}),
        o.storage_class("fast-ssd"),
    )
    for index in range(3):
        shop.run(o.pod(f"cache-{index}", nodeName=f"web-{index}", cpu="3800m"))
    roll_out(shop, o.deployment("cart", 3, pool="web", affinity=o.apart_from("cart")))

    shop.create(
        o.deployment("checkout", 3, pool="web", cpu="500m"),
        o.deployment("search", 1, pool="general", memory="100Gi"),
        o.deployment("thumbnails", 2, nodeSelector={"disktype": "nvme"}),
        o.pod("storefront", nodeName="general-0"),
    )
    shop.set_status("Pod", "storefront", containerStatuses=[waiting_container("ImagePullBackOff")])
    ml.create(
        o.job("trainer", parallelism=2, devices={o.GPU: "1"}),
        o.deployment("embeddings", 1, pool="gpus", devices={o.GPU: "8"}),
        o.pod("sweep", schedulingGates=[{"name": "kueue.x-k8s.io/admission"}]),
        o.pod("notebook", schedulerName="volcano"),
        o.pod("render", schedulerName="in-house"),
    )
    give_verdict(ml, "render", "no licence seat is free")
    data.create(
        o.stateful_set("postgres", 1, claims=[o.claim("data", "fast-sdd")]),
        o.deployment("indexer", 2, pool="batch"),
        o.deployment("exports", 2, priorityClassName="nightly"),
    )
    create_quota(team, {"pods": "1"})
    team.create(o.deployment("reports", 5, pool="general"))
    [pod] = wait_for(lambda: team.list("Pod", fieldSelector="spec.nodeName!="), what="the pod within quota")
    start(team, pod["metadata"]["name"])


def populate_beyond_the_scheduler(client, custom):
    """A pool at its limit, a queue and a device claim. It writes what Karpenter and Kueue would."""
    data, ml = client.at("data"), client.at("ml")
    size, used = autoscalers.of_type("m.large"), {"cpu": "4"}
    custom.create(autoscalers.node_pool("video", size, taints=["video"], limits={"cpu": "4"}, used=used))
    labels = {autoscalers.INSTANCE_TYPE: "m.large"}
    client.create(o.node("video-0", pool="video", taints=["video"], labels=labels))
    spec = {"pool": "video", "cpu": "3", "tolerations": o.tolerate("video")}
    data.run(o.pod("archiver", nodeName="video-0", **spec))
    data.create(o.deployment("transcoder", 3, **spec))

    quota = kueue.cluster_queue("research", kueue.group(default={o.GPU: 8}))
    in_use = [{"name": "default", "resources": [{"name": o.GPU, "total": "6"}]}]
    custom.create(
        kueue.flavor(),
        kueue.with_status(quota, kueue.condition("Active", True), flavorsReservation=in_use),
        kueue.local_queue("experiments", "research", namespace="ml"),
    )
    lacks = f"insufficient unused quota for {o.GPU} in flavor default, 2 more needed"
    _enqueue(ml, custom, "finetune", "experiments", 2, f"couldn't assign flavors to pod set main: {lacks}")
    _enqueue(ml, custom, "evaluate", "experimnets", 1, "LocalQueue experimnets doesn't exist")

    client.create(devices.device_class(), devices.resource_slice("gpu-0", devices.gpus(2, model="A100")))
    ml.create(devices.template("gpu", devices.exactly(f'{devices.attribute("model")} == "a100"')))
    ml.create(o.deployment("inference", 1, tolerations=o.tolerate(o.GPU), **devices.claiming("gpu")))


def _enqueue(kube, custom, name, queue, pods, message):
    gpus = {o.GPU: "2"}
    job = kube.create(kueue.job(name, queue, pods, devices=gpus))
    workload = kueue.workload(name, queue, kueue.pod_set(pods, devices=gpus), namespace=kube.namespace)
    workload["metadata"]["ownerReferences"][0]["uid"] = job["metadata"]["uid"]
    custom.create(
        kueue.with_status(
            workload, kueue.condition("QuotaReserved", False, message=message, at=o.timestamp())
        )
    )
