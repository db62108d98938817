"""Says why each pod is Pending or refused. No I/O.

`diagnoser` finds one pod's blockers, from the rules' filters and from the scheduler's `messages`. `case` adds
the pod's workload and its autoscaler's status. `groups` merges the cases that share the metrics' labels, and
`advice` says whose trouble each group is. `incremental` keeps the groups current as the cluster changes, and
`question` picks out one workload to explain.
"""
