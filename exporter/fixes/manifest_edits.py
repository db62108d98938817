"""Fixes for a workload that is yet to be applied: edits to its manifest, by file and field."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from exporter.fixes import guards
from exporter.fixes.patches import strategy_operation
from exporter.fixes.proposal import ProposedFix, fix_of
from exporter.fixes.search import MOST_FIXES, Search
from exporter.fixes.steps import FieldEdit, FixStep, Steps
from exporter.fixes.subject import Subject
from exporter.fixes.trial import Trial, try_out
from exporter.model.changes import Action, Apply, DeletePods, Evict, SetQuota
from exporter.model.controllers import Controller
from exporter.model.manifests import Json, Manifest, Path, at, field
from exporter.model.pod_spec import edited
from exporter.model.quantities import exact_quantity
from exporter.model.text import count, listed
from exporter.rules.framework.cure import Cure, EditSpec, Harm, Plan, Renew, SetStrategy, edits_of, effects_of
from exporter.rules.framework.kubectl import operations


class Source(NamedTuple):
    manifest: Manifest
    applied: Json
    """The manifest merged with the live object."""
    first: Sequence[Action]
    """What comes before the workload is applied: its claims."""
    quotas: Mapping[str, Manifest]
    """Those of its namespace that are among the manifests."""
    least_replicas: int | None
    """How low its replicas may be set. `None` if they are not the manifest's to set."""


class ManifestFixes:
    """`subject.top` is the controller to apply, and the snapshot is from before that."""

    def __init__(self, subject: Subject, source: Source) -> None:
        assert subject.top
        self._subject, self._source, self._top = subject, source, subject.top
        self.unchanged = try_out((), self._applying(self._top, Steps()), subject)
        self.effort = self.unchanged.outcome.effort

    def search(self) -> list[ProposedFix]:
        """Those that need only the manifests come first."""
        if not self.unchanged.outcome.missing:
            return []
        search = Search(self._subject, [], shared=False, steps_of=self._steps_of)
        trials = search.run(self.unchanged)
        self.effort += search.effort
        own = [each for each in trials if all(step.edits for step in each.steps.printed)]
        ordered = [*own, *(each for each in trials if each not in own)]
        return [
            fix_of(each, self._subject) for each in (*ordered[: MOST_FIXES - (not own)], *self._fewer(own))
        ]

    def _fewer(self, better: Sequence[Trial]) -> Iterator[Trial]:
        """The last resort, where no other edit will do: only as many replicas as have a place."""
        least, top, outcome = self._source.least_replicas, self._top, self.unchanged.outcome
        fitting = top.replicas - outcome.missing
        if better or least is None or fitting < max(1, least):
            return
        cause, cost = (
            self._subject.case.diagnosis.finding.cause,
            f"It has {count(outcome.missing, 'pod')} fewer.",
        )
        cure = Cure("replicas", cause, Harm.SACRIFICE, f"Lower its replicas to {fitting}", (), cost)
        steps = Steps([_step(cure, [self._edit(("spec", "replicas"), fitting)])])
        trial = try_out((cure,), self._applying(top._replace(replicas=fitting), steps), self._subject)
        yield from [] if trial.outcome.missing or not trial.is_safe else [trial]

    def _applying(self, controller: Controller, steps: Steps) -> Steps:
        steps.change.append([*self._source.first, Apply(controller)])
        return steps

    def _steps_of(self, plan: Plan, subject: Subject) -> Steps | None:
        """No pod is moved for a workload that does not exist yet, and no step has a command."""
        if effects_of(plan, Evict):
            return None
        steps, top = Steps(), self._top
        for cure in plan:
            after = top._replace(
                template=top.template._replace(spec=edited(top.template.spec, edits_of([cure])))
            )
            for each in effects_of([cure], SetStrategy):
                after = after._replace(strategy=each.strategy)
            actions = [each for each in cure.effects if not isinstance(each, EditSpec | SetStrategy | Renew)]
            guard = guards.on_edit(top.template.spec, after.template.spec, subject) if after != top else ""
            steps.add(cure.cause, cure.text, *actions, guard=guard or guards.on_cure(cure, subject))
            is_showable = not guard and all(each.showable for each in effects_of([cure], EditSpec))
            if is_showable and (edits := [*self._edits(top, after), *self._quota_edits(cure)]):
                steps.printed[-1] = _step(cure, edits)
            top = after
        self._applying(top, steps)
        if effects_of(plan, Renew):
            steps.change.append([DeletePods(tuple(each.name for each in subject.waiting))])
        return steps

    def _edits(self, before: Controller, after: Controller) -> Iterator[FieldEdit]:
        root = (*self._source.manifest.template_path, "spec")
        old, new = json.loads(before.template.spec), json.loads(after.template.spec)
        for each in operations(old, new, ""):
            if each["op"] != "test":
                yield self._edit((*root, *_path_in(old, str(each["path"]))), each.get("value"))
        if before.strategy != after.strategy:
            operation = strategy_operation(after)
            yield self._edit(str(operation["path"]).split("/")[1:], operation["value"])

    def _edit(self, path: Path, value: object) -> FieldEdit:
        manifest, applied, *_ = self._source
        path = manifest.own_path(path, applied)
        is_only_live = value is None and at(manifest.body, *path) is None
        return FieldEdit(manifest.file, manifest.line_of(path), field(path), value, is_only_live)

    def _quota_edits(self, cure: Cure) -> Iterator[FieldEdit]:
        for name, hard in effects_of([cure], SetQuota):
            for resource, amount in hard.items() if (quota := self._source.quotas.get(name)) else ():
                assert quota
                path = ("spec", "hard", resource)
                yield FieldEdit(
                    quota.file, quota.line_of(path), field(path), exact_quantity(resource, amount)
                )


def _step(cure: Cure, edits: Sequence[FieldEdit]) -> FixStep:
    def said(edit: FieldEdit) -> str:
        what = f"remove {edit.field}" if edit.value is None else f"set {edit.field} to {_as_yaml(edit.value)}"
        if edit.is_only_live:
            what = f"set {edit.field} to null, since only the live object has it"
        return f"at {edit.file}:{edit.line} {what}"

    detail = "" if effects_of([cure], SetQuota) else cure.detail  # That only warns of a GitOps source.
    text = listed(map(said, edits))
    return FixStep(cure.cause, f"{cure.summary}. A{text[1:]}. {detail}".strip(), edits=tuple(edits))


def _as_yaml(value: object) -> str:
    """Backticks keep it on one line."""
    written = json.dumps(value, separators=(", ", ": "))
    return f"`{written}`" if isinstance(value, dict | list) else written


def _path_in(spec: Any, pointer: str) -> list[str | int]:
    path: list[str | int] = []
    for step in (each.replace("~1", "/").replace("~0", "~") for each in pointer.split("/")[1:]):
        items = at(spec, *path)
        path.append(step if not isinstance(items, list) else len(items) if step == "-" else int(step))
    return path
