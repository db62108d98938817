"""The `explain` command: reads a cluster, a dump or a pasted message, and prints the answer."""
