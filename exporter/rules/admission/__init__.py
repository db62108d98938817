"""What the API server refuses: evidence, sentences and cures. `simulation.admission` has the checks."""
