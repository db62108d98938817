"""`make accuracy` and its siblings: print the tables of docs/accuracy.md."""

import argparse
import sys
from collections import Counter

from accuracy import devices, fixes, model, several, single
from lab.programs import KUBERNETES


def print_single(minors):
    print(f"| Kubernetes | Pods | {' | '.join(single.RULES)} | Exporter, cause too |")
    print("|---" * (len(single.RULES) + 3) + "|")
    for minor in minors or KUBERNETES:
        outcomes = single.run(minor)
        wrong = single.wrong_causes(outcomes)
        shares = [single.share_with_right_reason(outcomes, rule) for rule in single.RULES.values()]
        print_row(KUBERNETES[minor], len(outcomes), [*shares, 1 - len(wrong) / len(outcomes)])
        for outcome in wrong:
            print("wrong:", outcome, file=sys.stderr)


def print_several(seed, workloads):
    outcomes = several.run(seed, workloads)
    groups = {
        name: [each for each in outcomes if len(each.faults) == faults]
        for faults, name in enumerate(("One", "Two", "Three"), start=1)
    }
    groups["Any, on a pinned pod"] = [
        each for each in outcomes if each.pin in {*several.PINS_TO_ONE_NODE, several.DAEMON_SET}
    ]
    print(
        "| Faults | Workloads | First blocker is true | Blockers are right | `yes` or `no` is right "
        "| `maybe` |"
    )
    print("|---" * 6 + "|")
    for name, group in {"All": outcomes, **groups}.items():
        print_row(name, len(group), several.scores(group))
    print(f"New nodes helped {sum(each.nodes_helped for each in outcomes)} workloads.")
    for miss in several.misses(outcomes):
        print("wrong:", miss, file=sys.stderr)


def print_fixes(seed, workloads):
    outcomes = fixes.run(seed, workloads)
    qualities = ("names_are_exact", "first_works", "all_work", "is_right")
    print("| Workload | Count | Exactly its faults | First fix works | Every fix works | All of these |")
    print("|---" * 6 + "|")
    for kind in ("All", *sorted({outcome.kind for outcome in outcomes})):
        group = [outcome for outcome in outcomes if kind in {"All", outcome.kind}]
        print_row(kind, len(group), [fixes.share(group, quality) for quality in qualities])
    tried = fixes.fixes_in(outcomes)
    print(f"{len(tried)} fixes, {sum(fix['checked'] for fix in tried)} of them checked.")
    print(f"{fixes.share_of_commands(outcomes):.1%} of their steps are commands or nodes to add.")
    print(f"{fixes.share_cured_by_the_test(outcomes):.1%} are words, and were cured by the test.")
    for outcome in outcomes:
        if not outcome.is_right:
            print("wrong:", outcome, file=sys.stderr)


def print_model(seed, pods):
    probes = model.run(seed, pods)
    print("| The exporter's answer | Pods | The scheduler agrees |")
    print("|---" * 3 + "|")
    for word, group in model.by_word(probes).items():
        print_row(word, len(group), [sum(probe.agrees for probe in group) / len(group)])
    for probe in probes:
        if not probe.agrees:
            print("wrong:", probe, file=sys.stderr)


def print_devices(seed, pods):
    probes = devices.run(seed, pods)
    print("| The exporter's answer | Pods | The scheduler agrees |")
    print("|---" * 3 + "|")
    for word, group in devices.by_word(probes).items():
        print_row(word, len(group), [sum(probe.agrees for probe in group) / len(group)])
    print(f"{sum(len(probe.claims) for probe in probes)} claims. Not modelled, by the first note:")
    unknown = [probe for probe in probes if probe.doubts]
    notes = Counter((probe.doubts[0], "bound" if probe.node else "refused") for probe in unknown)
    for (note, fate), number in notes.most_common():
        print(f"{number:5} {fate}: {note}")
    for probe in probes:
        if not probe.agrees:
            print("wrong:", probe, file=sys.stderr)


def print_row(name, size, shares):
    print(f"| {name} | {size} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


parser = argparse.ArgumentParser(prog="python -m accuracy")
suites = parser.add_subparsers(dest="suite", required=True)
suites.add_parser("single").add_argument("minors", nargs="*")
for name, workloads in (("several", 400), ("fixes", 200), ("model", 2000), ("devices", 840)):
    seeded = suites.add_parser(name)
    seeded.add_argument("--seed", type=int, required=True)
    seeded.add_argument("--workloads", type=int, default=workloads)
arguments = parser.parse_args()
if arguments.suite == "single":
    print_single(arguments.minors)
else:
    printers = {
        "several": print_several,
        "fixes": print_fixes,
        "model": print_model,
        "devices": print_devices,
    }
    printers[arguments.suite](arguments.seed, arguments.workloads)
