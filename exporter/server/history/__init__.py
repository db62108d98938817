"""What only a running server knows: how waits ended, inherited start times, and which workloads recovered."""
