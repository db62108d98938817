"""Reads on demand what the simulation of a workload needs. What cannot be read becomes a note."""
