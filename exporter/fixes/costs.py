"""What a fix does beside getting the pods running."""

from collections.abc import Iterator

from exporter.fixes.subject import Subject
from exporter.model.changes import AddNodes
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import edited, qos_class
from exporter.model.policies import HorizontalPodAutoscaler
from exporter.model.text import count, pod_list
from exporter.rules.framework.cure import Plan, edits_of, effects_of
from exporter.simulation.outcome import Outcome

_MOST_NAMED = 50
_QOS_BEST_FIRST = ("Guaranteed", "Burstable", "BestEffort")


def serves_fewer(outcome: Outcome, subject: Subject) -> bool:
    """Whether fewer pods serve at some moment than do now. A Job's pods do not serve."""
    return not subject.is_batch and min(outcome.serving) < outcome.serving[0]


def side_effects(plan: Plan, outcome: Outcome, subject: Subject) -> Iterator[str]:
    if serves_fewer(outcome, subject):
        fewest, wanted = min(outcome.serving), max(outcome.serving[0], outcome.serving[-1])
        few = f"only {fewest} of its {count(wanted, 'pod')} may be serving"
        yield f"For a while, {few if fewest else f'no pod may be serving (0 of its {wanted})'}."
    elif edits_of(plan) and any(
        outcome.state.is_original(each) and each.ready for each in outcome.interrupted
    ):
        yield "Its running pods are replaced."
    if victims := outcome.evictions.preempted:
        again = ", and perhaps their replacements" if subject.kind == "DaemonSet" else ""
        yield f"The scheduler evicts pods of lower priority for it: {pod_list(victims, len(victims))}{again}."
    if others := set(outcome.evictions.equally_likely).difference(victims):
        instead = "instead " if victims else ""
        yield f"The scheduler may {instead}evict {pod_list(others, _MOST_NAMED)}, or their replacements."
    if outcome.others_placed and any(effects_of(plan, AddNodes)):
        waiting = count(len(outcome.others_placed), "waiting pod")
        yield f"The count leaves room for {waiting} of other workloads, which may come first."
    yield from _of_new_requests(plan, subject)


def changed_requests(plan: Plan, subject: Subject) -> set[str]:
    before, after = _before_and_after(plan, subject)
    return {name for name, _ in set(needs_in(before).requests) ^ set(needs_in(after).requests)}


def _before_and_after(plan: Plan, subject: Subject) -> tuple[bytes, bytes]:
    spec = subject.template.spec
    return subject.admit(spec).spec, subject.admit(edited(spec, edits_of(plan))).spec


def _of_new_requests(plan: Plan, subject: Subject) -> Iterator[str]:
    before, after = map(qos_class, _before_and_after(plan, subject))
    if _QOS_BEST_FIRST.index(after) > _QOS_BEST_FIRST.index(before):
        yield f"It loses the {before} QoS class: as {after}, it is evicted sooner, and has no CPUs to itself."
    changed = changed_requests(plan, subject)
    autoscalers = subject.snapshot.nodes.cluster.all(HorizontalPodAutoscaler)
    for name, target, by_utilization, *_ in autoscalers.values():
        shares = sorted(by_utilization & changed)
        if shares and subject.top and target == subject.top.key:
            yield (
                f"The HorizontalPodAutoscaler {name} aims at a share of the {' and '.join(shares)} request, "
                "so it adds replicas sooner after a lower one, and later after a higher."
            )
