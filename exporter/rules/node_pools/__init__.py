"""Judges a pod against Karpenter's NodePools, which offer labels and taints even when they have no nodes.

`pools` sums up each pool with its NodeClaims. `offer` compares one with a pod, by the `requirements` of both.
`blockers` corrects what the filters found on the present nodes, with the evidence in `mismatches`,
`obstacles` and `limits`. The diagnosis and the simulation share it all, and load it only if there are pools.
"""
