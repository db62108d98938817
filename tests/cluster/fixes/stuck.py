"""Asks about a workload, and follows its fix on the real control plane."""

import json
import time

import pytest

from lab.fixes import follow, is_placed
from lab.kubelet import Kubelet, start
from lab.processes import assert_becomes, wait_for
from tests.situations.case import explain_dump

KINDS = (
    "pods,nodes,events,pvc,pv,storageclasses,deployments,replicasets,statefulsets,daemonsets,cronjobs,jobs,"
    "resourcequotas,limitranges,namespaces,csinodes,priorityclasses,serviceaccounts,pdb,hpa,csidrivers"
)


class Stuck:
    """The workload named `stuck`."""

    def __init__(self, plane, kube, exporter):
        self._plane, self._kube, self._exporter = plane, kube, exporter

    def answer(self, kind, cause, pods=1):
        """The server's, once it counts that and nothing else. A dump must give the same."""
        self._kind, namespace = kind, self._kube.namespace

        def counted():
            listed = json.loads(self._exporter.text(f"/api/v1/pending?namespace={namespace}&q=stuck"))
            return [(each["cause"], each["pods"], _is_judged(each)) for each in listed["workloads"]]

        wait_for(lambda: counted() == [(cause, pods, True)], what=f"{pods} {cause}")
        time.sleep(0.3)  # For its controller's status.
        workload_type = "barepod" if kind == "Pod" else kind.lower()
        dump = self._plane.kubectl("get", KINDS, "-A", "-o", "json").stdout
        from_dump = explain_dump(dump, namespace=namespace, pod=f"{workload_type}/stuck")
        served = {}

        def fixes_served():
            served.update(
                json.loads(self._exporter.text(f"/api/v1/workload/{namespace}/{workload_type}/stuck"))
            )
            return summaries(served)

        assert_becomes(fixes_served, summaries(from_dump))  # It may see a pod a second before a new node.
        return served

    def is_placed_by(self, fix, by_hand=lambda step: pytest.fail(f"no command: {step}")):
        assert fix["checked"]
        with Kubelet(self._kube):
            follow(fix, self._plane, self._kube, by_hand)
            return wait_for(lambda: is_placed(self._kube, self._kind, "stuck"), what=fix["summary"])


def _is_judged(answer):
    return bool(answer["message"]) or answer["reason"] == "startup"


def summaries(answer):
    return [fix["summary"] for fix in answer["fixes"]]


def blocker_text(answer):
    return " ".join(blocker["text"] for blocker in answer["blockers"])


def commands(answer):
    return [step["command"] for fix in answer["fixes"] for step in fix["steps"] if step["command"]]


def start_what_is_bound(kube, pods):
    wait_for(lambda: len(kube.list("Pod", fieldSelector="spec.nodeName!=")) == pods)
    for pod in kube.list("Pod", fieldSelector="spec.nodeName!="):
        start(kube, pod["metadata"]["name"])
