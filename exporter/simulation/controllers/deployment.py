"""The Deployment controller. It scales ReplicaSets, and goes by their wanted replicas, not by pods."""

from exporter.model.controllers import Controller
from exporter.model.pod_spec import is_same_template
from exporter.simulation.controllers import replica_set
from exporter.simulation.controllers.replica_set import available
from exporter.simulation.state import State


def sync(deployment: Controller, state: State) -> None:
    """A paused Deployment neither makes a ReplicaSet nor heeds its strategy."""
    new = newest(deployment, state)
    if not deployment.paused:
        new = new or _create_replica_set(deployment, state)
        state.disregarded |= {each.key for each in state.children_of(deployment)}
    if new and not deployment.paused:
        state.disregarded.discard(new.key)
        old = [each for each in state.children_of(deployment) if each.key != new.key]
        (_recreate if deployment.strategy.type == "Recreate" else _roll)(deployment, new, old, state)
    children = state.children_of(deployment)
    successor = replica_set.new_pod(new, state).pod if new and len(children) > 1 else None
    for each in children:
        replica_set.sync(each, state, successor)


def scale(before: Controller, after: Controller, state: State) -> None:
    """A new number of replicas takes effect first, on the pods of the old template, even during a pause."""
    children = state.children_of(before)
    active = [each for each in children if each.replicas] or children[-1:]
    if before.replicas != after.replicas and len(active) == 1:
        state.put(active[0]._replace(replicas=after.replicas))
        replica_set.sync(state.controllers[active[0].key], state)


def missing(deployment: Controller, state: State) -> int:
    if deployment.paused:
        return sum(replica_set.missing(each, state) for each in state.children_of(deployment))
    new = newest(deployment, state)
    return max(0, deployment.replicas - (available(new, state) if new else 0))


def newest(deployment: Controller, state: State) -> Controller | None:
    """The ReplicaSet that has the Deployment's template. After a rollback, that is an old one."""
    return next(
        (c for c in state.children_of(deployment) if is_same_template(c.template, deployment.template)), None
    )


def _create_replica_set(deployment: Controller, state: State) -> Controller | None:
    name, template = state.new_name(deployment.name), deployment.template
    made = Controller(
        deployment.reference._replace(kind="ReplicaSet", name=name),
        template._replace(labels=(*template.labels, ("pod-template-hash", name))),
        owner=deployment.reference,
        replicas=0,
    )
    return state.controllers[made.key] if state.create(made, deployment.key) else None


def _recreate(deployment: Controller, new: Controller, old: list[Controller], state: State) -> None:
    for each in old:
        state.put(each._replace(replicas=0))
    if not any(state.pods_of(each.key) for each in old):
        state.put(new._replace(replicas=deployment.replicas))


def _roll(deployment: Controller, new: Controller, old: list[Controller], state: State) -> None:
    wanted, strategy = deployment.replicas, deployment.strategy
    total = sum(each.replicas for each in (new, *old))
    scaled = min(wanted, new.replicas + max(0, wanted + strategy.surge(wanted) - total))
    if scaled != new.replicas:
        state.put(new._replace(replicas=scaled))
        return
    least = wanted - min(wanted, strategy.unavailable(wanted))
    ready = {each.key: available(each, state) for each in (new, *old)}
    # New pods that are not ready count against the allowance, or a broken rollout would stop every old pod.
    allowance = total - least - (new.replicas - ready[new.key])
    if allowance <= 0:
        return
    spare = max(0, sum(ready.values()) - least)
    for each in old:
        unready = min(allowance, each.replicas - ready[each.key])
        serving = min(spare, each.replicas - unready)
        allowance, spare = allowance - unready, spare - serving
        state.put(each._replace(replicas=each.replicas - unready - serving))
