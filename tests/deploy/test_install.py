"""Installing on the real API server, and running the exporter as the rendered pod would run it."""

import json
import re
import shutil
import sys

import pytest

from lab import ROOT, scenario
from lab import objects as o
from lab.chart import CHART, HelmError, helm
from lab.kubelet import Kubelet
from lab.processes import assert_becomes, wait_for
from tools import generate

NAME = "pending-pods-exporter"
CHART_0_2_0 = ROOT / "tests/released/chart-0.2.0.tgz"  # Its PriorityClass preempts.
STATUS = "configmap/cluster-autoscaler-status"
RESTRICTED = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
# kubernetes_asyncio reads a service account's token and CA from fixed paths, where a test must not write.
IN_A_POD = """
import sys
from kubernetes_asyncio.config import incluster_config as paths
from exporter.cli.main import main
paths.SERVICE_TOKEN_FILENAME, paths.SERVICE_CERT_FILENAME = sys.argv.pop(1), sys.argv.pop(1)
sys.exit(main())
"""


@pytest.fixture
def install(plane, kube):
    kube.patch("Namespace", kube.namespace, RESTRICTED)

    def run(verb, *arguments, **options):
        return helm(verb, NAME, *arguments, "-n", kube.namespace, kubeconfig=plane.kubeconfig, **options)

    yield run
    run("uninstall", "--ignore-not-found")


@pytest.fixture
def run_its_pod(plane, start_exporter, tmp_path):
    """Takes the pod that the Deployment made, and runs its arguments with its service account's token."""

    def run(kube):
        pod = wait_for(lambda: kube.list("Pod", labelSelector=f"app.kubernetes.io/name={NAME}"))[0]
        wait_for(lambda: kube.node_of(pod["metadata"]["name"]))
        kube.run_bound_pods()
        (tmp_path / "token").write_text(plane.token_of(kube.namespace, pod["spec"]["serviceAccountName"]))
        return start_exporter(
            *pod["spec"]["containers"][0]["args"],
            kubeconfig=None,
            command=[sys.executable, "-c", IN_A_POD, tmp_path / "token", plane.ca_file],
            KUBERNETES_SERVICE_HOST="127.0.0.1",
            KUBERNETES_SERVICE_PORT=str(plane.port),
        ).ready()

    return run


@pytest.mark.parametrize("major", [3, 4])
def test_install_upgrade_and_uninstall(plane, kube, install, major):
    def may(verb, what):
        account = f"--as=system:serviceaccount:{kube.namespace}:{NAME}"
        return plane.kubectl("auth", "can-i", verb, what, "-n", "kube-system", account).returncode == 0

    notes = install("install", CHART, major=major)
    assert "`release` label" in notes
    wait_for(lambda: len(kube.list("Pod")) == 1, what="Pod Security to admit the pod")

    assert not may("get", STATUS)

    more = {"replicas": 2, "networkPolicy": {"enabled": True}, "podDisruptionBudget": {"enabled": True}}
    more |= {"dashboards": {"configMap": {"enabled": True}}, "commonLabels": {"tier": 1}}
    more |= {"ingress": {"enabled": True}, "externalUrl": "https://pending.example"}
    install("upgrade", CHART, values=more | {"clusterAutoscaler": {"readStatus": True}}, major=major)
    wait_for(lambda: may("get", STATUS))
    assert not may("get", "configmap/coredns")
    assert not may("list", "configmaps")
    assert kube.get("Deployment", NAME)["spec"]["replicas"] == 2
    assert len(kube.get("ConfigMap", f"{NAME}-dashboards")["data"]) == 2

    install("uninstall", major=major)
    for kind in (
        "Deployment",
        "Service",
        "ServiceAccount",
        "ClusterRole",
        "ClusterRoleBinding",
        "PriorityClass",
    ):
        assert kube.list(kind, labelSelector=f"app.kubernetes.io/name={NAME}") == []


@pytest.fixture
def newer_chart(tmp_path):
    """A copy of the chart with two more values, added as a developer would add them."""
    chart = shutil.copytree(CHART, tmp_path / NAME)
    values = (chart / "values.yaml").read_text().replace("\npage:\n", "\npage:\n  rows: 50\n")
    (chart / "values.yaml").write_text(values + "zebra: {stripes: 7}\n")
    (chart / "templates/zebra.yaml").write_text(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: zebra}, data: {s: '{{ .Values.zebra.stripes }}'}}"
    )
    for path, content in generate.from_values(chart):
        path.write_text(content)
    return chart


@pytest.mark.parametrize("major", [3, 4])
def test_reusing_values_that_lack_a_key_fails_with_advice_that_works(kube, install, newer_chart, major):
    own = {"replicas": 2, "overdueAfter": "9m", "livenessProbe": None}
    install("install", CHART_0_2_0, values=own, major=major)

    with pytest.raises(
        HelmError,
        match=r"lack: page\.rows, clusterAutoscaler, .*QueueBlocked, zebra\. Upgrade with --reset-then",
    ):
        install("upgrade", newer_chart, "--reuse-values", major=major)

    # Once the release has the newer chart's defaults, --reuse-values works again.
    for flag in ("--reset-then-reuse-values", "--reuse-values"):
        install("upgrade", newer_chart, flag, major=major)

        spec = kube.get("Deployment", NAME)["spec"]
        [container] = spec["template"]["spec"]["containers"]
        assert spec["replicas"] == 2
        assert "--overdue-after=9m" in container["args"]
        assert "livenessProbe" not in container
        assert kube.get("ConfigMap", "zebra")["data"] == {"s": "7"}


