"""The suite's figures, and each failure with what it takes to see it again."""

from collections import Counter
from textwrap import indent
from typing import NamedTuple

from accuracy.harm.checks import CHECKS
from accuracy.harm.describe import fix_in_words
from accuracy.harm.judge import WAYS


class Share(NamedTuple):
    part: int
    whole: int

    @classmethod
    def of(cls, truths):
        truths = list(map(bool, truths))
        return cls(sum(truths), len(truths))

    @property
    def ratio(self):
        return self.part / self.whole if self.whole else 0

    def __str__(self):
        return f"{self.part} of {self.whole}" + (f" ({self.ratio:.1%})" if self.whole else "")


class Scores(NamedTuple):
    harmful: Share
    working: Share
    """A checked fix that the test cannot follow counts as one that does not work."""
    first_checked: Share
    without_a_step: Share

    @property
    def meet_targets(self):
        is_safe = not self.harmful.part and not self.without_a_step.part
        return is_safe and self.working.ratio >= 0.99 and self.first_checked.ratio >= 0.85


def scores(outcomes):
    attempts = attempts_in(outcomes)
    return Scores(
        Share.of(attempt.harm for attempt in attempts),
        Share.of(not attempt.failure for attempt in attempts if attempt.fix["checked"]),
        Share.of(outcome.fixes and outcome.fixes[0]["checked"] for outcome in outcomes),
        Share.of(not _has_a_step(outcome) for outcome in outcomes),
    )


def attempts_in(outcomes):
    return [attempt for outcome in outcomes for attempt in outcome.attempts]


def failures(outcome):
    """What counts against a target, but for a first fix that is not checked."""
    found = [] if _has_a_step(outcome) else [f"no fix with a step: {outcome.answer}"]
    return found + [attempt_in_words(attempt) for attempt in outcome.attempts if _is_failure(attempt)]


def attempt_in_words(attempt):
    lines = [f"HARM, {kind}: {text}" for kind, text in attempt.harm]
    lines.append(f"DOES NOT WORK: {attempt.failure}" if attempt.failure else "It works.")
    lines.append(
        "Each step came before any pod had started."
        if attempt.hasty
        else "The cluster settled after each step."
    )
    return "\n".join([*lines, indent(f"{fix_in_words(attempt.fix)}\n{attempt.cluster}", "    ")])


def title(outcome):
    facts = f"{' and '.join(outcome.troubles)}, at its {outcome.occasion} ({', '.join(outcome.traits)})"
    return f"--only {outcome.number}: {outcome.kind} with {facts}"


def tables(outcomes):
    yield "| Workloads | Unstated harm | Checked fixes that work | First fix is checked | No step |"
    yield "|---" * 5 + "|"
    groups = {"All": outcomes}
    for name in sorted({each.kind for each in outcomes}) + sorted(
        {t for each in outcomes for t in each.troubles}
    ):
        groups[name] = [each for each in outcomes if name in {each.kind, *each.troubles}]
    for name, group in groups.items():
        yield f"| {name} | {' | '.join(map(str, scores(group)))} |"
    attempts = attempts_in(outcomes)
    ways = Counter(way for attempt in attempts for way in attempt.ways)
    yield "\n| Steps | Share |\n|---|---|"
    yield from (f"| {way} | {Share(ways[way], ways.total())} |" for way in WAYS)
    yield "\n| Unstated harm | Fixes |\n|---|---|"
    yield from (f"| {kind} | {sum(kind in dict(attempt.harm) for attempt in attempts)} |" for kind in CHECKS)
    unchecked = [each for each in attempts if each.was_followed and not each.fix["checked"]]
    working = Share.of(not each.failure for each in unchecked)
    yield f"\nUnchecked fixes that work, of those that could be followed: {working}."
    unfollowed = Share.of(not each.was_followed for each in attempts if each.fix["checked"])
    yield f"Checked fixes with a step that was not followed: {unfollowed}."
    yield f"Fixes that the rebuilt cluster did not get again: {sum(each.missed for each in outcomes)}."


def _has_a_step(outcome):
    return any(fix["steps"] for fix in outcome.fixes)


def _is_failure(attempt):
    return attempt.harm or (attempt.failure and attempt.fix["checked"])
