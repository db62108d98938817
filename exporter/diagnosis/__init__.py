"""Pure functions from the values of a cluster to a reason for each pod. Nothing here does I/O."""
