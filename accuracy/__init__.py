"""Seeded fault injection: the real scheduler is the judge of what the true reason is."""
