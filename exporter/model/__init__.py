"""Frozen values, quantities and selectors. Times are Unix seconds."""
