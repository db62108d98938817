"""The commands: the server, and `explain` on a cluster, a dump or a pasted message."""
