"""What holds the pod itself, whichever the node."""

from collections.abc import Iterator

from exporter.decode.common import amounts
from exporter.diagnose import causes
from exporter.diagnose.evidence import ContainerTrouble, NoVerdict, Refused, SetupTrouble, UnusableClaim
from exporter.diagnose.spelling import meant_by
from exporter.explain.sentences import words_for
from exporter.fixes import edits
from exporter.fixes.jobs import KEEP_THE_JOB
from exporter.fixes.remedies.context import Context, edit
from exporter.fixes.remedy import Harm, Remedy
from exporter.model.controllers import ClaimTemplate
from exporter.simulation.change import Assume, CreateClaim
from exporter.values import DEFAULT_SCHEDULER, ClaimRequest


def as_advised(at: Context) -> Remedy:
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


def unusable_claim(evidence: UnusableClaim, at: Context) -> Iterator[Remedy]:
    name, claim, _ = evidence
    around, pod = at.nodes, at.member.pod
    if claim is not None:
        lost = at.blocker.cause is causes.VOLUME_MISSING
        yield as_advised(at)._replace(cost="Without the volume, its data is lost." if lost else "")
        return
    prefix, known = f"{pod.namespace}/", around.surroundings.cluster.claims or {}
    missing = [each for each in pod.claims if prefix + each not in known]
    # A claim that another pod mounts holds that pod's data.
    unused = (key.removeprefix(prefix) for key in known if key.startswith(prefix))
    meant = meant_by(name, tuple(each for each in unused if each not in pod.claims))
    if (
        meant
        and len(missing) == 1
        and known[prefix + meant].bound
        and not around.with_claim(pod.namespace, meant)
    ):
        yield at.remedy(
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
    classes = around.surroundings.cluster.storage_classes or {}
    if default := next((name for name, each in classes.items() if each.default and each.provisioner), None):
        claims = (CreateClaim(ClaimTemplate(each, default, ClaimRequest())) for each in missing)
        detail = f"The default class, {default}, can give it an empty volume."
        yield at.remedy("create claim", Harm.SETTING, summary, *claims, detail=detail)
    else:
        yield at.by_hand(Harm.SETTING, summary, detail=detail)


def no_verdict(evidence: NoVerdict, at: Context) -> Iterator[Remedy]:
    yield as_advised(at)
    if evidence.scheduler != DEFAULT_SCHEDULER:
        yield at.remedy(
            "default scheduler",
            Harm.WEAKENING,
            f"Leave it to the default scheduler, not {evidence.scheduler}",
            edit(edits.set_fields, {"schedulerName": DEFAULT_SCHEDULER}),
            Assume(at.blocker.finding),
            cost=f"It loses what {evidence.scheduler} does for it, such as gangs and queues.",
        )


def not_starting(evidence: ContainerTrouble | SetupTrouble, at: Context) -> Iterator[Remedy]:
    tiny = evidence.tiny_memory
    if tiny is None or not tiny.amount % 1000:
        return

    def in_mebibytes(_: str, quantities: dict[str, str]) -> None:
        if (amount := amounts(quantities).get("memory", 0)) % 1000 and amount < 1000 << 20:
            quantities["memory"] = f"{amount}Mi"

    yield at.remedy(
        "unit",
        Harm.CORRECTION,
        f"Correct its memory from {tiny.amount}m to {tiny.amount}Mi",
        edit(edits.change_quantities, in_mebibytes),
        Assume(at.blocker.finding),
    )
