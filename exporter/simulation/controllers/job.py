"""Jobs and CronJobs. A Job's pods run for as long as the simulation does."""

from collections.abc import Iterator

from exporter.model.controllers import Controller
from exporter.simulation.controllers import replica_set
from exporter.simulation.state import State


def sync(job: Controller, state: State) -> None:
    active = state.active_pods_of(job.key)
    for member in active if has_failed(job, state) else ():
        state.delete_pod(member)
    for _ in range(wanted(job, state) - len(active)):
        if not state.create_pod(replica_set.new_pod(job, state), job.template):
            return


def doubts_about_later_pods(job: Controller, state: State) -> Iterator[str]:
    """A Job's later pods reuse the room of its present ones, so only admission can stop them."""
    if job.kind == "Job" and has_later_pods(job) and job.key not in state.disregarded:
        admitted = state.admit(job.template)
        yield from admitted.doubts
        yield from (f"Its later pods would be refused. {each.cause.meaning}" for each in admitted.refusals)


def missing(job: Controller, state: State) -> int:
    return max(0, wanted(job, state) - sum(each.serves for each in state.pods_of(job.key)))


def has_failed(job: Controller, state: State) -> bool:
    """Evictions have taken it past its backoffLimit."""
    if job.kind != "Job" or job.backoff_limit is None:
        return False
    evicted = sum(each.owner == job.key for each in state.evicted)
    return evicted > 0 and job.failed + evicted > job.backoff_limit


def has_later_pods(job: Controller) -> bool:
    return job.completions is not None and job.completions - job.succeeded > job.replicas


def run_of(cron_job: Controller, name: str) -> Controller:
    reference = cron_job.reference._replace(kind="Job", name=name)
    return Controller(
        reference,
        cron_job.template,
        owner=cron_job.reference,
        replicas=cron_job.replicas,
        completions=cron_job.completions,
    )


def start_next_run(cron_job: Controller, state: State) -> None:
    for job in state.children_of(cron_job):
        state.doubts.add(*doubts_about_later_pods(job, state))
        state.put(job._replace(replicas=0, completions=0))
        for member in state.pods_of(job.key):
            state.remove_pod(member)
    state.put(run_of(cron_job, state.new_name(cron_job.name)))


def wanted(job: Controller, state: State) -> int:
    if job.paused or has_failed(job, state):
        return 0
    if job.completions is not None:
        return min(job.replicas, job.completions - job.succeeded)
    # In a work queue, the first success means that no more pods are needed.
    return len(state.active_pods_of(job.key)) if job.succeeded else job.replicas
