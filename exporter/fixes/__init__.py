"""Finds the changes that get a workload running, by simulating them, and writes their steps. No I/O."""
