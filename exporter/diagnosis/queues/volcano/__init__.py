"""Volcano. `admission` says why a PodGroup is not let in, and `placement` why one that is has no nodes."""
