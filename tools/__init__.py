"""Writes the files that are made from a source elsewhere. Run `make generate`."""
