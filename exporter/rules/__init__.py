"""One scheduling rule in each module: its filter, evidence, sentence and cures. `registry.py` lists them."""
