"""--context and --kubeconfig, in the commands and hints that are printed."""

import shlex
import subprocess

import pytest

from exporter.output.cluster_flags import ClusterFlags
from exporter.output.model import Blocker, Explanation, Fix, Step
from exporter.settings import ExplainSettings

FLAGS = ClusterFlags("prod")


@pytest.mark.parametrize(
    "command",
    [
        "@ -n shop uncordon a",
        "@ get job a -o json | @ patch --local -f - -p '[]' -o json|@ create -f -",
        "@ wait job/a && @ delete job b; @ get pods -o name | xargs -r @ delete",
        '@ get pods --field-selector "spec.nodeName=$(@ get pod "$(@ get pods)" -o \'jsonpath={.a}\')"',
        "@ label pod kubectl a=kubectl b | grep kubectl -c",
        "@ patch job a -p " + shlex.quote('{"args":["it\'s | kubectl get; kubectl x"]}') + " | @ create -f -",
    ],
)
def test_every_call_gets_them_and_nothing_else_changes(command):
    assert FLAGS.in_command(command.replace("@", "kubectl")) == command.replace("@", "kubectl --context=prod")


@pytest.mark.parametrize(
    "text",
    [
        "`kubectl@ describe node a` shows it.",
        "Read why it fails: kubectl@ logs -n shop a -c init",
        "Then run kubectl@ uncordon on them, and `pending-pods-exporter explain@ -A`, or `explain@ POD`.",
        "As kubectl does, it takes any kubectl command, and cannot explain this.",
    ],
)
def test_hints_in_a_sentence(text):
    assert FLAGS.in_text(text.replace("@", "")) == text.replace("@", " --context=prod")


def test_an_answer_is_copied_and_the_clusters_words_stay():
    hint, cause = "Run `kubectl get pods`.", {"reason": "unknown", "cause": "unrecognized", "detail": ""}
    step = Step(cause="x", text=hint, command="kubectl get pods")
    fixes = [Fix(summary=hint, cost=hint, checked=False, steps=[step], notes=[hint]) for _ in range(2)]
    answer = Explanation(
        **cause,
        verdict="",
        more_nodes_help="no",
        responsible="platform",
        next_step=hint,
        blockers=[Blocker(**cause, text=hint)],
        message=hint,
        notes=[hint],
        fixes=fixes,
    )

    text = FLAGS.in_answer(answer).model_dump_json()

    assert (text.count("kubectl --context=prod get"), text.count("kubectl get")) == (12, 2)
    assert "--context" not in answer.model_dump_json()


def test_a_list_of_kubeconfigs_goes_in_the_variable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/home/me")
    (tmp_path / "a:b").touch()

    one, several = (ClusterFlags.of(ExplainSettings(kubeconfig=name)) for name in ("a:b", "a b:~/c"))

    assert one.after("kubectl") == f"kubectl --kubeconfig={tmp_path}/a:b"
    printed = subprocess.check_output(["sh", "-c", several.after("printenv KUBECONFIG")], text=True)
    assert printed == f"{tmp_path}/a b:/home/me/c\n"
    assert ClusterFlags.of(ExplainSettings()).after("kubectl") == "kubectl"
