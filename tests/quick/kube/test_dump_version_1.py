"""Every release opens a dump of version 1. The file is as `dump` wrote it, and must never be changed."""

from exporter.kube.dump import parse_dump
from lab import ROOT
from tests.quick.fixes import cluster as c
from tests.situations.case import explain_dump, label

WRITTEN = (ROOT / "tests/released/dump-v1.json").read_text()


def test_it_opens_whole():
    dump = parse_dump(WRITTEN.encode())

    items = [item for kind in dump.contents.kinds for item in dump.contents.all(kind)]
    for item in items:
        for decoder in item.kind.decoders:
            assert decoder.model_validate_json(item.body).metadata.name == item.name
    assert (len(items), dump.taken_at) == (18, 1798609149)


def test_it_gives_its_answer():
    answer = explain_dump(WRITTEN, pod="deployment/checkout")

    assert (label(answer), c.checked(answer)) == (
        "taint/untolerated/dedicated",
        ["Tolerate the taint dedicated."],
    )
    assert c.edits(answer["fixes"][0]) == [
        ("add", "tolerations", [{"key": "dedicated", "operator": "Exists", "effect": "NoSchedule"}])
    ]
