"""The `dump` command against the real API server. What it keeps secret is in output/test_secrets.py."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from exporter import __version__
from exporter.kube.kinds import KINDS
from lab import objects as o
from lab.exporter import COMMAND, environment, run_command
from lab.processes import wait_for
from lab.proxy import Proxy
from tests.situations.case import explain_dump

EVERYTHING = {kind.name: ["*"] for kind in KINDS}


def dump(kubeconfig, *flags):
    """The dump, and the lines on standard error."""
    result = run_command("dump", *flags, "--kubeconfig", kubeconfig)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr.splitlines()


def names(written, kind):
    return {item["metadata"]["name"] for item in written["items"] if item["kind"] == kind}


@pytest.fixture
def crowded(kube):
    """The Deployment `stuck` lacks the room that another namespace's pod holds."""
    other = kube.within(f"{kube.namespace}-other")
    kube.create(o.node("n"))
    other.run(o.pod("holder", nodeName="n", cpu="3900m"))
    other.create(o.deployment("elsewhere", 1, pool="absent"))
    kube.create(o.deployment("stuck", 1, cpu="1"))
    wait_for(lambda: [pod for pod in kube.pending_pods() if pod["status"].get("conditions")])
    wait_for(other.pending_pods)


def test_the_whole_cluster_with_one_item_to_a_line(plane, crowded):
    result = run_command("dump", KUBECONFIG=str(plane.kubeconfig))

    written, (_, *lines, _) = json.loads(result.stdout), result.stdout.splitlines()
    assert (result.stderr, written["version"], written["covers"]) == ("", __version__, EVERYTHING)
    assert [json.loads(line.rstrip(",")) for line in lines] == written["items"]
    report = run_command("explain", "--dump", "-", "-o", "json", stdin=result.stdout).stdout
    assert {each["workload"] for each in json.loads(report)["workloads"]} == {"stuck", "elsewhere"}


def test_one_namespace_has_enough_of_the_others_to_check_a_fix(plane, kube, crowded):
    written, notes = dump(plane.kubeconfig, "-n", kube.namespace)

    covers = written["covers"]
    assert (covers["Pod"], covers["Deployment"], notes) == (["*"], [kube.namespace], [])
    assert names(written, "Deployment") == {"stuck"}
    [holder] = [item for item in written["items"] if item["metadata"]["name"] == "holder"]
    assert "dnsPolicy" not in holder["spec"]
    answer = explain_dump(json.dumps(written), pod="stuck")
    assert "holder" in answer["blockers"][0]["text"]
    assert answer["fixes"][0]["checked"]


def test_one_namespaces_dump_explains_no_other(plane, kube, crowded):
    written = run_command("dump", "-n", kube.namespace, "--kubeconfig", plane.kubeconfig).stdout

    report = json.loads(run_command("explain", "--dump", "-", "-o", "json", stdin=written).stdout)
    other = run_command("explain", "--dump", "-", "-n", "default", stdin=written)

    assert [each["workload"] for each in report["workloads"]] == ["stuck"]
    assert report["notes"] == [f"The dump is of the namespace {kube.namespace} alone."]
    assert other.returncode == 1
    assert f"the dump is of the namespace {kube.namespace}, and cannot explain default" in other.stderr


def test_a_forbidden_kind_is_left_out(account, crowded):
    written, notes = dump(account.may_read(without=["resourcequotas", "csinodes"]).kubeconfig())

    assert EVERYTHING.keys() - written["covers"].keys() == {"ResourceQuota", "CSINode"}
    assert notes == ["Left out, since you may not list them: resourcequotas, csinodes."]
    assert "list resourcequotas" in explain_dump(json.dumps(written), pod="stuck")["notes"][0]


