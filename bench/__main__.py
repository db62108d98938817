import sys

from bench import explain, shapes, size, soak

STAGES = {
    "size": size.run,
    "explain": explain.run,
    "shapes": shapes.run,
    "soak": soak.run,
    "quiet": soak.quiet_hour,
}

sys.stdout.reconfigure(line_buffering=True)
chosen = sys.argv[1:] or ["size", "explain", "shapes", "soak"]
if not set(chosen) <= set(STAGES):
    sys.exit(f"the stages are: {', '.join(STAGES)}")
missed = [target for name in chosen for target in STAGES[name]() if not target.report()]
sys.exit(f"{len(missed)} targets missed" if missed else 0)
