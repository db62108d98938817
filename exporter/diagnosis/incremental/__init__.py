"""Keeps the diagnosis of a whole cluster current, at the cost of what each change touches."""
