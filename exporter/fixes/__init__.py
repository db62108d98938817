"""Finds the changes that get a workload running, and writes their steps. No I/O.

A cure is one change that a rule suggests for one blocker, and a plan is a sequence of cures. `search` builds
plans from the cures in `options`. For each plan, `ordering` writes the steps, `guards` withholds the commands
that only a person may decide on, and `trial` simulates the result. `proposal.propose` is the entry point.
"""
