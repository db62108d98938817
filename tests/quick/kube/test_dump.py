"""`explain --dump`: the forms that kubectl and people give it, and what it refuses."""

import json
import random
import re

import pytest
import yaml

from exporter.errors import CommandError
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.situations.case import DUMPS, blockers_of, explain_dump
from tests.situations.written import events_about, only_answer, pending

ITEMS = list(map(json.loads, (DUMPS / "the-volumes-zone-is-full.json").read_text().splitlines()))
KINDS = sorted({item["kind"] for item in ITEMS})


def as_list(items):
    return {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}}


def of_kind(kind):
    return [item for item in ITEMS if item["kind"] == kind]


def raw_list(kind):
    bare = [{key: item[key] for key in item.keys() - {"kind", "apiVersion"}} for item in of_kind(kind)]
    return {"kind": f"{kind}List", "items": bare}


JSON, YAML = json.dumps(as_list(ITEMS), indent=4), yaml.safe_dump(as_list(ITEMS))
FORMS = {
    "a List in JSON": JSON.encode(),
    "a List in YAML": YAML.encode(),
    "YAML documents": yaml.safe_dump_all(ITEMS, explicit_start=True).encode(),
    "JSON appended kind by kind": "\n".join(json.dumps(as_list(of_kind(kind))) for kind in KINDS).encode(),
    "YAML appended kind by kind": "".join(yaml.safe_dump(as_list(of_kind(kind))) for kind in KINDS).encode(),
    "the API's own lists": "\n".join(json.dumps(raw_list(kind)) for kind in KINDS).encode(),
    "jq's array": json.dumps(ITEMS).encode(),
    "everything twice": (JSON + JSON).encode(),
    "with CRLF and a byte order mark": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "from Windows PowerShell": JSON.replace("\n", "\r\n").encode("utf-16"),
    "JSON with --- between": "\n---\n".join(map(json.dumps, ITEMS)).encode(),
    "in a Markdown fence": f"```yaml\n{YAML}```\n".encode(),
    "with no-break spaces": YAML.replace(": ", ":\xa0").encode(),
    "with a kind retyped": JSON.replace('"Pod"', '"pod "').encode(),
    "beside another project's Node": json.dumps(
        [*ITEMS, o.node("a") | {"apiVersion": "longhorn.io/v1beta2"}]
    ).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answer(form):
    assert explain_dump(FORMS[form]) == explain_dump(ITEMS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "is empty"),
        (JSON[:900], "cut off"),
        (JSON.replace(":", "", 1), "not valid JSON at line 2"),
        ("NAME   READY   STATUS\nweb-0  0/1     Pending\n", "not what `kubectl get -o json`"),
        ("Name:  web-0\nNamespace:  shop\nLabels:  a: b: c\n", "use --message"),
        ("[1, 2]", "not what `kubectl get -o json`"),
        (json.dumps(o.pod("web")), "not manifests"),
        ('{"kind": "Service", "metadata": {}}', "no pods, nodes, events or controllers"),
        ("[" * 100_000, "not valid JSON"),
        ("a: " + "[" * 200, "nests or repeats"),
        ("a: &a [*a]", "nests or repeats"),
        (f"a: &a {'x' * 1000}\nb: [{'*a,' * 1000}]", "nests or repeats"),
    ],
    ids=lambda value: value[:25],
)
def test_other_input_is_refused_with_its_cause(text, cause):
    with pytest.raises(CommandError, match=cause):
        explain_dump(text)


def test_yaml_over_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr("exporter.kube.dump.yaml_documents.LONGEST_YAML", len(YAML))
    assert explain_dump(YAML)["pods"] == 1

    with pytest.raises(CommandError, match="the dump is over"):
        explain_dump(YAML + " ")


def test_absent_kinds_are_noted_and_are_not_taken_for_empty():
    report = explain_dump(of_kind("Pod"))

    assert report["workloads"][0]["cause"] not in {"claim_missing", "no_nodes"}
    assert "does without them: Node, PersistentVolumeClaim, PersistentVolume, Event," in report["notes"][-1]
    assert "Node," not in explain_dump(ITEMS)["notes"][-1]


