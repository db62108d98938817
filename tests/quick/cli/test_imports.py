"""The server spends its life watching, so what only an explanation or a page needs is loaded on demand."""

import subprocess
import sys

ON_DEMAND = (
    "exporter.simulation",
    "exporter.fixes",
    "exporter.explain",
    "exporter.diagnosis.question",
    "exporter.kube.snapshot",
    "exporter.kube.dump",
    "exporter.output.terminal",
    "exporter.output.workload",
    "exporter.cli.answer",
    "exporter.cli.dump",
    "exporter.cli.explain",
    "exporter.cli.live",
    "exporter.cli.pasted",
    "exporter.cli.write_dump",
    "exporter.rules.framework.devices",
    "cel_expr_python",
    "jinja2",
)
GENERATED = ("kubernetes_asyncio.client.api.", "kubernetes_asyncio.client.models.")


def modules_after_importing(*names):
    code = f"import sys, {', '.join(names)}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_the_server_starts_without_the_simulation_the_fixes_the_commands_or_the_templates():
    loaded = modules_after_importing("exporter.cli.main", "exporter.cli.logs", "exporter.server.run")
    assert loaded & set(ON_DEMAND) == set()


def test_each_of_those_modules_still_has_that_name():
    assert modules_after_importing(*ON_DEMAND) >= set(ON_DEMAND)


def test_the_client_librarys_generated_classes_are_never_loaded():
    loaded = modules_after_importing("exporter.server.run", *ON_DEMAND)
    assert [name for name in loaded if name.startswith(GENERATED)] == []
