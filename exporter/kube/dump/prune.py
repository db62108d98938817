"""Cuts an object down to the fields that are read, and takes the secrets out of those."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from exporter.kube.decode.redaction import REDACTED, redact
from exporter.kube.dump.fields import Fields
from exporter.kube.dump.placeholders import Placeholders, TaintValues
from exporter.model.pods import Exit
from exporter.model.taints import without_taint_values

_REST = "redacted"
"""The key that stands for those that are left out."""
_LOGIN_OR_QUERY = re.compile(r"^(\w+://)?.*@(?!sha\d)|\?.*", re.DOTALL)


class Pruner:
    """One for each dump, so that equal values get the same placeholder throughout."""

    def __init__(self) -> None:
        self._placeholders = Placeholders()
        self._taint_values = defaultdict[str, TaintValues](TaintValues)

    def leave_taints_that_are_labels(self, node: dict[str, Any]) -> None:
        """The label gives such a value away. Its taint must still match, so that no answer shows it."""
        labels = node["metadata"].get("labels") or {}
        for taint in (node.get("spec") or {}).get("taints") or ():
            if (value := taint.get("value")) and labels.get(taint.get("key")) == value:
                self._taint_values[taint["key"]].leave(value)

    def leave_taints_of_pool(self, pool: dict[str, Any]) -> None:
        """The same for a NodePool, whose requirements are labels too. Its CRD may take any content."""
        with suppress(KeyError, TypeError, AttributeError):
            template = pool["spec"]["template"]
            labels = dict((template.get("metadata") or {}).get("labels") or {})
            for each in template["spec"].get("requirements") or ():
                for value in each.get("values") or ():
                    self.leave_taints_that_are_labels(
                        template | {"metadata": {"labels": {each["key"]: value}}}
                    )
            self.leave_taints_that_are_labels(template | {"metadata": {"labels": labels}})

    def pruned(self, value: Any, fields: Fields, name: str = "", *, compared: bool = False) -> Any:
        """`name` is the field that holds the value."""
        compared |= fields.is_compared
        if isinstance(value, list):
            return [self.pruned(each, fields, name, compared=compared) for each in value]
        if isinstance(value, dict):
            return self._without_secrets(name, self._object(value, fields, name, compared))
        return value if fields.is_read else self._hidden(value, name, compared)

    def _object(self, value: dict[str, Any], fields: Fields, name: str, compared: bool) -> dict[str, Any]:
        kept, rest = _annotations(value, fields) if fields.annotations else {}, {}
        for key, inner in value.items():
            if wanted := fields.named.get(key, fields.others):
                found = self.pruned(inner, wanted, key, compared=compared)
                if found or wanted.types or fields.keys_are_read:
                    is_text = isinstance(found, str) and key in fields.named
                    kept[key] = _text(key, found) if is_text else found
            elif fields.keys_are_read:
                kept[key] = self._hidden(inner, key, compared)
            else:
                rest[key] = inner
        if compared and rest:
            kept[_REST] = self._placeholders.of(name, rest)
        return kept

    def _hidden(self, value: object, name: str, compared: bool) -> object:
        """Keeps the value's type and whether it is empty, so that a release that reads it can decode it."""
        example = value[0] if value and isinstance(value, list) else value
        if not value or isinstance(value, int | float):
            return value
        text = self._placeholders.of(name, value) if compared else REDACTED
        hidden = {_REST: text} if isinstance(example, dict) else text
        return [hidden] if isinstance(value, list) else hidden

    def _without_secrets(self, name: str, kept: dict[str, Any]) -> dict[str, Any]:
        if name in {"taint", "taints", "nodeTaints", "tolerations"} and isinstance(kept.get("value"), str):
            kept["value"] = self._taint_values[str(kept.get("key"))].of(kept["value"])
        if name == "terminated" and not Exit(0, str(kept.get("reason"))).never_ran:
            kept.pop("message", None)  # It is the end of the container's log.
        return kept


def _annotations(written: dict[str, Any], fields: Fields) -> dict[str, Any]:
    texts = {key: value for key, value in written.items() if isinstance(value, str)}
    pairs = [pair for family in fields.annotations for pair in family.chosen(texts).items()]
    return dict(pairs) | {key: value for key, value in pairs if value != REDACTED}


def _text(name: str, text: str) -> str:
    if name == "message":
        return without_taint_values(redact(text))
    if name == "expression":  # CEL is evaluated, so it is kept whole or not at all.
        return text if redact(text) == text else REDACTED
    # Not `redact`, which would make auth:v1 and auth:v2 the same image.
    return _LOGIN_OR_QUERY.sub(r"\1", text) if name == "image" else text
