"""Snapshots of the workload `stuck`, for tests that call `simulate` themselves."""

import asyncio

from exporter.diagnosis.question import question_about
from exporter.explain import read_for
from exporter.model.changes import Apply
from exporter.model.pod_spec import edited
from exporter.model.references import Workload
from exporter.settings import ExplainSettings
from tests.quick.fixes import cluster as c
from tests.situations.case import as_dump


def snapshot_of(kind, *objects):
    """One of the workload's pods must be Pending."""
    settings, workload = ExplainSettings(), Workload(kind.lower(), "stuck")
    dump = as_dump(c.dump_of(*objects), settings)
    question = question_about(dump.cluster, settings.conventions, dump.taken_at, {}, "shop", workload, "")
    [subject] = asyncio.run(read_for([question], dump.reader))
    return subject.snapshot


def release(snapshot, kind, **spec):
    """A new template, with these fields of the pod's spec."""
    top = snapshot.controllers[kind, "stuck"]
    changed = edited(top.template.spec, [lambda old: old.update(spec or {"hostname": "next"})])
    return Apply(top._replace(template=top.template._replace(spec=changed)))


def scale(snapshot, kind, replicas):
    return Apply(snapshot.controllers[kind, "stuck"]._replace(replicas=replicas))


def nodes_of(outcome):
    """Of the workload's pods, sorted. An unscheduled pod's is empty."""
    return sorted(member.pod.node for member in outcome.state.members.values())
