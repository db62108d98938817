"""A workload named `stuck` that the scheduler has refused, and what autoscalers have said of it."""

from datetime import datetime, timedelta

from lab import objects as o
from tests.quick.fixes import cluster as c

NO_MATCH = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector."
NO_ROOM = "0/1 nodes are available: 1 Insufficient cpu."
SYSTEM = o.node("system", cpu="1")


def ago(minutes):
    return f"{datetime.fromisoformat(c.NOW) - timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


def aged(minutes, *objects):
    return c.created(ago(minutes), *objects)


def waiting(replicas=1, message=NO_MATCH, *, minutes=0, **spec):
    return aged(minutes, c.unschedulable(c.deployment([None] * replicas, **spec), message))


def full(name="n", **options):
    return [o.node(name, **options), c.running(f"on-{name}", name, cpu="4")]


def told(reason, message, minutes=0, source="karpenter"):
    event = o.event(c.as_stored(c.named("Pod", "stuck-new-0")), reason, message, source=source)
    times = dict.fromkeys(("firstTimestamp", "lastTimestamp"), ago(minutes))
    return c.marked(event, name=f"{reason}-{minutes}") | times


def nominated(claim, minutes=0):
    return told("Nominated", f"Pod should schedule on: nodeclaim/{claim}", minutes)


def refused(message, minutes=0):
    return told("FailedScheduling", f"Failed to schedule pod, {message}", minutes)


def verdict(answer):
    """The main cause and its detail, the state, the autoscaler's, whether nodes help, and who answers."""
    state = answer["state"], answer["autoscaler"]["state"], answer["more_nodes_help"], answer["responsible"]
    return " ".join([f"{answer['cause']}/{answer['detail']}", *state])


def text(answer):
    return " ".join(c.texts(answer))
