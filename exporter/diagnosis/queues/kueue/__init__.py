"""Why Kueue does not admit a Workload. `verdict.py` decides, and `system.py` is what the diagnosis calls."""
