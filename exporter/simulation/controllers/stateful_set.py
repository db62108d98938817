"""The StatefulSet controller."""

from exporter.model.controllers import Controller, Member, PodTemplate
from exporter.model.references import Workload
from exporter.simulation.state import State


def sync(stateful_set: Controller, state: State) -> None:
    pods = {each.name: each for each in state.pods_of(stateful_set.key)}
    names = names_by_ordinal(stateful_set)
    for ordinal, name in names.items():
        if name not in pods and not _create(stateful_set, ordinal, list(pods.values()), state):
            return
        if stateful_set.ordered and not state.members[name].serves:
            return
    for name in pods.keys() - names.values():
        state.delete_pod(pods[name])
    if stateful_set.strategy.type != "OnDelete":
        _roll(stateful_set, names, state)


def _roll(stateful_set: Controller, names: dict[int, str], state: State) -> None:
    if stateful_set.strategy.unavailable(stateful_set.replicas) > 1:
        state.doubts.add("A StatefulSet's maxUnavailable is not modelled.")
    # From the highest ordinal down. Under Parallel, the controller does not wait for lower ones to be ready.
    for ordinal in reversed(names):
        member = state.members[names[ordinal]]
        if is_partitioned_off(stateful_set, ordinal):
            return
        if member.revision != stateful_set.revision and not member.pod.terminating:
            state.delete_pod(member)
            return
        if not member.serves:
            return


def missing(stateful_set: Controller, state: State) -> int:
    def is_done(ordinal: int, member: Member | None) -> bool:
        stays = stateful_set.strategy.type == "OnDelete" or is_partitioned_off(stateful_set, ordinal)
        return member is not None and member.serves and (stays or member.revision == stateful_set.revision)

    names = names_by_ordinal(stateful_set).items()
    return sum(not is_done(ordinal, state.members.get(name)) for ordinal, name in names)


def names_by_ordinal(stateful_set: Controller) -> dict[int, str]:
    first = stateful_set.first_ordinal
    return {
        ordinal: f"{stateful_set.name}-{ordinal}" for ordinal in range(first, first + stateful_set.replicas)
    }


def is_partitioned_off(stateful_set: Controller, ordinal: int) -> bool:
    return ordinal < stateful_set.first_ordinal + (stateful_set.strategy.partition or 0)


def _create(stateful_set: Controller, ordinal: int, pods: list[Member], state: State) -> bool:
    name = f"{stateful_set.name}-{ordinal}"
    template, revision = _revision_for(stateful_set, ordinal, pods, state)
    claims = [each._replace(name=f"{each.name}-{name}") for each in stateful_set.claim_templates]
    labels = (
        ("controller-revision-hash", revision),
        ("statefulset.kubernetes.io/pod-name", name),
        ("apps.kubernetes.io/pod-index", str(ordinal)),
    )
    member = state.new_pod(template, name, Workload("statefulset", stateful_set.name), labels)
    # An old revision is known only from another member, whose own claims are not this one's.
    others = tuple(f"{each.name}-{stateful_set.name}-" for each in stateful_set.claim_templates)
    shared = (claim for claim in member.pod.claims if not claim.startswith(others))
    pod = member.pod._replace(claims=(*shared, *(each.name for each in claims)))
    return state.create_pod(
        member._replace(pod=pod, owner=stateful_set.key, revision=revision), template, claims
    )


def _revision_for(
    stateful_set: Controller, ordinal: int, pods: list[Member], state: State
) -> tuple[PodTemplate, str]:
    """The template and revision from which a deleted pod returns.

    Ordinals below the partition return from the old revision. Without a `rollingUpdate` block, the controller
    takes the number of pods that still run the old revision as the partition.
    """
    strategy, current = stateful_set.strategy, stateful_set.current_revision
    returns = is_partitioned_off(stateful_set, ordinal)
    if strategy.type == "RollingUpdate" and strategy.partition is None:
        still_old = sum(each.revision == current and not each.pod.terminating for each in pods)
        returns = ordinal < stateful_set.first_ordinal + still_old
    if not returns or current == stateful_set.revision:
        return stateful_set.template, stateful_set.revision
    if (before := state.snapshot.controllers[stateful_set.key]).revision == current:
        return before.template, current
    for member in state.snapshot.members:
        if member.revision == current:
            return PodTemplate(member.spec, member.pod.labels), current
    state.doubts.add(f"Some of its pods return from the revision {current}, which was not read.")
    return stateful_set.template, current
