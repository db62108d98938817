"""Reads the Kubernetes API into the values of `exporter.values`, and keeps them current."""
