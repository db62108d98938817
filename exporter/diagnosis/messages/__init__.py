"""Reads the scheduler's message: one more witness, for what nodes and claims do not show."""
