"""Runs a situation on a real control plane, through the server and through a dump. RECORD=1 saves that."""

import json
import os
from contextlib import suppress

from lab.processes import assert_becomes, wait_for
from tests.situations.case import explain_dump

KINDS = "pods,nodes,pvc,pv,storageclasses,events,rs,sts,ds,jobs,rc,resourceclaims"
BEARS_ON_NOTHING = {
    *("resourceVersion", "generation", "observedGeneration", "lastProbeTime", "finalizers", "qosClass"),
    *("terminationMessagePath", "terminationMessagePolicy", "terminationGracePeriodSeconds", "dnsPolicy"),
    *("imagePullPolicy", "enableServiceLinks", "securityContext", "nodeInfo", "daemonEndpoints"),
    *("reportingInstance", "blockOwnerDeletion", "volumeMode", "persistentVolumeReclaimPolicy"),
}


def record(path, dump, namespace):
    def small(pairs):
        return {key: value for key, value in pairs if key not in BEARS_ON_NOTHING}

    items = json.loads(dump, object_pairs_hook=small)["items"]
    items = [item for item in items if item["metadata"].get("namespace", namespace) == namespace]
    path.write_text("".join(json.dumps(item, separators=(",", ":")) + "\n" for item in items))


def assert_holds(situation, plane, kube, exporter):
    situation.build(kube)

    route = f"/api/v1/pending?namespace={kube.namespace}"
    assert_becomes(lambda: situation.faults_in(json.loads(exporter.text(route))), [], timeout=30)
    with suppress(TimeoutError):  # Some answers need no verdict, and some pods never get one.
        wait_for(lambda: all(pod["status"].get("conditions") for pod in kube.pending_pods()), timeout=0.5)
    dump = plane.kubectl("get", KINDS, "-A", "-o", "json").stdout
    faults = situation.faults_in(explain_dump(dump, namespace=kube.namespace))
    assert not faults, faults
    if os.environ.get("RECORD"):
        record(situation.dump, dump, kube.namespace)
