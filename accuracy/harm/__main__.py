"""`make accuracy-harm`: prints the tables of docs/accuracy.md, and fails if a target is missed."""

import argparse
import sys

from accuracy.harm import report, suite

parser = argparse.ArgumentParser(prog="python -m accuracy.harm")
parser.add_argument("--seed", type=int, required=True)
parser.add_argument("--workloads", type=int, default=200)
parser.add_argument("--planes", type=int, default=5, help="how many control planes run at once")
parser.add_argument("--only", type=int, nargs="+", help="these workloads alone, with every fix printed")
arguments = parser.parse_args()


def tell(outcome):
    details = report.failures(outcome)
    if arguments.only and outcome.attempts:
        details = map(report.attempt_in_words, outcome.attempts)
    doubts = [
        f"first fix not checked: {fix['summary']} {fix['notes']}"
        for fix in outcome.fixes[:1]
        if not fix["checked"]
    ]
    print("\n".join([f"--seed {arguments.seed} {report.title(outcome)}", *doubts, *details]), file=sys.stderr)


outcomes = suite.run(arguments.seed, arguments.only or range(arguments.workloads), arguments.planes, tell)
print("\n".join(report.tables(outcomes)))
sys.exit(0 if report.scores(outcomes).meet_targets else "A target was missed.")
