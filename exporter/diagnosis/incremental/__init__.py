"""Keeps a whole cluster's diagnosis current, redoing only what each change affects."""
