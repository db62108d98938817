"""`make accuracy-check`, `accuracy-what-if` and `accuracy-charts`. Each fails if a target is missed."""

import argparse
import sys
from pathlib import Path

from accuracy.predictions import report, suite
from accuracy.predictions.cluster import Size
from accuracy.predictions.outcome import Round

shared = argparse.ArgumentParser(add_help=False)
shared.add_argument("--seed", type=int, default=1)
shared.add_argument("--planes", type=int, default=2, help="how many control planes run at once")
shared.add_argument("--save", type=Path, help="a folder for each round with a disagreement or an unknown")
parser = argparse.ArgumentParser(prog="python -m accuracy.predictions")
parser.set_defaults(only=())
commands = parser.add_subparsers(dest="command", required=True)
for name in ("check", "what-if"):
    command = commands.add_parser(name, parents=[shared])
    command.add_argument("--workloads", type=int, default=200)
    command.add_argument("--nodes", type=int, default=5, help="the most nodes of the general pool")
    command.add_argument(
        "--fullest", type=int, default=90, help="the most of the CPU that is requested, in percent"
    )
    command.add_argument(
        "--only", type=int, nargs="+", default=(), help="these rounds, with every workload printed"
    )
commands.add_parser("charts", parents=[shared]).add_argument("files", type=Path, nargs="+", metavar="FILE")
arguments = parser.parse_args()


def tell(played: Round) -> None:
    agreeing = sum(each.agrees for each in played.outcomes)
    print(f"Round {played.name}: {agreeing} of {len(played.outcomes)} agree", file=sys.stderr)
    if arguments.save and (arguments.only or agreeing < len(played.outcomes)):
        report.save(played, arguments.save / f"{arguments.command}-{arguments.seed}-{played.name}")


if arguments.command == "charts":
    rounds = suite.run_charts(arguments.files, arguments.seed, arguments.planes, tell)
else:
    planes = min(arguments.planes, len(arguments.only) or arguments.planes)
    size = Size(arguments.nodes, (0.4, arguments.fullest / 100))
    rounds = suite.run(
        arguments.command, arguments.seed, arguments.workloads, planes, tell, size, arguments.only
    )
for played in rounds:
    for line in report.details(played, everything=bool(arguments.only)):
        print(line)
print("", *report.tables(arguments.command, rounds), sep="\n")
scores = report.scores(arguments.command, report.outcomes_in(rounds))
sys.exit(0 if all(each.is_met for each in scores.values()) else "A target was missed.")
