"""What the API server refuses: evidence, sentences and cures. `simulation.admission` does the refusing."""
