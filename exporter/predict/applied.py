"""One workload of the manifests, as it would be once it is applied."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from exporter.errors import PastLimitError
from exporter.kube.decode.workloads import WorkloadObject
from exporter.kube.dump.faults import path_to
from exporter.kube.manifests.apply import applied, last_applied
from exporter.kube.manifests.defaults import without_defaults
from exporter.kube.manifests.immutable import changed_immutable
from exporter.kube.manifests.validation import check_workload
from exporter.model.controllers import Controller, Member
from exporter.model.kueue import ResourceFlavor
from exporter.model.manifests import Json, Manifest, at
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import is_same_template
from exporter.model.policies import HorizontalPodAutoscaler
from exporter.model.references import WorkloadKey, name_stem
from exporter.model.text import count
from exporter.output.verdicts import WorkloadVerdict
from exporter.simulation.controllers.job import run_of

MOST_PODS = 2000
KEDAS_PREFIX = "keda-hpa-"
_HOOKS = {"helm.sh/hook", "argocd.argoproj.io/hook"}


class Phase(IntEnum):
    BEFORE = -1
    """A hook that must end before the rest is applied."""
    TOGETHER = 0
    AFTER = 1
    """Any other hook, or a CronJob's next run."""


@dataclass
class Applied:
    manifest: Manifest
    body: Json
    """The manifest merged with the live object, with the API server's defaults."""
    controller: Controller
    """What is simulated. For a CronJob, its next Job."""
    live: Json | None
    controllers: list[Controller] = field(default_factory=list)
    members: Sequence[Member] = ()
    """The live ones."""
    immutable: str = ""
    """A field that the manifest changes, and that may not change."""
    unscaled: int | None = None
    """If it has an autoscaler: its replicas until that acts."""
    is_only_scaled: bool = False
    """Only its autoscaler is among the manifests."""
    flavor: ResourceFlavor | None = None
    """Set if Kueue admits its pods."""
    held: WorkloadVerdict | None = None
    """Set if a queue does not let it start, so that it is not simulated."""
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """Why it may not fit, though the simulation says so."""
    hopes: list[str] = field(default_factory=list)
    """Why it may not be stuck, though the simulation says so."""

    @property
    def key(self) -> WorkloadKey:
        return key_of(self.manifest)

    @property
    def is_existing_pod(self) -> bool:
        """Applying it starts nothing."""
        return self.manifest.kind == "Pod" and self.live is not None

    @property
    def phase(self) -> Phase:
        hooks = " ".join(at(self.manifest.body, "metadata", "annotations", key) or "" for key in _HOOKS)
        if self.manifest.kind not in {"Job", "Pod"} or not hooks.strip() or "Sync" in hooks.split():
            return Phase.AFTER if self.manifest.kind == "CronJob" else Phase.TOGETHER
        return Phase.BEFORE if re.search(r"pre-install|pre-upgrade|PreSync", hooks) else Phase.AFTER

    def mounts(self, claim: str) -> bool:
        volumes = at(self.body, *self.manifest.template_path, "spec", "volumes") or ()
        own = (f"{each.name}-{self.manifest.name}" for each in self.controller.claim_templates)
        return name_stem(claim) in own or any(
            at(v, "persistentVolumeClaim", "claimName") == claim for v in volumes
        )


def key_of(manifest: Manifest) -> WorkloadKey:
    kind = "barepod" if manifest.kind == "Pod" else manifest.kind.lower()
    return manifest.namespace, kind, manifest.name.rstrip("-")


def is_created_anew(manifest: Manifest) -> bool:
    """Helm and Argo CD delete a hook's last run before they start the next."""
    metadata = manifest.body["metadata"]
    return not metadata.get("name") or not _HOOKS.isdisjoint(metadata.get("annotations") or ())


def apply(manifest: Manifest, live: Json | None, *, is_redacted: bool) -> Applied:
    """Raises `CommandError` if the result is not valid."""
    body = applied(manifest, live, is_whole=not is_redacted)
    if not (live and manifest.body.get("spec") == live["spec"]):
        check_workload(manifest, body)
    found = Applied(manifest, body, controller_in(body, manifest), live)
    if manifest.kind == "CronJob":
        is_suspended = found.controller.paused
        found.controller = run_of(found.controller, manifest.name)._replace(paused=is_suspended)
    elif live and manifest.kind != "Pod":
        found.controllers.append(controller_in(live, manifest))
    return found


def controller_in(body: Json, manifest: Manifest) -> Controller:
    reference = manifest.reference._replace(name=manifest.name.rstrip("-"))
    if manifest.kind == "Pod":
        body = {"metadata": body["metadata"], "spec": {"template": body, "completions": 1}}

    def decode(written: bytes) -> Controller:
        return WorkloadObject.model_validate_json(written).value(reference)

    try:
        return decode(written := json.dumps(body).encode())
    except ValueError as error:
        path = path_to(error, decode, written)[2 * (manifest.kind == "Pod") :]
        raise manifest.invalid(manifest.own_path(path, body), why_not_decoded(error)) from error


