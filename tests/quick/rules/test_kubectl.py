"""The commands of a fix: what a shell and the API server make of them."""

import copy
import random
import subprocess

from exporter.model.quantities import exact_quantity, parse_quantity
from exporter.rules.framework.kubectl import kubectl, operations


def test_any_word_reaches_kubectl_as_it_is(tmp_path):
    chance, pieces = random.Random(7), [*"'\"\\$`;|&*!#~ \na", "$(touch ran)"]
    words = ["".join(chance.choices(pieces, k=chance.randint(1, 8))) for _ in range(300)]
    script = 'kubectl() { printf "%s\\0" "$@"; }; ' + kubectl("shop", *words)

    received = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True).split("\0")

    assert received == ["-n", "shop", *words, ""]
    assert list(tmp_path.iterdir()) == []


def patched(document, patch):
    """RFC 6902, as far as it is used."""
    root = {"spec": copy.deepcopy(document)}
    for operation in patch:
        *path, last = (
            part.replace("~1", "/").replace("~0", "~") for part in operation["path"].split("/")[1:]
        )
        parent = root
        for part in path:
            parent = parent[int(part) if isinstance(parent, list) else part]
        if isinstance(parent, list) and last == "-":
            parent.append(operation["value"])
            continue
        last = int(last) if isinstance(parent, list) else last
        if operation["op"] == "test":
            assert parent[last] == operation["value"]
        elif operation["op"] == "remove":
            del parent[last]
        else:
            parent[last] = operation["value"]
    return root["spec"]


def random_document(chance, depth=3):
    kind = chance.choice(["dict", "list", "leaf"]) if depth else "leaf"
    if kind == "dict":
        keys = chance.sample(["key", "a/b", "~1", "c"], chance.randrange(4))
        return {key: random_document(chance, depth - 1) for key in keys}
    if kind == "list":
        return [random_document(chance, depth - 1) for _ in range(chance.randrange(4))]
    return chance.choice(["x", "y", 2])


def test_a_patch_turns_the_old_template_into_the_new():
    chance = random.Random(8)
    for _ in range(2000):
        old, new = random_document(chance), random_document(chance)

        assert patched(old, list(operations(old, new, "/spec"))) == new
        assert list(operations(old, old, "/spec")) == []


def test_a_quantity_in_a_command_is_exact():
    chance = random.Random(9)
    for _ in range(2000):
        amount = chance.randrange(5000) * chance.choice([1, 1000, 10**9, 1000 << 20, 1000 << 30])
        for resource in ("cpu", "limits.memory", "pods"):
            assert parse_quantity(exact_quantity(resource, amount)) == amount
