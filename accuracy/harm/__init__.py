"""Follows fixes on clusters where life goes on, and watches for harm. It shares no code with the exporter."""
