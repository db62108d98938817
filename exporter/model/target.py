"""What `explain` is asked about, spelt as kubectl or an alert spells it."""

import re
from typing import NamedTuple

from exporter.model.selectors import Requirement, Term

_SHORT_FORMS = {
    "pod": ("po",),
    "barepod": (),
    "deployment": ("deploy",),
    "statefulset": ("sts",),
    "daemonset": ("ds",),
    "replicaset": ("rs",),
    "replicationcontroller": ("rc",),
    "cronjob": ("cj",),
    "job": (),
}
_TYPES = {form: name for name, short in _SHORT_FORMS.items() for form in (name, f"{name}s", *short)}
_VOLCANO = {
    **dict.fromkeys(("vcjob", "vj"), "job"),
    **dict.fromkeys(("cronvcjob", "cronvj"), "cronjob"),
    "pg": "podgroup",
}
_NAME = r"[a-z0-9][a-z0-9_.-]{0,252}"
LABEL_KEY, _VALUE = r"(?:[a-z0-9.-]+/)?[A-Za-z0-9][\w.-]*", r"(?:[A-Za-z0-9][\w.-]*)?"
_REQUIREMENT = re.compile(
    rf"\s*(?:!\s*(?P<absent>{LABEL_KEY})|(?P<key>{LABEL_KEY})"
    rf"(?:\s*(?P<sign>==?|!=)\s*(?P<value>{_VALUE})|\s+(?P<set>in|notin)\s*\((?P<values>[\w\s.,-]*)\))?)\s*",
    re.ASCII,
)


class Target(NamedTuple):
    name: str = ""
    type: str = ""
    """Empty for a bare name, which is a pod's or a workload's."""
    namespace: str = ""
    is_volcanos: bool = False
    """Volcano's Job and CronJob have the same type as Kubernetes' own, and are other objects."""

    @property
    def may_be_a_namespace(self) -> bool:
        """As in `shop/checkout`. An operator's kind looks the same."""
        return bool(self.type) and self.type not in _SHORT_FORMS and not (self.namespace or self.is_volcanos)

    def may_be(self, kind: str) -> bool:
        """An operator's kind may be written in the plural too. A bare pod is its own workload."""
        return self.type in {"", kind, f"{kind}s"} or (self.type, kind) == ("pod", "barepod")

    def __str__(self) -> str:
        return f"{self.type or 'pod'} {self.name}"


def parse_target(text: str) -> Target:
    """NAME, TYPE/NAME, TYPE NAME, TYPE NAMESPACE/NAME or NAMESPACE/TYPE/NAME."""
    words = text.lower().split()
    parts = [part for word in words for part in word.split("/")]
    if len(words) > 2 or len(parts) > 3 or not all(re.fullmatch(_NAME, part) for part in parts):
        raise ValueError(
            "expected a pod's name or TYPE/NAME; a namespace goes in -n, and a message in --message"
        )
    if len(parts) == 3 and len(words) == 2 and "/" not in words[0]:
        parts[:2] = parts[1], parts[0]
    namespace, written, name = ["", "", "", *parts][-3:]
    return Target(name, type_of(written), namespace, written in _VOLCANO or written.endswith(".volcano.sh"))


def type_of(written: str) -> str:
    """As the `workload_type` label spells it."""
    kind = written.lower().partition(".")[0]  # As in deployment.apps.
    return _TYPES.get(kind) or _VOLCANO.get(kind, kind)


def parse_selector(text: str) -> Term:
    requirements = []
    for part in re.split(r",(?![^(]*\))", text) if text.strip() else ():
        if not (found := _REQUIREMENT.fullmatch(part)):
            raise ValueError("expected a label selector, such as app=web,tier!=db or 'zone in (a,b)'")
        if found["sign"]:
            operator, values = "NotIn" if found["sign"] == "!=" else "In", [found["value"]]
        elif found["set"]:
            operator, values = "In" if found["set"] == "in" else "NotIn", found["values"].split(",")
        else:
            operator, values = "DoesNotExist" if found["absent"] else "Exists", []
        requirements.append(
            Requirement(found["absent"] or found["key"], operator, tuple(map(str.strip, values)))
        )
    return tuple(requirements)
