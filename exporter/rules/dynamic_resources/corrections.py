"""Cures that change what a pod claims. Claims and templates are immutable, and none is ever deleted."""

from collections.abc import Iterator, Sequence
from itertools import count

from exporter.model.changes import CreateClaimTemplate, DeletePods
from exporter.model.device_claims import find, reference_to
from exporter.model.devices import Request, ResourceClaimTemplate, WantedClaim
from exporter.model.pod_spec import Spec
from exporter.rules.framework.cure import Cure, EditSpec, Harm, Renew, edit
from exporter.rules.framework.cure_context import MOST_NAMED, CureContext
from exporter.rules.framework.kubectl import Operation, kubectl, patched_copy


def how_to_change(claim: WantedClaim) -> str:
    kind = "template" if claim.from_template else "claim"
    return f"A {kind} is immutable: create a corrected copy of {claim.name}, and name that in the pod."


def renaming(old: str, new: str, is_template: bool) -> EditSpec:
    return edit(_rename, "resourceClaimTemplateName" if is_template else "resourceClaimName", old, new)


def _rename(field: str, old: str, new: str, spec: Spec) -> None:
    for claim in spec.get("resourceClaims") or ():
        if claim.get(field) == old:
            claim[field] = new


def _template_of(claim: WantedClaim, ctx: CureContext) -> ResourceClaimTemplate | None:
    found = find(ResourceClaimTemplate, ctx.pod.namespace, claim.name, ctx.infos.cluster)
    return found if claim.from_template and isinstance(found, ResourceClaimTemplate) else None


def renewing(claim: WantedClaim, ctx: CureContext) -> Iterator[Cure]:
    """A template that was replaced leaves the waiting pods with claims from the old one."""
    if not ((template := _template_of(claim, ctx)) and template.spec != claim.spec):
        return
    summary = f"Replace the waiting pods, whose claims are from an earlier {claim}"
    names = tuple(sorted(each.name for each in ctx.members if each.is_unscheduled))
    if ctx.controller is None or ctx.controller.kind in {"Job", "CronJob"}:
        yield ctx.cure("renew", Harm.CORRECTION, summary, Renew())
    elif 0 < len(names) <= MOST_NAMED:
        command = kubectl(ctx.pod.namespace, "delete", "pod", *names, "--ignore-not-found")
        yield ctx.cure("renew", Harm.CORRECTION, summary, DeletePods(names), command=command)


def change_request(
    claim: WantedClaim,
    changed: Sequence[Request],
    kind: str,
    harm: Harm,
    summary: str,
    ctx: CureContext,
    cost: str = "",
) -> Iterator[Cure]:
    """Gives the pod a copy of its template, in which `changed` replace the requests at their paths.

    A named claim gets no such cure, since a copy would part the pod from the others that share it.
    """
    template, cluster = _template_of(claim, ctx), ctx.infos.cluster
    if template is None or template.spec != claim.spec or ResourceClaimTemplate not in cluster.objects:
        return
    namespace, by_path = ctx.pod.namespace, {each.path: each for each in changed}
    names = (f"{claim.name[:240].rstrip('.-')}-{number}" for number in count(2))
    name = next(each for each in names if f"{namespace}/{each}" not in cluster.all(ResourceClaimTemplate))
    requests = tuple(tuple(by_path.get(each.path, each) for each in listed) for listed in claim.spec.requests)
    patch: list[Operation] = [
        {"op": "replace", "path": "/metadata", "value": {"name": name, "namespace": namespace}}
    ]
    for before in (each for each in claim.spec.alternatives if each.path in by_path):
        patch += _operations(before, by_path[before.path])
    command = patched_copy(reference_to(ResourceClaimTemplate, namespace, claim.name), patch)
    text = f"Create {name}, a copy of the {claim} with this change. A template is immutable."
    tools = " and ".join(template.managed_by)
    source = (
        f"The copy is unknown to {tools}, which applies {claim.name}: add it to the source." if tools else ""
    )
    yield ctx.cure(
        kind,
        harm,
        summary,
        CreateClaimTemplate(name, ResourceClaimTemplate(claim.spec._replace(requests=requests))),
        renaming(claim.name, name, is_template=True),
        cost=f"{cost} {source}".strip(),
        detail=f"Its pods then name the template {name}.",
        beforehand=(text, command),
    )


def _operations(old: Request, new: Request) -> Iterator[Operation]:
    fields: dict[str, tuple[object, object]] = {
        "deviceClassName": (old.device_class, new.device_class),
        "count": (old.number, new.number),
    }
    for field, (before, after) in fields.items():
        if before != after:
            yield {"op": "add", "path": f"/spec/spec{old.path}/{field}", "value": after}
    for position, (was, now) in enumerate(zip(old.selectors, new.selectors, strict=True)):
        if was != now:
            yield {
                "op": "replace",
                "path": f"/spec/spec{old.path}/selectors/{position}/cel/expression",
                "value": now,
            }
