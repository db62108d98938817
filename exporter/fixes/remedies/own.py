"""What holds the pod itself, whichever the node."""

from collections.abc import Iterator

from exporter.diagnosis.evidence import ContainerTrouble, NoVerdict, Refused, SetupTrouble, UnusableClaim
from exporter.diagnosis.sentences import words_for
from exporter.fixes.jobs import KEEP_THE_JOB
from exporter.fixes.remedies.context import Context, edit
from exporter.model import causes
from exporter.model.changes import Assume, CreateClaim
from exporter.model.pods import DEFAULT_SCHEDULER
from exporter.model.quantities import amounts
from exporter.model.spelling import meant_by
from exporter.model.storage import ClaimRequest, ClaimTemplate
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm


def as_advised(at: Context) -> Cure:
    """For what no other remedy reaches: the next step of each such blocker, in its own words."""
    own = [
        (each, at.scene) for each in at.scene.case.diagnosis.blockers if each.finding == at.blocker.finding
    ]
    steps = dict.fromkeys(
        words_for(*each).step for each in (at.alike or own or [(at.blocker, at.scene)])[:20]
    )
    first, _, rest = " ".join([*steps, KEEP_THE_JOB] if at.subject.has_work_to_keep else steps).partition(
        ". "
    )
    if isinstance(at.blocker.evidence, Refused) and at.blocker.evidence.foreseen:  # No blocker has said so.
        rest = f"{words_for(at.blocker, at.scene).text} {rest}".strip()
    return at.by_hand(Harm.ADAPTATION, first.removesuffix("."), detail=rest)


def unusable_claim(evidence: UnusableClaim, at: Context) -> Iterator[Cure]:
    name, claim, _ = evidence
    infos, pod = at.nodes, at.member.pod
    if claim is not None:
        lost = at.blocker.cause is causes.VOLUME_MISSING
        yield as_advised(at)._replace(cost="Without the volume, its data is lost." if lost else "")
        return
    prefix, known = f"{pod.namespace}/", infos.related.cluster.claims or {}
    missing = [each for each in pod.claims if prefix + each not in known]
    # A claim that another pod mounts holds that pod's data.
    unused = (key.removeprefix(prefix) for key in known if key.startswith(prefix))
    meant = meant_by(name, tuple(each for each in unused if each not in pod.claims))
    if (
        meant
        and len(missing) == 1
        and known[prefix + meant].bound
        and not infos.with_claim(pod.namespace, meant)
    ):
        yield at.cure(
            "claim name",
            Harm.CORRECTION,
            f"Correct the claim's name from {name} to {meant}",
            edit(edits.rename_claim, name, meant),
            cost=f"It gets the data in {meant}: check that it is meant to.",
        )
    summary = (
        f"Create the {'claim' if len(missing) == 1 else 'claims'} {', '.join(missing)} in {pod.namespace}"
    )
    detail = "Its class must give a volume that the pod's nodes can reach."
    classes = infos.related.cluster.storage_classes or {}
    if default := next((name for name, each in classes.items() if each.default and each.provisioner), None):
        claims = (CreateClaim(ClaimTemplate(each, default, ClaimRequest())) for each in missing)
        detail = f"The default class, {default}, can give it an empty volume."
        yield at.cure("create claim", Harm.SETTING, summary, *claims, detail=detail)
    else:
        yield at.by_hand(Harm.SETTING, summary, detail=detail)


def no_verdict(evidence: NoVerdict, at: Context) -> Iterator[Cure]:
    yield as_advised(at)
    if evidence.scheduler != DEFAULT_SCHEDULER:
        yield at.cure(
            "default scheduler",
            Harm.WEAKENING,
            f"Leave it to the default scheduler, not {evidence.scheduler}",
            edit(edits.set_fields, {"schedulerName": DEFAULT_SCHEDULER}),
            Assume(at.blocker.finding),
            cost=f"It loses what {evidence.scheduler} does for it, such as gangs and queues.",
        )


def not_starting(evidence: ContainerTrouble | SetupTrouble, at: Context) -> Iterator[Cure]:
    tiny = evidence.tiny_memory
    if tiny is None or not tiny.amount % 1000:
        return

    def in_mebibytes(_: str, quantities: dict[str, str]) -> None:
        if (amount := amounts(quantities).get("memory", 0)) % 1000 and amount < 1000 << 20:
            quantities["memory"] = f"{amount}Mi"

    yield at.cure(
        "unit",
        Harm.CORRECTION,
        f"Correct its memory from {tiny.amount}m to {tiny.amount}Mi",
        edit(edits.change_quantities, in_mebibytes),
        Assume(at.blocker.finding),
    )