def classes(kube):
    found = kube.list("PriorityClass", labelSelector=f"app.kubernetes.io/name={NAME}")
    return sorted(each["preemptionPolicy"] for each in found)


def roll_out(kube, policy):
    """Plays the kubelet until the only pod is a running one with that preemption policy."""

    def pods():
        return [(pod["spec"]["preemptionPolicy"], pod["status"]["phase"]) for pod in kube.list("Pod")]

    with Kubelet(kube):
        assert_becomes(pods, [(policy, "Running")])


@pytest.mark.parametrize(("major", "flags"), [(3, ["--reset-then-reuse-values"]), (4, [])])
def test_an_upgrade_replaces_the_preempting_class_and_can_be_rolled_back(kube, install, major, flags):
    kube.create(o.node("only"))
    install("install", CHART_0_2_0, major=major)
    roll_out(kube, "PreemptLowerPriority")

    notes = install("upgrade", CHART, *flags, major=major)

    assert (classes(kube), "answer only on loopback" in notes) == (["Never"], True)
    roll_out(kube, "Never")

    install("rollback", major=major)

    assert classes(kube) == ["PreemptLowerPriority"]
    roll_out(kube, "PreemptLowerPriority")


def test_with_the_charts_cluster_role_it_diagnoses_everything(kube, custom, install, run_its_pod):
    scenario.populate(kube)
    scenario.populate_beyond_the_scheduler(kube, custom)
    install("install", CHART, values={"labelsAllowlist": ["team"]})

    exporter = run_its_pod(kube)

    assert_becomes(lambda: exporter.by(*scenario.LABELS), scenario.EXPECTED | scenario.EXPECTED_BEYOND)
    assert_becomes(exporter.fresh, 1)
    for workload in (
        "shop/deployment/cart",
        "team-a/deployment/reports",
        "data/deployment/transcoder",
        "ml/deployment/inference",
    ):
        answer = json.loads(exporter.text(f"/api/v1/workload/{workload}"))
        assert (answer["notes"], answer["fixes"][0]["checked"]) == ([], True)
    assert {line["level"] for line in exporter.logs() if "clause" not in line} == {"info"}


def test_with_roles_alone_it_reads_messages_and_is_fresh(kube, install, run_its_pod):
    scenario.populate(kube)
    install("install", CHART, values={"rbac": {"useClusterRole": False}, "namespaces": ["shop", "team-a"]})

    exporter = run_its_pod(kube)

    assert_becomes(
        lambda: exporter.by("workload", "reason"),
        {
            "cart/affinity": 1,
            "checkout/resource": 3,
            "search/resource": 1,
            "thumbnails/affinity": 2,
            "storefront/startup": 1,
            "reports/quota": 4,
        },
    )
    assert_becomes(exporter.fresh, 1)
    assert exporter.value("pending_pods_exporter_message_only") == 1
    assert exporter.value("pending_pods_exporter_watch_errors_total") == 0


def test_its_own_pod_is_scheduled_when_the_workers_are_gone(kube, install):
    kube.create(o.node("worker", taints=[o.UNREACHABLE]), o.node("chosen", taints=[o.CONTROL_PLANE]))

    install("install", CHART)

    assert_becomes(lambda: [pod["spec"].get("nodeName") for pod in kube.list("Pod")], ["chosen"])


def test_on_full_nodes_it_evicts_nobody_and_waits_for_room(kube, install):
    others = kube.within("default")
    others.create(o.node("only"), o.pod("hog", nodeName="only", cpu="4", terminationGracePeriodSeconds=0))

    install("install", CHART)

    [condition] = wait_for(lambda: [c for p in kube.list("Pod") for c in p["status"].get("conditions", [])])
    assert "preemptionPolicy=Never" in condition["message"]
    others.delete("Pod", "hog")
    assert_becomes(lambda: [pod["spec"].get("nodeName") for pod in kube.list("Pod")], ["only"])


def test_the_plain_manifests(plane, kube, run_its_pod):
    kube.create(o.node("n"), o.pod("stuck", memory="100Gi"))

    applied = plane.kubectl("apply", "-k", ROOT / "deploy")

    assert (applied.returncode, applied.stderr) == (0, "")
    assert_becomes(run_its_pod(kube.within("pending-pods")).diagnoses, {"resource/too_large/memory": 1})
    assert plane.kubectl("delete", "-f", ROOT / "deploy/manifests.yaml").returncode == 0


def test_the_plain_manifests_apply_over_those_with_the_preempting_class(plane, kube, tmp_path):
    kube, before = kube.within("pending-pods"), tmp_path / "before.yaml"
    kube.create(o.node("only"))
    before.write_text(helm("template", NAME, CHART_0_2_0, "-n", "pending-pods"))
    assert plane.kubectl("apply", "-f", before).returncode == 0
    roll_out(kube, "PreemptLowerPriority")
    [clean_up] = re.findall(r"kubectl (delete priorityclass \S+)$", (ROOT / "CHANGELOG.md").read_text(), re.M)

    assert plane.kubectl("apply", "-k", ROOT / "deploy").returncode == 0

    roll_out(kube, "Never")
    assert (plane.kubectl(*clean_up.split()).returncode, classes(kube)) == (0, ["Never"])
    assert plane.kubectl("delete", "-f", ROOT / "deploy/manifests.yaml").returncode == 0
