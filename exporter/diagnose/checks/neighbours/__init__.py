"""The checks that need other pods, and so run only on a closer look."""

from collections.abc import Callable

from exporter.diagnose.checks.check import Outcome
from exporter.diagnose.neighbourhood import Neighbourhood
from exporter.values import Neighbour, NodeSet

CloserCheck = Callable[[Neighbour, Neighbourhood, NodeSet], Outcome | None]
"""As `Check`, with the pod as others would see it."""
