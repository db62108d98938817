"""Grades `check` and `what-if`: predicts, then really applies or drains, and compares."""
