"""Finds the scheduler's message in text as people paste it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from exporter.diagnose import causes
from exporter.diagnose.diagnosis import Diagnosis
from exporter.diagnose.message import parse
from exporter.diagnose.quota import quota_finding
from exporter.diagnose.ranking import from_message
from exporter.diagnose.wordings import KARPENTER_PREFIX
from exporter.errors import CommandError
from exporter.explain.model import Explanation
from exporter.explain.report import explain_diagnosis

LONGEST_INPUT = 1 << 20
_EVENT_LIMIT = 1024
_MOST_RECORDS = 100

_TYPOGRAPHY = str.maketrans(
    {
        **dict.fromkeys("\u2018\u2019\u02bc\u00b4", "'"),
        **dict.fromkeys("\u201c\u201d", '"'),
        **dict.fromkeys("\u2010\u2011\u2013", "-"),
        **dict.fromkeys("\u200b\ufeff`", ""),
        "\u2026": "...",
    }
)
_NOISE = re.compile(r"\x1b\[[0-9;]{0,20}m|^(?:> ?){1,5}", re.MULTILINE)  # Colours, and e-mail quoting.
_ESCAPE = re.compile(r"\\(?:u0027|[\\\"'nt ])")
_UNESCAPED = {"\\u0027": "'", "\\n": " ", "\\t": " "}
_EVENT_ROW = re.compile(r"\b(?:Normal|Warning)[ \t]{1,200}[A-Z]\w{1,60}\b|\bFailed(?:Scheduling|Create)\b")
_AGE = r"(?:\d{1,6}[smhd]){1,3}"
_COLUMNS = re.compile(
    rf"[:,]?\s*(?:(?:{_AGE}|<unknown>|<invalid>)(?: \(x\d+ over \S+\))?\s+)?"
    r"(?:(?:pod/\S+|[\w./-]{0,60}(?:scheduler|karpenter|volcano|yunikorn)[\w./-]{0,60})\s+|[\w./-]{1,99}\s{2,})?"
)
_FIELD = re.compile(r"(?:message|note): ?(?:[|>][-+]?\s*$)?", re.IGNORECASE)
_JSON_FIELD = re.compile(r'"(?:message|note)": ?"((?:[^"\\]|\\.)*+)"')
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class _Record(NamedTuple):
    lines: list[str]
    start: int = 0
    """Where the message starts in the first line."""
    age: int = 0


def explain_pasted(text: str, lifecycle_taints: tuple[str, ...] = ()) -> Explanation:
    if "\0" in text:
        raise CommandError("the message is not UTF-8 text: save it as UTF-8, or paste it")
    text = _NOISE.sub("", text.translate(_TYPOGRAPHY))
    if not text.strip():
        raise CommandError("the message is empty")
    messages = _messages(text)
    diagnoses = [_diagnose(message, lifecycle_taints) for message in messages]
    explanation = explain_diagnosis(diagnoses[0], messages[0])
    if parse(messages[0]).cut_off:
        explanation.notes.append("The message is cut off. The pod's PodScheduled condition has all of it.")
    if others := {repr(each.finding.cause) for each in diagnoses} - {repr(diagnoses[0].finding.cause)}:
        also = ", ".join(sorted(others))
        explanation.notes.append(f"The text has several messages. This is the newest; others say {also}.")
    return explanation


def _messages(text: str) -> list[str]:
    """The schedulers' messages, newest first and Karpenter's last."""
    lines = text.splitlines()
    fields = [_Record([match[1]]) for match in _JSON_FIELD.finditer(text)] or list(_yaml_fields(lines))
    last_first = (fields or list(_event_rows(lines)))[::-1]
    records = sorted(last_first, key=lambda record: record.age)
    if not records and re.search(r"^Namespace:|^kind: Pod", text, re.MULTILINE):
        raise CommandError(
            "this has no FailedScheduling event, which expire: run `explain POD` on the cluster"
        )
    messages = list(dict.fromkeys(map(_unwrap, records[:_MOST_RECORDS] or [_Record(lines)])))
    verdicts = [
        message
        for message in messages
        if parse(message).total or _diagnose(message).finding.cause is not causes.UNRECOGNIZED
    ]
    return sorted(verdicts or messages, key=lambda message: bool(KARPENTER_PREFIX.match(message)))


def _event_rows(lines: list[str]) -> Iterator[_Record]:
    """The rows of `kubectl describe` and `kubectl get events`, with the lines that they wrap onto."""
    record = None
    for line in lines:
        row = _EVENT_ROW.search(line)
        if record and not row and line.strip():
            record.lines.append(line)
            continue
        if record:
            yield record
        record = None
        if row and row[0].endswith(("FailedScheduling", "FailedCreate", "Unschedulable")):
            columns = _COLUMNS.match(f"{line} ", row.end())
            start = columns.end() if columns else row.end()
            record = _Record([line], start, _age(line[:start]))
    if record:
        yield record


def _age(columns: str) -> int:
    age = re.search(rf"(?<!\S){_AGE}(?!\S)", columns)
    return (
        sum(int(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d+)(\D)", age[0])) if age else 0
    )


def _yaml_fields(lines: list[str]) -> Iterator[_Record]:
    """`message:` and the lines that are indented under it."""
    record, indent = None, 0
    for line in lines:
        if record and len(line) - len(line.lstrip()) > indent:
            record.lines.append(line)
            continue
        if record:
            yield record
        content = line.lstrip(" -")
        indent = len(line) - len(content)
        field = _FIELD.match(content)
        record = _Record([line], indent + field.end()) if field else None
    if record:
        yield record


def _unwrap(record: _Record) -> str:
    """Editors wrap between words and terminals within them. The reading that makes more sense wins."""
    first, *rest = record.lines
    trimmed = "\n".join(line.strip() for line in (first[record.start :], *rest))
    readings = [re.sub(r"(?<=\w-)\n|\\\n", "", trimmed)]  # After a hyphen, or YAML's backslash.
    width = max(map(len, record.lines))
    if rest and all(len(line) >= width - 1 for line in record.lines[:-1]):
        readings.append("".join(line.ljust(width) for line in record.lines)[record.start :])
    return max(map(_tidy, readings), key=_sense)


def _tidy(text: str) -> str:
    text = _ESCAPE.sub(lambda match: _UNESCAPED.get(match[0], match[0][1]), text)
    text = " ".join(text.split()).replace("''", "'").strip("\"', ")
    at_event_limit = _EVENT_LIMIT - 4 <= len(text.encode(errors="replace")) <= _EVENT_LIMIT
    if text.endswith("...") or (at_event_limit and not text.endswith(".")):
        return f"{text.rstrip('. ')} ..."
    return text


def _sense(message: str) -> tuple[bool, int, bool, int]:
    verdict = parse(message)
    vague = len(verdict.unrecognized) + sum(c.cause is causes.SCHEDULER_ERROR for c in verdict.clauses)
    details = sum(bool(clause.detail) for clause in verdict.clauses)
    return bool(verdict.total), -vague, bool(verdict.post_filter), details


def _diagnose(message: str, lifecycle_taints: tuple[str, ...] = ()) -> Diagnosis:
    refusal = quota_finding(message)
    return Diagnosis(refusal) if refusal else from_message(parse(message), lifecycle_taints)
