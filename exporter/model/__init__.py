"""Frozen values of the objects that are read on demand, for the simulation. Times are Unix seconds."""
