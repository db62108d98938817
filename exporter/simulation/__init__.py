"""Predicts what the cluster would do after a change. No I/O.

`run.simulate` copies a `Snapshot` into a `State`, which plays the API server, and applies the change's
`actions`. The `controllers`, the `scheduler` and the `kubelet` then take turns until none of them writes.
Whatever bears on the outcome and is not modelled, or was not read, is recorded in `Doubts`.
"""
