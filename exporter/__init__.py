"""Says why Kubernetes pods are Pending: watch, diagnose, publish. There is no public Python API."""

__version__ = "0.3.0"