@pytest.mark.parametrize("names_it", [True, False])
def test_a_tenant_gets_their_own_namespace(kube, account, crowded, names_it):
    written, notes = dump(account.may_read(kind="Role").kubeconfig(), *["-n", kube.namespace] * names_it)

    groups = {"", *(each["name"] for each in kube.request("GET", "/apis")["groups"])}
    own = {kind.name: [kube.namespace] for kind in KINDS if kind.namespaced}
    absent = [kind for kind in KINDS if kind.group not in groups]
    whole = {kind.name: ["*"] for kind in absent if not (names_it and kind.is_read_by_namespace)}
    assert written["covers"] == own | whole
    assert {item["metadata"]["namespace"] for item in written["items"]} == {kube.namespace}
    assert notes[0].startswith("Left out, since you may not list them: nodes, ")
    assert notes[1].startswith(
        f"Only namespace {kube.namespace} is covered, since you may not list them in all namespaces: pods, "
    )
    assert explain_dump(json.dumps(written), pod="stuck")["cause"] == "insufficient"


@pytest.mark.parametrize(
    ("path", "status", "kind", "why"),
    [
        ("/csinodes", 404, "CSINode", "the cluster does not serve them: csinodes"),
        (
            "/csistoragecapacities",
            503,
            "CSIStorageCapacity",
            "they cannot be read (HTTP 503: down): csistoragecapacities",
        ),
    ],
)
def test_a_kind_that_is_not_served_or_is_optional_and_down(plane, kube, path, status, kind, why):
    with Proxy(plane) as proxy:
        proxy.refuse(status, body="down", only=path)

        written, notes = dump(proxy.kubeconfig)

    assert (EVERYTHING.keys() - written["covers"].keys(), notes) == ({kind}, [f"Left out, since {why}."])


def test_a_failure_late_in_the_reading_writes_nothing(plane, kube):
    with Proxy(plane) as proxy:
        proxy.refuse(500, body="broken", only="/csidrivers")

        result = run_command("dump", "--kubeconfig", proxy.kubeconfig)

    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "pending-pods-exporter: cannot read the cluster: HTTP 500: broken\n"


def test_a_misspelt_namespace(plane):
    result = run_command("dump", "-n", "absent", "--kubeconfig", plane.kubeconfig)

    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "pending-pods-exporter: no namespace absent\n"


def test_lists_are_paged_and_an_object_that_parsers_refuse_is_kept(plane, kube):
    kube.create_many([{"kind": "ServiceAccount", "metadata": {"name": f"a{n}"}} for n in range(501)])
    kube.create_with_managed_fields(o.pod("odd"), b'{"f:\xff":' * 500 + b"{}" + b"}" * 500)
    with Proxy(plane) as proxy:
        written, _ = dump(proxy.kubeconfig, "-n", kube.namespace)
    kube.delete("ServiceAccount")

    assert (len(names(written, "ServiceAccount") - {"default"}), names(written, "Pod")) == (501, {"odd"})
    assert len([path for _, path, _ in proxy.requests if path.endswith("/serviceaccounts")]) == 2


def test_progress_on_a_terminal_and_a_full_disk(plane, kube):
    screen, terminal = pty.openpty()
    command = [COMMAND, "dump", "--kubeconfig", plane.kubeconfig]

    with Path("/dev/full").open("w") as full:
        result = subprocess.run(command, stdout=full, stderr=terminal, env=environment(), timeout=120)

    shown = os.read(screen, 1 << 16).decode()
    os.close(screen), os.close(terminal)
    assert (result.returncode, "Reading pods" in shown) == (1, True)
    assert shown.endswith("\x1b[Kpending-pods-exporter: cannot write the dump: No space left on device\r\n")


def test_as_a_kubectl_plugin_beside_a_pod_that_is_named_dump(plane, kube):
    kube.create(o.pod("dump"))

    def run(program, *words):
        command = [COMMAND.with_name(program), "-n", kube.namespace, *words]
        return subprocess.check_output(command, env=environment(KUBECONFIG=str(plane.kubeconfig)), text=True)

    assert names(json.loads(run("kubectl-pending", "dump")), "Pod") == {"dump"}
    for words in (
        ("kubectl-pending", "pod/dump"),
        ("kubectl-pending", "pod", "dump"),
        (COMMAND.name, "explain", "dump"),
    ):
        assert run(*words).startswith(f"{kube.namespace}/dump has waited")
