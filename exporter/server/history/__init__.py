"""What only a running server knows: how waits ended, inherited clocks, and the log of trouble."""
