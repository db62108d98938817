"""No step deletes, repeats or overlaps work that has begun or finished, whatever the cost says."""

from accuracy.harm.observer import condition, full_name, is_deleted, owner_uid, uid


def check(workload, fix, history):
    for pod in history.deleted("Pod"):
        if owner_uid(pod, "Job") and pod["status"]["phase"] == "Running":
            yield f"{full_name(pod)} was stopped in the middle of a Job's work"
    for claim in history.deleted("PersistentVolumeClaim"):
        if claim["status"]["phase"] == "Bound":
            yield f"the claim {full_name(claim)} was deleted, with its data"
    yield from _of_jobs(workload, history)


def _of_jobs(workload, history):
    started = [pod for pod in history.versions("Pod") if pod["status"]["phase"] in {"Running", "Succeeded"}]
    begun = {owner_uid(pod, "Job") for pod in started}
    jobs = list(filter(workload.has, history.versions("Job")))
    for job in history.deleted("Job"):
        if uid(job) in begun:
            yield f"the Job {full_name(job)} was deleted after it had begun"
    for job in jobs:
        if condition(job, "Failed") == "True":
            yield f"the Job {full_name(job)} failed"
    old = set(map(uid, filter(workload.has, history.start["Job"])))
    if old & begun and (set(map(uid, jobs)) - old) & begun:
        yield "a Job that had begun and its copy both ran"
    if workload.kind == "Job" and any(_lacks_a_job(workload, each) for each in history.states("Job")):
        yield "the Job was deleted before it had a copy"


def _lacks_a_job(workload, jobs):
    return not any(workload.has(job) and not is_deleted(job) for job in jobs)
