"""Which events are kept."""

from exporter.kube.watch import events
from exporter.model.events import Event
from exporter.model.pods import Pod
from exporter.model.references import Reference, Workload


class Kept:
    """As a watch and its listener share them."""

    def __init__(self):
        self.pods, self.items = {}, {}
        self.events = events.PodEvents(self.pods, lambda _, key: self.items.pop(key))

    def pod(self, uid):
        self.pods[uid] = Pod(uid, "shop", uid, Workload("barepod", uid), 0, 0)
        self.events.pod_came(self.pods[uid])

    def event(self, key, uid, last=0, namespace="shop"):
        self.items[key] = Event(Reference("v1", "Pod", namespace, uid, uid), "FailedMount", "m", "", 0, last)
        return self.events.saw_event(key, None, self.items[key])


def test_events_of_pods_that_do_not_wait_are_soon_forgotten(monkeypatch):
    kept = Kept()
    for uid in ("waits", "starts"):
        kept.pod(uid)
    for uid in ("waits", "starts", "runs", "comes late"):
        kept.event(uid, uid)
    assert kept.event("foreign", "waits", namespace="other") == []
    kept.pod("comes late")

    kept.events.pod_went(kept.pods.pop("starts"))
    assert set(kept.items) == {"waits", "runs", "comes late", "foreign"}

    monkeypatch.setattr(events, "_ORPHANS_KEPT_FOR", -1)
    kept.events.sweep()
    assert set(kept.items) == {"waits", "comes late"}


def test_a_flood_is_bounded_and_spares_the_events_of_other_pods():
    kept = Kept()
    for uid in ("quiet", "loud"):
        kept.pod(uid)
    kept.event("quiet", "quiet")

    for number in range(5000):
        kept.event(f"running-{number}", f"running-{number}")
        kept.event(f"loud-{number}", "loud", last=number)

    assert {"quiet", "loud-4999"} <= set(kept.items)
    assert len(kept.items) < 2100
