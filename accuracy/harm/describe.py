"""The cluster and a fix in a few lines each, for the report of a failure."""

import json

from accuracy.harm.observer import full_name, is_deleted, name_of
from lab import objects as o


def cluster_in_words(observer, workload):
    pods = sorted(observer.objects("Pod"), key=full_name)
    lines = []
    for node in sorted(observer.objects("Node"), key=name_of):
        lines += [_node(node), *(_pod(pod) for pod in pods if pod["spec"].get("nodeName") == name_of(node))]
    lines += ["no node", *(_pod(pod) for pod in pods if "nodeName" not in pod["spec"])]
    for budget in observer.objects("PodDisruptionBudget"):
        lines.append(f"budget {full_name(budget)}: {budget['status']['disruptionsAllowed']} allowed")
    return "\n".join([*lines, f"spec: {json.dumps(workload.top(observer)['spec'])}"])


def waiting_in_words(observer, workload):
    return [
        f"{name_of(pod)}: {' '.join(each.get('message', '') for each in pod['status'].get('conditions', ()))}"
        + (f"cannot start on {pod['spec']['nodeName']}" if "nodeName" in pod["spec"] else "")
        for pod in workload.waiting(observer)
    ]


def fix_in_words(fix):
    lines = [f"{'checked' if fix['checked'] else 'not checked'}: {fix['summary']}", f"cost: {fix['cost']}"]
    lines += [f"note: {note}" for note in fix["notes"]]
    for number, step in enumerate(fix["steps"], start=1):
        lines += [
            f"{number}. {step['text']}",
            *(f"   {each}" for each in (step["command"], step["add_nodes"]) if each),
        ]
    return "\n".join(lines)


def _node(node):
    marks = [f"{each['key']}:{each['effect']}" for each in node["spec"].get("taints", ())]
    marks += ["cordoned"] * node["spec"].get("unschedulable", False) + ["being deleted"] * is_deleted(node)
    marks += node["metadata"].get("annotations", {}).keys() - {"node.alpha.kubernetes.io/ttl"}
    zone, cpu = node["metadata"]["labels"].get(o.ZONE), node["status"]["allocatable"]["cpu"]
    return ", ".join([f"node {name_of(node)}: zone {zone}", f"cpu {cpu}", *marks])


def _pod(pod):
    cpu = "+".join(
        each["resources"].get("requests", {}).get("cpu", "0") for each in pod["spec"]["containers"]
    )
    revision = pod["metadata"].get("labels", {}).get("controller-revision-hash")
    marks = [pod["status"]["phase"], f"cpu {cpu}", pod["spec"].get("priorityClassName"), revision]
    return f"  {full_name(pod)}: {', '.join(filter(None, marks))}"
