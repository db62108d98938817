"""Does to a snapshot what the cluster would do after a change, step by step. No I/O."""
