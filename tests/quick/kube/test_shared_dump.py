"""The jq filter of docs/troubleshooting.md. tests/cluster/output/test_secrets.py runs its whole recipe."""

import json
import subprocess

from exporter.model.events import PodEvent
from lab import programs
from tests import situations
from tests.situations.case import explain_dump
from tests.situations.leaks import LEAKS, SECRET, recipe, with_secret


def filtered(*dumps):
    text = "".join(json.dumps({"kind": "List", "items": items}) for items in dumps)
    output = subprocess.check_output([programs.jq(), "-c", recipe().split("'")[1]], input=text, text=True)
    return [json.loads(line)["items"] for line in output.splitlines()]


def test_messages_lose_their_secrets():
    [events] = filtered([{"kind": "Event", "reason": "Failed", "message": with_secret(w)} for w in LEAKS])

    assert len(events) == len(LEAKS)
    assert [event["message"] for event in events if SECRET in event["message"]] == []


def test_every_event_that_is_read_is_kept():
    read = [*PodEvent, "FailedCreate", "SuccessfulCreate"]

    [events] = filtered([{"kind": "Event", "reason": r} for r in (*read, "Unhealthy", "FailedPostStartHook")])

    assert [event["reason"] for event in events] == read


def test_equal_values_stay_equal_and_labels_stay_as_they_are():
    labels = {"env": "prod", "command": "serve", "options": "all", "images": "many"}
    logged = {"exitCode": 1, "reason": "Error", "message": SECRET}

    [[pod]] = filtered([{"labels": labels, "args": ["a", "b", "a"], "terminated": logged}])

    first, second, third = pod["args"]
    assert first == third != second
    assert (pod["labels"], pod["terminated"]) == (labels, {"exitCode": 1, "reason": "Error"})


def test_every_situation_keeps_its_answer():
    dumps = ([json.loads(line) for line in each.dump.read_text().splitlines()] for each in situations.ALL)

    answers = zip(situations.ALL, map(explain_dump, filtered(*dumps)), strict=True)

    assert [(each.id, faults) for each, answer in answers if (faults := each.faults_in(answer))] == []
