"""What holds the pod itself, whichever the node."""

from collections.abc import Iterator

from exporter.decode.common import amounts
from exporter.diagnose import causes
from exporter.diagnose.evidence import ContainerTrouble, NoVerdict, SetupTrouble, UnusableClaim
from exporter.diagnose.spelling import meant_by
from exporter.explain.sentences import words_for
from exporter.fixes import edits
from exporter.fixes.change import Change, Harm, RenameClaim, Waive
from exporter.fixes.remedies.impasse import Impasse, edit
from exporter.fixes.remedies.rollout import freeing_the_disk

DEFAULT_SCHEDULER = "default-scheduler"


def as_advised(at: Impasse) -> Change:
    """For what no other remedy reaches: the next step of each such blocker, in its own words."""
    own = [
        (each, at.scene) for each in at.scene.case.diagnosis.blockers if each.finding == at.blocker.finding
    ]
    steps = dict.fromkeys(
        words_for(*each).step for each in (at.alike or own or [(at.blocker, at.scene)])[:20]
    )
    first, _, rest = " ".join(steps).partition(". ")
    return at.by_hand(Harm.ADAPTATION, first.removesuffix("."), detail=rest)


def unusable_claim(evidence: UnusableClaim, at: Impasse) -> Iterator[Change]:
    name, claim, _ = evidence
    around, pod = at.rehearsal.world.around, at.member.pod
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
        yield at.change(
            "claim name",
            Harm.CORRECTION,
            f"Correct the claim's name from {name} to {meant}",
            edit(edits.rename_claim, name, meant),
            RenameClaim(name, meant),
            Waive(at.blocker.finding),
            cost=f"It gets the data in {meant}: check that it is meant to.",
        )
    summary = (
        f"Create the {'claim' if len(missing) == 1 else 'claims'} {', '.join(missing)} in {pod.namespace}"
    )
    detail = "Its class must give a volume that the pod's nodes can reach."
    yield at.by_hand(Harm.SETTING, summary, detail=detail)._replace(modelled=True)


def no_verdict(evidence: NoVerdict, at: Impasse) -> Iterator[Change]:
    yield as_advised(at)
    if evidence.scheduler != DEFAULT_SCHEDULER:
        yield at.change(
            "default scheduler",
            Harm.WEAKENING,
            f"Leave it to the default scheduler, not {evidence.scheduler}",
            edit(edits.set_fields, {"schedulerName": DEFAULT_SCHEDULER}),
            Waive(at.blocker.finding),
            cost=f"It loses what {evidence.scheduler} does for it, such as gangs and queues.",
        )


def not_starting(evidence: ContainerTrouble | SetupTrouble, at: Impasse) -> Iterator[Change]:
    if any("Multi-Attach" in message for message in evidence.messages):
        yield from freeing_the_disk(at)
    tiny = evidence.tiny_memory
    if tiny is None or not tiny.amount % 1000:
        return

    def in_mebibytes(_: str, quantities: dict[str, str]) -> None:
        if (amount := amounts(quantities).get("memory", 0)) % 1000 and amount < 1000 << 20:
            quantities["memory"] = f"{amount}Mi"

    yield at.change(
        "unit",
        Harm.CORRECTION,
        f"Correct its memory from {tiny.amount}m to {tiny.amount}Mi",
        edit(edits.change_quantities, in_mebibytes),
        Waive(at.blocker.finding),
        modelled=False,
    )
