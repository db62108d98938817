# What 0.1.0 offered. Programs are written against it, so nothing here may change or go.
metrics:
  pending_pods_by_reason: [gauge, reason]
  pending_pods_by_workload: &workload_series
    [gauge, autoscaler, cause, detail, namespace, node_pool, priority_class, reason, workload, workload_type]
  pending_pods_overdue: *workload_series
  pending_pods_since_timestamp_seconds: *workload_series
  pending_pods_cause_info: [gauge, cause, more_nodes_help, reason]
  pending_pods_exporter_build_info: [gauge, python_version, version]
  pending_pods_exporter_diagnoses_total: [counter]
  pending_pods_exporter_folded_series: [gauge]
  pending_pods_exporter_fresh: [gauge]
  pending_pods_exporter_message_only: [gauge]
  pending_pods_exporter_shard_info: [gauge, shard]
  pending_pods_exporter_unreadable_objects_total: [counter, resource]
  pending_pods_exporter_unrecognized_clauses_total: [counter]
  pending_pods_exporter_watch_errors_total: [counter, resource]
  pending_pods_exporter_watch_up: [gauge, resource]
resources:
  [pods, pod_events, failed_create_events, nodes, persistentvolumeclaims, persistentvolumes, storageclasses,
   workloads]
causes:  # As pending_pods_cause_info has them, by more_nodes_help.
  "yes": [resource/insufficient, pvc/volume_limit, node-state/draining, node-state/no_nodes]
  maybe:
    [resource/host_port, resource/device_claim, resource/awaiting_preemption, affinity/pod_anti_affinity,
     affinity/topology_spread, pvc/volume_node_affinity, pvc/no_volume_available, node-state/cordoned,
     node-state/not_ready, node-state/pressure, gated/gang, startup/sandbox, unknown/unrecognized]
  "no":
    [resource/too_large, resource/not_offered, affinity/no_matching_node, affinity/pod_affinity,
     affinity/topology_label_missing, affinity/node_features, taint/untolerated, pvc/claim_missing,
     pvc/claim_unbound, pvc/storage_class_missing, pvc/provisioning, pvc/volume_missing, pvc/claim_in_use,
     quota/exceeded, quota/request_unspecified, quota/usage_unknown, quota/queue, node-state/starting,
     node-state/node_gone, gated/scheduling_gate, scheduler/waiting, scheduler/error, scheduler/rejected,
     startup/image_pull, startup/container_config, startup/volume_mount, startup/init_containers,
     startup/creating]
server_flags:  # Each with a value, the setting that it gives, and the default.
  --kubeconfig: [file, file, ""]
  --context: [lab, lab, ""]
  --node-pool-label: [rack, rack, ""]
  --lifecycle-taints: ["a,b", [a, b], []]
  --host: ["::", "::", 127.0.0.1]
  --port: ["80", 80, 10742]
  --namespaces: ["a,b", [a, b], []]
  --namespaces-denylist: [a, [a], []]
  --overdue-after: [1h, 3600, 900]
  --max-workload-series: ["5", 5, 2000]
  --watch-timeout: [30s, 30, 120]
  --log-level: [debug, debug, info]
  --log-format: [json, json, auto]
other_server_flags: [--namespaced, --page, --no-page, --version]
explain_flags:
  [--kubeconfig, --context, --node-pool-label, --lifecycle-taints, -n, --namespace, -A, --all-namespaces,
   --message, -o, --output, --version]
routes: [/, /metrics, /healthz, /readyz, /runbook, /api/v1/pending, "/api/v1/pending?namespace=shop&reason=taint"]
report:
  {as_of: str, fresh: bool, pods: int, by_reason: dict, extent: str, summary: str, workloads: list,
   omitted_workloads: int, notes: list}
explanation:
  {reason: str, cause: str, detail: str, verdict: str, more_nodes_help: str, next_step: str, contributing: list,
   possible_reasons: list, preemption: str, message: str, notes: list}
workload:
  {namespace: str, workload_type: str, workload: str, pod: str, pods: int, since: str, priority_class: str,
   node_pool: str, funnel: list, autoscaler: dict}
contributing: {reason: str, cause: str, detail: str}
funnel: {step: str, nodes: int, text: str}
autoscaler: {state: str, message: str}
shortage: {requests: dict, nodes: list, observations: list}
shortage_node: {node: str, allocatable: dict, requested: dict, free: dict, used: dict}
observation: {kind: str, text: str}
rules:
  [PendingPodsStuck, PendingPodsWidespread, PendingPodsSchedulerSilent, PendingPodsExporterBlind,
   "replica:pending_pods_exporter_fresh:sharded", "replica:pending_pods_exporter_fresh:chosen",
   "workload:pending_pods_overdue:alerting", "workload:pending_pods_by_workload:unanswered"]
dashboards: [pending-pods-overview, pending-pods-workload]