def test_an_object_that_cannot_be_decoded_costs_only_itself():
    report = explain_dump([*ITEMS, o.node("odd", cpu="lots")])

    assert report["workloads"] == explain_dump(ITEMS)["workloads"]
    assert (
        report["notes"][-1] == "1 object in the dump could not be decoded: Node odd (status.allocatable.cpu)."
    )


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"spec": {"priority": "s3cret"}}, "spec.priority"),
        (
            {"spec": {"containers": [{"name": "a"}, o.container("b", cpu="s3cret")]}},
            "containers.1.resources.requests.cpu",
        ),
        ({"spec": {"tolerations": ["s3cret"]}}, "spec.tolerations"),
        ({"spec": {"nodeName": ["s3cret"]}}, "spec.nodeName"),
        ({"status": {"conditions": "s3cret"}}, "status.conditions"),
        ({"metadata": {"creationTimestamp": "s3cret"}}, "metadata.creationTimestamp"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_is_named_with_the_field_and_never_the_value(change, field):
    odd = pending("odd")
    odd |= {part: odd[part] | fields for part, fields in change.items()}

    report = explain_dump([*ITEMS, odd])

    assert re.search(rf"Pod shop/odd \(\S*{field}", report["notes"][-1])
    assert ("s3cret" not in json.dumps(report), report["pods"]) == (True, 2)


def test_a_cluster_whose_nodes_cannot_be_decoded_is_not_said_to_have_none():
    pod = pending(verdict="0/1 nodes are available: 1 Insufficient cpu.")

    assert only_answer([o.node("odd", cpu="lots"), pod])["cause"] == "insufficient"


def test_a_pod_whose_phase_is_misspelt_is_named():
    report = explain_dump([*ITEMS, pending("odd", status={"phase": "pending"})])

    assert report["notes"][-1].endswith("Pod shop/odd (status.phase).")


def test_only_a_few_are_named_and_their_names_cannot_move_the_cursor():
    odd = [o.node(f"\x1b[2J{number}{'x' * 5000}", cpu="lots") for number in range(40)]

    note = explain_dump([*ITEMS, *odd])["notes"][-1]

    assert (note.count("Node "), note.endswith("and 35 more."), note.isprintable()) == (5, True, True)
    assert len(note) < 2500


@pytest.mark.parametrize(
    ("odd", "named"),
    [
        (c.running("odd", "web-0", priority="high"), "Pod shop/odd (spec.priority)"),
        (o.node(""), "Node without a name (metadata.name)"),
        (o.node("odd", cpu="lots"), "Node odd (status.allocatable.cpu)"),
        (c.deployment([None], paused="maybe")[0], "Deployment shop/stuck (spec.paused)"),
    ],
    ids=["pod", "name", "node", "deployment"],
)
def test_what_cannot_be_decoded_leaves_no_fix_checked(odd, named):
    answer = c.explain(o.nodes("web", 1), c.deployment([None], pool="wbe"), odd)

    assert c.checked(answer) == []
    assert named in answer["notes"][-1]


@pytest.mark.parametrize("item", ["1", "null", "{}", "[]", f'{{"spec": null, "a": {"9" * 5000}}}'], ids=len)
def test_a_list_may_hold_what_is_no_object(item):
    report = explain_dump(
        f'{JSON} {{"kind": "EventList", "apiVersion": "events.k8s.io/v1", "items": [{item}]}}'
    )

    assert "could not be decoded: Event without a name" in report["notes"][-1]


UNSET = """
    affinity allocatable annotations claimRef completions conditions containerStatuses deletionTimestamp
    ephemeral generateName hostPort initContainers labels limits managedFields matchExpressions
    matchFields nodeName nodeSelector nominatedNodeName operator overhead ownerReferences paused ports
    priority priorityClassName replicas requests resourceClaims resources rollingUpdate schedulerName
    schedulingGates selector storageClassName strategy taints tolerations unschedulable value values
    volumeMode volumes
"""


def with_nulls(value, chance):
    if isinstance(value, list):
        return [with_nulls(each, chance) for each in value]
    if not isinstance(value, dict):
        return value
    nulls = dict.fromkeys(chance.sample(UNSET.split(), 20))
    return nulls | {name: with_nulls(each, chance) for name, each in value.items()}


@pytest.mark.parametrize("seed", range(20))
def test_a_null_is_an_unset_field(seed):
    chance = random.Random(seed)
    items = list(map(json.loads, chance.choice(sorted(DUMPS.iterdir())).read_text().splitlines()))

    assert explain_dump(with_nulls(items, chance), pod="stuck") == explain_dump(items, pod="stuck")


def test_a_namespace_whose_claims_were_not_listed_has_no_missing_claim():
    pod = pending(
        namespace="ml", volumes=o.mounting("data"), verdict="0/2 nodes are available: 2 Too many pods."
    )
    apart = json.dumps(as_list(ITEMS)) + json.dumps(as_list([pod]))

    assert only_answer([*ITEMS, pod], namespace="ml")["cause"] == "claim_missing"
    assert only_answer(apart, namespace="ml")["cause"] != "claim_missing"
    assert "lacks the claims of these namespaces: ml." in explain_dump(apart)["notes"][-1]


def test_one_page_of_a_list_is_not_taken_for_all_of_it():
    page = raw_list("Node") | {"metadata": {"continue": "more"}}

    report = explain_dump(json.dumps(page) + json.dumps(raw_list("Pod")))

    assert "does without them: Node," in report["notes"][-1]


def test_it_judges_by_the_dumps_own_time():
    pod = pending(pool="gpu", verdict="0/1 nodes are available: 1 node(s) didn't match node selector.")
    pod["metadata"]["creationTimestamp"] = o.timestamp(90_000)
    scale_up = ("TriggeredScaleUp", "pod triggered scale-up: [{gpu 0->1 (max: 4)}]", 86_400)
    later, from_the_future = ("Other", "", 80_000), ("Other", "", -(10**9))

    def state(*said):
        return only_answer([o.node("n"), pod, *events_about(pod, *said)])["autoscaler"]["state"]

    assert state(scale_up) == state(scale_up, from_the_future) == "scaling_up"
    assert state(scale_up, later) == "none"


def test_one_pod_gets_its_nodes_room_from_the_running_pods():
    answer = explain_dump(ITEMS, pod="stuck")

    assert blockers_of(answer) == ["resource/insufficient/cpu"]
    assert [(room["node"], room["free"]["cpu"]) for room in answer["shortage"]["nodes"]] == [("a", "0")]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"pod": "stuck"}, "stuck is Pending in ml, .*: choose with -n"),
        ({"pod": "on-a"}, "on-a is Running, not Pending"),
        ({"pod": "stuck", "namespace": "other"}, "no pod stuck in the dump's namespace other"),
    ],
)
def test_a_pod_that_cannot_be_explained(flags, cause):
    with pytest.raises(CommandError, match=cause):
        explain_dump([*ITEMS, pending(namespace="ml")], **flags)
