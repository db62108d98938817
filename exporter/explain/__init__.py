"""Puts a diagnosis into words, for the `explain` command, the page and their JSON. No I/O."""
