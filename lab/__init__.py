"""A real Kubernetes control plane on loopback, for the tests, the demo and the benchmark."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
