"""The way from a change to its verdicts. Start at `check.py` or `what_if.py`.

kube reads the whole cluster -> simulation plays the change many times -> rules word the blockers
-> fixes searches for what cures them -> output puts the answer together
"""
