"""One rule in each module. A check needs no scheduler's message, and ends no other check."""
