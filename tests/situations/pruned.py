"""Objects as `pending-pods-exporter dump` would write them, without a cluster."""

import json

from exporter.kube.dump.items import kind_of
from exporter.kube.dump.selection import IN_ORDER, Selection
from tests.situations.case import explain_dump


def pruned(items):
    selection, items = Selection(), json.loads(json.dumps(items))
    kinds = [(kind_of(item["kind"], item.get("apiVersion", "")), item) for item in items]
    kept = (selection.item(kind, item) for kind in IN_ORDER for its, item in kinds if its is kind)
    return list(filter(None, kept))


def differences(answer, items):
    """Where the answer for `stuck` changes once the items are pruned. Its notes may miss other kinds."""
    cut = explain_dump(pruned(items), pod="stuck")
    return {
        name: (answer[name], cut[name]) for name in answer.keys() - {"notes"} if answer[name] != cut[name]
    }
