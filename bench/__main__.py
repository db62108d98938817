import sys

from bench import churn, compare, dump, explain, optional_kinds, predict, shapes, size, soak, tenants

STAGES = {
    "size": size.run,
    "churn": churn.run,
    "tenants": tenants.run,
    "explain": explain.run,
    "incident": explain.incident,
    "predict": predict.run,
    "dump": dump.run,
    "shapes": shapes.run,
    "optional": optional_kinds.run,
    "soak": soak.run,
    "quiet": soak.quiet_hour,
    "compare": compare.run,
}

sys.stdout.reconfigure(line_buffering=True)
chosen = sys.argv[1:] or [name for name in STAGES if name not in {"quiet", "compare"}]
if not set(chosen) <= set(STAGES):
    sys.exit(f"the stages are: {', '.join(STAGES)}")
missed = [target for name in chosen for target in STAGES[name]() if not target.report()]
sys.exit(f"{len(missed)} targets missed" if missed else 0)
