"""Claims and volumes."""

from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import NoVolumeFor, UnusableClaim, VolumesOutOfReach
from exporter.diagnosis.sentences.scene import Description, Scene
from exporter.model import causes
from exporter.model.selectors import requirements_in
from exporter.model.spelling import meant_by
from exporter.model.storage import BoundClaim, Claim
from exporter.model.text import some_of


def unusable_claim(evidence: UnusableClaim, blocker: Blocker, scene: Scene) -> Description:
    name, claim, provisioner = evidence
    if claim is None:
        return missing_claim(name, scene)
    if blocker.cause is causes.CLAIM_MISSING:
        step = f"End the pods that still use {name}, so that it can go, and create it again."
        return Description(f"Its claim {name} is being deleted.", step)
    if blocker.cause is causes.VOLUME_MISSING:
        text = f"Its claim {name} is bound to the volume {claim.volume}, which no longer exists."
        return Description(text, f"Restore {claim.volume}. Creating {name} again gives up its data.")
    if blocker.cause is causes.STORAGE_CLASS_MISSING:
        return _missing_class(name, claim, scene)
    if provisioner:
        return Description(
            f"Its claim {name}, of class {claim.storage_class}, waits for a volume from {provisioner}.",
            f"Check that {provisioner} is installed and running, and read the events of {name}.",
        )
    if claim.volume:
        text = f"Its claim {name} asks for the volume {claim.volume}, and is not bound to it."
        return Description(text, f"Check that {claim.volume} exists, is free, and matches the claim.")
    of_class = f" of class {claim.storage_class}" if claim.storage_class else " without a class"
    return Description(
        f"Its claim {name} has found no free volume{of_class}.", f"Create a volume that matches {name}."
    )


def missing_claim(name: str, scene: Scene) -> Description:
    prefix = f"{scene.case.labels.namespace}/"
    present = tuple(key.removeprefix(prefix) for key in scene.cluster.claims or () if key.startswith(prefix))
    if similar := meant_by(name, present):
        text = f"Its claim {name} does not exist, but {similar} does."
        return Description(text, f"Correct the claim's name to {similar}, or create {name}.")
    return Description(f"Its claim {name} does not exist.", f"Create the claim {name} in its namespace.")


def _missing_class(name: str, claim: Claim, scene: Scene) -> Description:
    classes = scene.cluster.storage_classes
    present = (
        f"These exist: {some_of(classes)}." if classes else "" if classes is None else "There is none at all."
    )
    if claim.storage_class is None:
        text = f"Its claim {name} names no storage class, and there is no default. {present}"
        return Description(text, f"Make one class the default, or create {name} again with a class.")
    similar = meant_by(claim.storage_class, tuple(classes or ()))
    other = f"the class {similar}" if similar else "a class that exists"
    return Description(
        f"Its claim {name} names the storage class {claim.storage_class}, which does not exist. {present}",
        f"Create {name} again with {other}, or create the class {claim.storage_class}.",
    )


def volumes_out_of_reach(evidence: VolumesOutOfReach, blocker: Blocker, scene: Scene) -> Description:
    mounts, nodes, apart = evidence
    text = " ".join(_whereabouts(mount, scene) for mount in mounts[:6])
    if apart:
        claims = some_of(mount.claim for mount in mounts)
        step = f"Its claims ({claims}) need volumes in one place: copy one's contents to a new volume there."
        return Description(f"{text} No node can reach {'both' if len(mounts) == 2 else 'them all'}.", step)
    where = _where(mounts[0], scene)
    there = scene.index.matching(mounts[0].affinities)
    missed = [
        each for each in requirements_in(scene.needs.affinities) if not there & scene.index.meeting(each)
    ]
    if there and missed:
        text += f" Its selector wants {scene.term(missed)}, which no node there has."
    for key in dict.fromkeys(requirement.key for requirement in requirements_in(mounts[0].affinities)):
        if scene.needs.affinities and (values := scene.index.values_on(key, nodes)):
            text += f" The nodes that it selects have {key}={scene.values(key, values)}."
            break
    if there or (blocker.more_nodes_help == "no" and not scene.pinned):
        return Description(text, f"Let its selector allow a node with {where}.")
    if scene.pinned:
        return Description(
            text, f"Bring back the node with {where}. Creating {mounts[0].claim} again gives up its data."
        )
    return Description(text, f"Add a node with {where}. Nodes elsewhere do not help.")


def _where(mount: BoundClaim, scene: Scene) -> str:
    """The first term is the volume's own. Any others may be our translations of it."""
    terms = mount.affinities[0]
    keys = {requirement.key for requirement in terms[0]} if terms else set()
    own = [term for term in terms if {requirement.key for requirement in term} == keys]
    return " or ".join(scene.term(term) for term in own[:4])


def _whereabouts(mount: BoundClaim, scene: Scene) -> str:
    there = scene.index.matching(mount.affinities)
    reach = f"which {scene.names(there)} can reach" if there else "and no node is there"
    return f"Its claim {mount.claim} is bound to {mount.volume} at {_where(mount, scene)}, {reach}."


def no_volume_for(evidence: NoVolumeFor, __: Blocker, scene: Scene) -> Description:
    (name, class_name, provisioner, served, _, needs_capacity), nodes = evidence
    lead = f"{scene.its_nodes(nodes, 'has', 'have')} no volume of class {class_name} for its claim {name}."
    if not provisioner:
        elsewhere = f"Free ones are on {scene.names(served)}." if served else "No node has a free one."
        text = f"{lead} The class has no provisioner. {elsewhere}"
        return Description(text, f"Create a volume of class {class_name} on a node that it may use.")
    allowed = (scene.cluster.storage_classes or {})[class_name].affinities
    if nodes & scene.index.matching(allowed) or not allowed:
        if needs_capacity:
            text = (
                f"{lead} The driver {provisioner} has published no CSIStorageCapacity with room for it there."
            )
            return Description(
                text, f"Make {provisioner} publish capacity for the class {class_name}, or add storage."
            )
        text = f"{lead} No volume is provisioned for a claim that has a selector, and no free one matches it."
        return Description(
            text, f"Create a volume that the selector of {name} matches, or create it again without."
        )
    where = " or ".join(scene.term(term) for term in allowed[0][:4])
    text = f"{lead} The class's allowedTopologies let {provisioner} provision only at {where}."
    return Description(text, f"Let it use a node with {where}, or create {name} again with another class.")
