"""All reading of a cluster or a dump, into the values of `exporter.model`. `kinds.py` says what is read."""
