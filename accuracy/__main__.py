"""`make accuracy`: prints the table of docs/accuracy.md."""

import sys

from accuracy.run import RULES, run, share_with_right_reason, wrong_causes
from lab.programs import KUBERNETES

print(f"| Kubernetes | Pods | {' | '.join(RULES)} | Exporter, cause too |")
print("|---" * (len(RULES) + 3) + "|")
for minor in sys.argv[1:] or KUBERNETES:
    outcomes = run(minor)
    shares = [share_with_right_reason(outcomes, rule) for rule in RULES.values()]
    shares.append(1 - len(wrong_causes(outcomes)) / len(outcomes))
    print(f"| {KUBERNETES[minor]} | {len(outcomes)} | {' | '.join(f'{s:.1%}' for s in shares)} |", flush=True)
    for outcome in wrong_causes(outcomes):
        print("wrong:", outcome, file=sys.stderr)
