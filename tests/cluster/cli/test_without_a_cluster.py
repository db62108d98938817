"""The command itself, on a pasted message and on a dump."""

import json
import shlex

from exporter.cli.pasted import LONGEST_INPUT
from lab.exporter import run_command
from tests.situations.case import DUMPS

DUMP = DUMPS / "a-missing-claim-a-misspelt-pool-two-taints-and-16-gpus.json"


def test_a_message_as_an_argument_and_on_standard_input():
    message = "0/2 nodes are available: 2 Insufficient cpu, 2 Insufficient memory."

    as_json = json.loads(run_command("explain", "--message", "-", "-o", "json", stdin=message).stdout)
    as_text = run_command("explain", "--message", message).stdout

    assert [as_json[name] for name in ("reason", "cause", "detail")] == [
        "resource",
        "insufficient",
        "cpu,memory",
    ]
    assert as_text.startswith("resource/insufficient (cpu,memory)\n")


def test_input_over_the_limit_is_refused():
    assert run_command("explain", "--message=-", stdin="x" * LONGEST_INPUT).returncode == 0

    result = run_command("explain", "--message=-", stdin="x" * (LONGEST_INPUT + 1))

    assert (result.returncode, result.stdout) == (1, "")
    assert "over 1 MiB" in result.stderr


def test_a_dumps_list_leads_on_to_one_pods_blockers():
    listed = run_command("explain", "--dump", DUMP).stdout
    [command] = [line.partition(": ")[2] for line in listed.splitlines() if line.startswith("For a workload")]

    result = run_command(*shlex.split(command)[1:])

    assert "claim_missing +3" in listed
    assert [line.split()[1] for line in result.stdout.splitlines() if line.startswith("Blocker")] == [
        *("pvc/claim_missing:", "affinity/no_matching_node", "taint/untolerated", "resource/too_large")
    ]
    assert run_command("explain", "stuck", "--dump", "-", stdin=DUMP.read_text()).stdout == result.stdout


def test_what_is_no_dump_gets_one_line(tmp_path):
    (tmp_path / "picture").write_bytes(bytes(range(256)))

    for name, cause in {"absent": "cannot read", ".": "cannot read", "picture": "not JSON or YAML"}.items():
        result = run_command("explain", "--dump", tmp_path / name)

        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
        assert cause in result.stderr
