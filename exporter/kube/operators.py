"""What events prove about the pods that an operator is refused. The operator's own objects are not read."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from exporter.kube.decode.operator_events import LONGEST_SILENCE, is_custom
from exporter.model.events import ControllerStatus, Creation, Event, Refusal, start_of_run
from exporter.model.references import Reference, Workload

Owner = tuple[str, str, str]
"""A namespace, kind and name. Without the UID, an object that is made again takes the old one's place."""
PodName = tuple[str, str]

_RECORDERS_SILENCE = 300 + 60
"""After a burst, the event recorder lets one event through in 300 s."""
_PRESUMED_FOR = 60
"""The longest that a wait goes on growing after the last event."""
_LONGEST_GENERATE_NAME, _GENERATED = 58, 5

_RUN_SUFFIXES = {
    "TaskRun": r"(?<=.)(?:-run)?-[bcdfghjklmnpqrstvwxz2456789]{5}(?:-.*)?$",
    "SparkApplication": r"(?<=.)-\d{10,19}$",
}
"""Their pods are named by a label, which events lack. A run's name usually begins with that label's value."""


def owner_of(reference: Reference) -> Owner:
    return reference.namespace, reference.kind, reference.name


def refusal_of(events: Collection[Event], last_created: float, now: float) -> Refusal | None:
    """From one owner's events. `None` if it has created a pod since, or has long been silent."""
    since_then = (each for each in events if math.floor(each.last) >= last_created)
    run = sorted(since_then, key=lambda each: (each.last, each.first, each), reverse=True)
    if not run or now - run[0].last > LONGEST_SILENCE:
        return None
    newest, (_, kind, name) = run[0], owner_of(run[0].subject)
    began = start_of_run([each for each in run if each.subject.uid == newest.subject.uid], LONGEST_SILENCE)
    began = max(began, last_created)
    workload = Workload(
        kind.lower(), re.sub(_RUN_SUFFIXES[kind], "", name) if kind in _RUN_SUFFIXES else name
    )
    # The wait is only as long as the events prove, so a refusal that is never repeated is never overdue.
    known_until = newest.last + min(newest.last - began, _PRESUMED_FOR)
    controller = ControllerStatus(workload, newest.refused_pods)
    return Refusal(newest, controller, began, last_created, known_until=known_until)


def is_awaited(refusal: Refusal, now: float) -> bool:
    """Whether its next event may yet come. A deleted object shows only by its silence.

    A delay that doubles is about as long as all the earlier ones together.
    """
    lasted = refusal.event.last - min(refusal.first_refused, refusal.event.first)
    return now - refusal.event.last <= min(lasted + _RECORDERS_SILENCE, LONGEST_SILENCE)


def refused_pods_by_name(events: Iterable[Event]) -> dict[PodName, Owner]:
    return {(each.subject.namespace, name): owner_of(each.subject) for each in events if (name := _pod(each))}


def creators(pod: Creation, refused: Mapping[PodName, Owner]) -> Iterator[Owner]:
    """The custom resources that have got a pod by this one. An operator may give a pod another owner."""
    if pod.owner and is_custom(pod.owner.api_version, pod.owner.kind):
        yield owner_of(pod.owner)
    if owner := refused.get((pod.namespace, pod.name)):
        yield owner


def without_relayed(
    refusals: Collection[Refusal], failures: Iterable[Event], built_in: Iterable[Refusal]
) -> list[Refusal]:
    """Leaves out the operators that only repeat what a built-in controller below them was told.

    `failures` are those controllers' recent FailedCreate events, whether or not they still lack pods.
    """
    if not refusals:
        return []
    workloads = {(each.event.subject.namespace, each.controller.workload) for each in built_in}
    generate_names, by_stem = set(), defaultdict(list)
    for event in failures:
        namespace, parts = event.subject.namespace, event.subject.name.split("-")
        generate_names.add((namespace, f"{event.subject.name}-"[:_LONGEST_GENERATE_NAME]))
        for length in range(1, len(parts) + 1):
            by_stem[namespace, "-".join(parts[:length])].append(event.message)

    def is_relayed(refusal: Refusal) -> bool:
        event, namespace = refusal.event, refusal.event.subject.namespace
        if (namespace, refusal.controller.workload) in workloads:
            return True
        if pod := _pod(event):
            return any((namespace, each) in generate_names for each in _generate_names_of(pod))
        # A webhook's error names no pod. Operators name what they create after their own object.
        return any(event.message in each for each in by_stem.get((namespace, event.subject.name), ()))

    return [each for each in refusals if not is_relayed(each)]


def refusals_in_a_dump(events: Iterable[Event], pods: Iterable[Creation], now: float) -> Iterator[Refusal]:
    by_owner, last_created = defaultdict(list), defaultdict[Owner, float](float)
    for event in events:
        by_owner[owner_of(event.subject)].append(event)
    by_pod = refused_pods_by_name(max(each, key=lambda event: event.last) for each in by_owner.values())
    for pod in pods:
        for owner in creators(pod, by_pod):
            last_created[owner] = max(pod.moment, last_created[owner])
    found = (refusal_of(each, last_created[owner], now) for owner, each in by_owner.items())
    return (each for each in found if each and is_awaited(each, now))


def _pod(event: Event) -> str:
    named = re.match(r'(?:pods|Pod) "([^"]+)"', event.message)
    return named[1] if named else ""


def _generate_names_of(pod: str) -> set[str]:
    """Admission may see the name before its random part is added. A member or an indexed pod has a number."""
    stems = {pod, pod[:-_GENERATED]}
    return stems | {re.sub(r"(?<=-)\d+-?$", "", each)[:_LONGEST_GENERATE_NAME] for each in stems}
