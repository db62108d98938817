"""Exec plugins, for one command."""

import json
import os
import pty
import subprocess

import pytest

from lab import programs
from lab.exporter import COMMAND, environment
from tests.cluster.kube.access.sides import Seen
from tests.cluster.kube.access.site import V1, credential, encoded


@pytest.fixture(autouse=True)
def bobs_token(site):
    site.issue("bob")


@pytest.mark.parametrize(
    ("kind", "expiry"),
    [("token", None), ("token", "2001-01-01T00:00:00Z"), ("certificate", "2999-01-01T00:00:00+02:00")],
)
def test_what_it_issues_is_used(site, both, kind, expiry):
    site.issue("bob", kind, expirationTimestamp=expiry)
    site.kubeconfig(site.plugin())

    assert both.reach() == Seen("bob")


def test_v1beta1_with_nulls(site, both):
    site.issue("bob", version=f"{V1}beta1", clientCertificateData=None)
    site.kubeconfig(site.plugin(apiVersion=f"{V1}beta1", interactiveMode=None, args=None, env=None))

    assert both.reach() == Seen("bob")


def test_with_impersonation(site, both):
    site.kubeconfig(site.plugin() | {"as": "dave"})

    assert both.reach() == Seen("bob", acting_as={"username": "dave", "groups": ["system:authenticated"]})


def test_it_is_not_run_when_there_is_a_token(site, both):
    site.kubeconfig(site.plugin("exit 1") | {"token": site.token("ann")})

    assert both.reach() == Seen("ann")


@pytest.mark.parametrize(
    ("command", "at"), [("./log-in", ".kube/log-in"), ("../up/log-in", "up/log-in"), ("log-in", "bin/log-in")]
)
def test_a_command_is_beside_the_file_or_on_the_callers_path(site, both, command, at):
    path = os.environ["PATH"]
    site.kubeconfig(site.plugin(at=at, command=command, env=[{"name": "PATH", "value": path}]))

    assert both.reach(PATH=f"{site.home}/bin:{path}") == Seen("bob")


def test_its_arguments_variables_and_folder(site, both):
    script = 'echo "$1|$2|$OWN|$INHERITED|$(pwd)" >> calls'
    site.kubeconfig(site.plugin(script, args=["a b", "$HOME"], env=[{"name": "OWN", "value": "file"}]))

    assert both.reach(OWN="shell", INHERITED="shell") == Seen("bob")
    assert (site.home / "calls").read_text().splitlines() == [f"a b|$HOME|file|shell|{site.home}"] * 2


@pytest.mark.parametrize("provide", [False, True])
def test_what_it_is_told(plane, site, both, provide):
    more = {"tls-server-name": "127.0.0.1", "disable-compression": True}
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "lab"}}]
    user = site.plugin("printenv KUBERNETES_EXEC_INFO | grep . >> calls", provideClusterInfo=provide)
    site.kubeconfig(user, more | {"extensions": extensions})
    cluster = more | {
        "server": site.cluster["server"],
        "certificate-authority-data": encoded(plane.ca_file.read_text()),
        "config": {"audience": "lab"},
    }
    spec = {"interactive": False} | ({"cluster": cluster} if provide else {})

    assert both.reach() == Seen("bob")
    told = [json.loads(line) for line in (site.home / "calls").read_text().splitlines()]
    assert told == [{"apiVersion": V1, "kind": "ExecCredential", "spec": spec}] * 2


@pytest.mark.parametrize("program", ["kubectl", "explain"])
def test_it_asks_on_the_terminal_and_gets_its_answer(site, program):
    script = 'echo "Your code?" >&2; read -r code; [ "$code" = 1234 ] || exit 1'
    kubeconfig = site.kubeconfig(site.plugin(script, interactiveMode="Always"))
    command = [programs.kubectl(), "get", "pods"] if program == "kubectl" else [COMMAND, "explain"]
    variables = environment(HOME=str(site.home), KUBECONFIG=str(kubeconfig))
    keyboard, terminal = (os.fdopen(end, "r+b", buffering=0) for end in pty.openpty())

    with (
        terminal,
        subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, env=variables) as running,
        keyboard,
    ):
        assert running.stderr.readline() == b"Your code?\n"
        keyboard.write(b"1234\n")
        assert running.wait(timeout=60) == 0


def test_a_failure_shows_its_own_words(site, both):
    site.kubeconfig(site.plugin("echo Your session has ended. >&2; exit 3"))

    own, ours = both.fail().splitlines()

    assert own == "Your session has ended."
    assert ours.endswith(f"exec: {site.home}/plugin failed with exit code 3")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"command": "no-such-plugin", "installHint": "Ask\nIT."}, "No such file or directory. Ask IT."),
        ({"command": "./config"}, "Permission denied"),
        ({"command": ""}, "exec.command: "),
        ({"apiVersion": f"{V1}alpha1"}, f"apiVersion {V1}alpha1 is not supported"),
        ({"interactiveMode": "Always"}, "standard input is not a terminal"),
        ({"interactiveMode": "Sometimes"}, "exec.interactiveMode: "),
    ],
)
def test_one_that_cannot_be_run(site, both, fields, message):
    site.kubeconfig(site.plugin(**fields))

    assert message in both.fail()


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("hunter2", "did not print an ExecCredential"),
        (credential(token="hunter2").replace("ExecCredential", "Secret"), "did not print an ExecCredential"),
        (credential(token="hunter2", expirationTimestamp="2999-01-01"), "status.expirationTimestamp"),
        (credential(f"{V1}beta1", token="hunter2"), f"answered in {V1}beta1, not {V1}"),
        (credential(), "gave no token"),
        (credential(clientKeyData="hunter2"), "no certificate with its key"),
        (credential(clientCertificateData="x", clientKeyData="hunter2"), "cannot load"),
        (credential(token="hunter2\nmore"), "token has a control character"),
    ],
)
def test_a_bad_answer_is_not_quoted(site, both, output, message):
    site.write("issued", output)
    site.kubeconfig(site.plugin())

    [line] = both.fail().splitlines()

    assert message in line
    assert "hunter2" not in line
