"""Finds the changes that place a workload's pods, by trying them on a model of the cluster. No I/O."""
