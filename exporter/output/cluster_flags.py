"""Adds the user's --context and --kubeconfig to commands, which would otherwise reach the current context."""

import os
import re
import shlex
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from exporter.output.model import Explanation, Fix, Report, WorkloadExplanation
from exporter.output.verdicts import Verdicts
from exporter.settings import ClusterSettings

A = TypeVar("A", bound=Report | Explanation)

# What is quoted is matched only to be skipped: a patch may hold any text. `"'"` is how shlex writes a quote.
_CALL = re.compile(r"""'[^']*'|"'"|\\.|(?P<before>(?:^|[|;&(\n])\s*(?:xargs(?: -\S+)* )?)kubectl(?= )""")
_VERBS = (
    "annotate|apply|auth|cordon|create|delete|describe|drain|edit|events|get|label|logs|patch|replace|"
    "rollout|scale|set|taint|top|uncordon|wait"
)
_HINT = re.compile(rf"\bkubectl(?= (?:-n|{_VERBS})\b)|(?:(?<=`)|\bpending-pods-exporter )explain(?= )")


class ClusterFlags(NamedTuple):
    context: str = ""
    kubeconfig: str = ""
    merged: bool = False
    """`kubeconfig` is a list of files, which kubectl takes only from the variable KUBECONFIG."""

    @classmethod
    def of(cls, settings: ClusterSettings) -> Self:
        """Paths are made absolute, since a command may be pasted in another folder."""
        whole, *parts = map(os.path.expanduser, [settings.kubeconfig, *settings.kubeconfig.split(os.pathsep)])
        paths = [
            str(Path(name).absolute()) for name in ([whole] if os.access(whole, os.F_OK) else parts) if name
        ]
        return cls(settings.context, os.pathsep.join(paths), merged=len(paths) > 1)

    def after(self, program: str) -> str:
        """`program`, which may have arguments already, followed by the flags."""
        words = [f"--context={shlex.quote(self.context)}"] if self.context else []
        if self.merged:
            return " ".join([f"env KUBECONFIG={shlex.quote(self.kubeconfig)}", program, *words])
        words += [f"--kubeconfig={shlex.quote(self.kubeconfig)}"] if self.kubeconfig else []
        return " ".join([program, *words])

    def in_command(self, command: str) -> str:
        """Adds the flags to every kubectl of a pipeline. They come first, so a truncated paste has them."""
        kubectl = self.after("kubectl")
        return _CALL.sub(lambda m: m[0] if m["before"] is None else m["before"] + kubectl, command)

    def in_text(self, text: str) -> str:
        """Adds the flags to the commands that a sentence suggests."""
        return _HINT.sub(lambda found: self.after(found[0]), text)

    def in_answer(self, answer: A) -> A:
        """A copy with the flags added. Blockers and messages are left alone, since they quote the cluster."""
        if not (self.context or self.kubeconfig):
            return answer
        copy = deepcopy(answer)
        for explanation in copy.workloads if isinstance(copy, Report) else [copy]:
            self._add_to(explanation)
        return copy

    def in_verdicts(self, answer: Verdicts) -> Verdicts:
        for fix in (fix for each in answer.workloads for fix in each.fixes):
            self._add_to_fix(fix)
        return answer

    def _add_to(self, explanation: Explanation) -> None:
        explanation.next_step = self.in_text(explanation.next_step)
        explanation.notes = list(map(self.in_text, explanation.notes))
        if isinstance(explanation, WorkloadExplanation):
            explanation.awaited = list(map(self.in_text, explanation.awaited))
        for fix in explanation.fixes:
            self._add_to_fix(fix)

    def _add_to_fix(self, fix: Fix) -> None:
        fix.summary, fix.cost = self.in_text(fix.summary), self.in_text(fix.cost)
        fix.notes = list(map(self.in_text, fix.notes))
        # New steps, since two fixes may share one.
        fix.steps = [step.model_copy() for step in fix.steps]
        for step in fix.steps:
            step.text = self.in_text(step.text)
            step.command = step.command and self.in_command(step.command)
