"""`kubectl apply`: the three-way merge of a manifest, the one that was last applied, and the live object."""

import json
from contextlib import suppress
from typing import Any

from exporter.kube.decode.specs import without_nulls
from exporter.kube.manifests.defaults import set_defaults
from exporter.model.manifests import Json, Manifest, at

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), "name"),
    **dict.fromkeys(("schedulingGates", "resourceClaims", "webhooks"), "name"),
    "ports": "containerPort",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}
_RETAINS_KEYS = {"strategy", "volumes", "resourceClaims"}
"""These keep only the fields that the manifest names."""


def applied(manifest: Manifest, live: Json | None, *, is_whole: bool = True) -> Json:
    """The object as the API server would store it. A live spec that is not whole is replaced, not merged."""
    new = {name: value for name, value in manifest.body.items() if name != "status"}
    own = {name: at(new, "metadata", name) for name in ("name", "generateName", "labels", "annotations")}
    new["metadata"] = {name: value for name, value in own.items() if value} | {
        "namespace": manifest.namespace
    }
    if live:
        new["metadata"].setdefault("annotations", {})
        last = last_applied(live) if is_whole else {"spec": live.get("spec")}
        last["metadata"] = {name: at(last, "metadata", name) for name in ("labels", "annotations")}
        if at(new, "spec", "replicas") is None and (replicas := at(live, "spec", "replicas")) is not None:
            new["spec"] = (new.get("spec") or {}) | {"replicas": replicas}
        new = _merged(without_nulls(last), new, live, "")
    result: Json = without_nulls(new)
    set_defaults(result)
    return result


def last_applied(live: Json) -> Json:
    """The fields that go if the manifest leaves them out.

    Helm and server-side apply write no annotation. They remove what they once set, which `managedFields` has.
    """
    with suppress(ValueError, TypeError):
        if isinstance(written := json.loads(at(live, "metadata", "annotations", LAST_APPLIED)), dict):
            return written
    found: Json = {}
    for each in at(live, "metadata", "managedFields") or ():
        is_applied = each.get("operation") == "Apply" or str(each.get("manager")).lower().startswith("helm")
        if is_applied and not each.get("subresource"):
            found = _merged({}, _fields_in(each.get("fieldsV1") or {}), found, "")
    return found


def _fields_in(fields: Json) -> Any:
    """An object with the fields that a FieldsV1 names. Of their values it has only the merge keys."""
    if items := {name[2:]: inner for name, inner in fields.items() if name.startswith("k:")}:
        return [_fields_in(inner) | json.loads(key) for key, inner in items.items()]
    return {name[2:]: _fields_in(inner) for name, inner in fields.items() if name.startswith("f:")}


def _merged(last: Any, new: Any, live: Any, name: str) -> Any:
    if isinstance(new, list) and isinstance(live, list) and name in _MERGE_KEYS:
        return _merged_items(last if isinstance(last, list) else [], new, live, name)
    if not (isinstance(new, dict) and isinstance(live, dict)):
        return new
    # managedFields names a map that is set as a whole, such as a nodeSelector, without its keys.
    removed = live if name in _RETAINS_KEYS or (last == {} and name == "nodeSelector") else last or ()
    kept = {key: value for key, value in live.items() if not (isinstance(removed, dict) and key in removed)}
    return kept | {key: _merged(at(last, key), value, live.get(key), key) for key, value in new.items()}


def _merged_items(last: list[Any], new: list[Any], live: list[Any], name: str) -> list[Any]:
    before, after, now = (
        {at(each, _MERGE_KEYS[name]): each for each in items} for items in (last, new, live)
    )
    if len(after) < len(new) or len(now) < len(live):  # Such as one port for both TCP and UDP.
        return new
    order = [key for key in now if key in after or key not in before]
    if [key for key in order if key in after] != list(after):
        order = [*after, *(key for key in order if key not in after)]
    return [
        _merged(before.get(key), after[key], now.get(key), name) if key in after else now[key]
        for key in order
    ]
