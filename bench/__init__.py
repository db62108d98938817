"""`make bench`: speed, memory and endurance on the real API server. See docs/performance.md."""
