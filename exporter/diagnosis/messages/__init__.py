"""Reads the scheduler's message, for what nodes and claims do not show: room, ports and other pods.

`choice` picks the message, and `grammar` and `wordings` parse it into a `Verdict`. `own_nodes` and
`attribution` keep the clauses that are about the nodes which the pod could use, and `ranking` turns those
into blockers.
"""
