"""kubectl commands, quoted for a POSIX shell.

Patches are worked out here because the jsonpatch library's may repeat a value that must not be shown, and
have no `test` operations to make a second paste harmless.
"""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from exporter.model.references import Reference

Operation = dict[str, object]


def kubectl(namespace: str, *words: str) -> str:
    return shlex.join(["kubectl", *(["-n", namespace] if namespace else []), *words])


def merge_patch(target: Reference, spec: object) -> str:
    flags = "--type=merge", "-p", _compact({"spec": spec})
    return kubectl(target.namespace, "patch", target.kind.lower(), target.name, *flags)


def json_patch(target: Reference, patch: Sequence[Operation]) -> str:
    """A command that names only what changes.

    A merge patch replaces a list whole, so it would repeat the tolerations, whose values must not be shown.
    """
    return kubectl(target.namespace, "patch", target.kind.lower(), target.name, *patch_flags(patch))


def patched_copy(source: Reference, patch: Sequence[Operation], merged: str = "") -> str:
    """Creates a patched copy. The object passes through a pipe, so the command shows none of its fields."""
    patches = [patch_flags(patch), *([["--type=merge", "-p", merged]] if merged else [])]
    calls = (
        kubectl(source.namespace, "get", source.kind.lower(), source.name, "-o", "json"),
        *(kubectl(source.namespace, "patch", "--local", "-f", "-", *each, "-o", "json") for each in patches),
        kubectl(source.namespace, "create", "-f", "-"),
    )
    return " | ".join(calls)


def patch_flags(patch: Sequence[Operation]) -> list[str]:
    return ["--type=json", "-p", _compact(patch)]


def _compact(body: object) -> str:
    return json.dumps(body, separators=(",", ":"))


def spec_operations(old: bytes, new: bytes, root: str) -> list[Operation]:
    return list(operations(json.loads(old), json.loads(new), root))


def operations(old: Any, new: Any, path: str) -> Iterator[Operation]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            inner = f"{path}/{name.replace('~', '~0').replace('/', '~1')}"
            if name not in new:
                yield {"op": "remove", "path": inner}
            elif name not in old:
                yield {"op": "add", "path": inner, "value": new[name]}
            else:
                yield from operations(old[name], new[name], inner)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_operations(old, new, path)
    elif old != new:
        yield {"op": "replace", "path": path, "value": new}


def _list_operations(old: list[Any], new: list[Any], path: str) -> Iterator[Operation]:
    kept = list(old)
    for position in reversed(range(len(old))):
        if len(kept) > len(new) and old[position] not in new:
            # The test keeps a command that is pasted twice from removing the next item too.
            for name in ("key", "topologyKey"):
                if isinstance(old[position], dict) and name in old[position]:
                    yield {"op": "test", "path": f"{path}/{position}/{name}", "value": old[position][name]}
            yield {"op": "remove", "path": f"{path}/{position}"}
            del kept[position]
    for position, (before, after) in enumerate(zip(kept, new, strict=False)):
        yield from operations(before, after, f"{path}/{position}")
    for position in reversed(range(len(new), len(kept))):
        yield {"op": "remove", "path": f"{path}/{position}"}
    for added in new[len(kept) :]:
        yield {"op": "add", "path": f"{path}/-", "value": added}


def undone_by(managers: Sequence[str]) -> str:
    if not managers:
        return "A GitOps source needs the same edit."
    names = " and ".join(managers)
    return f"{names[0].upper()}{names[1:]} will undo this, unless its source gets the same edit."