def why_not_decoded(error: ValueError) -> str:
    return f"it has {error}, which is past a limit" if isinstance(error, PastLimitError) else "is not valid"


def compare_with_live(workload: Applied, children: Sequence[Json], *, is_redacted: bool) -> None:
    """Decides whether its template is a new one. `children` are its ReplicaSets that have pods."""
    manifest, live, controller = workload.manifest, workload.live, workload.controller
    if live is None or manifest.kind == "CronJob":
        return
    new = without_defaults(at(workload.body, *manifest.template_path))
    known = [(controller_in(each, manifest), at(each, *manifest.template_path)) for each in (live, *children)]
    before = known[0][0]
    same = next((each for each, template in known if without_defaults(template) == new), None)
    if is_redacted and _looks_alike(controller, before):
        workload.hopes.append(
            "A dump has no variables or arguments, so it does not show whether the template changes."
        )
        same = before if manifest.kind == "Job" else None
    if same:
        workload.controller = controller._replace(
            template=same.template._replace(labels=controller.template.labels)
        )
    if not is_redacted:
        workload.immutable = changed_immutable(manifest, live, workload.body)
    elif manifest.kind == "Job" and not same:
        workload.immutable = "spec.template"
    ended = (
        at(each, "type") for each in at(live, "status", "conditions") or () if at(each, "status") == "True"
    )
    if {"Complete", "Failed", "Succeeded"} & {*ended, at(live, "status", "phase")}:
        workload.controller = workload.controller._replace(replicas=0, completions=0)
        workload.notes.append("It has ended, and applying it again starts nothing.")


def set_replicas(workload: Applied, autoscalers: Mapping[str, HorizontalPodAutoscaler]) -> None:
    manifest, controller, live = workload.manifest, workload.controller, at(workload.live, "spec", "replicas")
    is_dropped = workload.live and at(last_applied(workload.live), "spec", "replicas") is not None
    if is_dropped and at(manifest.body, "spec", "replicas") is None and live != 1:
        controller = controller._replace(replicas=max(1, controller.replicas))
        workload.notes.append(
            f"It has {count(live or 0, 'replica')}. The manifest that was last applied had that field, so "
            "`kubectl apply` would set it to 1. The larger number is checked."
        )
    for key, each in autoscalers.items():
        # Zero replicas turn an HPA off, though not KEDA.
        is_on = controller.replicas or each.name.startswith(KEDAS_PREFIX)
        if key.startswith(f"{manifest.namespace}/") and each.target == controller.key and is_on:
            replicas = min(max(controller.replicas, each.min_replicas), each.max_replicas or MOST_PODS)
            if replicas != controller.replicas:
                workload.notes.append(f"Its autoscaler {each.name} sets its replicas to {replicas}.")
            if replicas < (live or 0) <= (each.max_replicas or MOST_PODS):
                workload.notes.append(f"Its autoscaler may go back to the {live} replicas that it has now.")
            workload.unscaled = min(controller.replicas, MOST_PODS)
            controller = controller._replace(replicas=replicas)
    if controller.replicas > MOST_PODS:
        workload.doubts.append(f"Only {MOST_PODS:,} of its {controller.replicas:,} pods were simulated.")
        controller = controller._replace(replicas=MOST_PODS)
    workload.controller = controller


def add_notes(workload: Applied) -> None:
    kind, controller = workload.manifest.kind, workload.controller
    is_revised = workload.controllers and not is_same_template(
        controller.template, workload.controllers[0].template
    )
    if controller.paused and kind == "Deployment":
        if is_revised or not workload.controllers:
            workload.doubts.append("It is paused, so its rollout does not begin, and was not simulated.")
    elif controller.paused:
        workload.notes.append("It is suspended, so it makes no pods.")
    if is_revised and (controller.strategy.type == "OnDelete" or controller.strategy.partition):
        workload.notes.append(
            "Its update strategy leaves some pods as they are, and those were not replaced."
        )
    if at(workload.live, "metadata", "deletionTimestamp"):
        workload.doubts.append(
            f"The live {kind} is being deleted, and makes no pods until it is created again."
        )


def _looks_alike(one: Controller, other: Controller) -> bool:
    def shown(controller: Controller) -> object:
        spec, needs = json.loads(controller.template.spec), needs_in(controller.template.spec)
        return (
            [each.get("image") for each in spec["containers"]],
            needs.requests,
            needs.affinities,
            needs.rules,
        )

    return shown(one) == shown(other)
