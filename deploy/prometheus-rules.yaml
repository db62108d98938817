# Made by `make generate` from the Helm chart's _rules.tpl. Edit that, not this.
groups:
  - name: pending-pods
    rules:
      - record: replica:pending_pods_exporter_fresh:sharded
        expr: |
          max by (cluster, job, instance, shard) (
            pending_pods_exporter_fresh
              * on (cluster, job, instance) group_left (shard) pending_pods_exporter_shard_info
            or on (cluster, job, instance) pending_pods_exporter_fresh
          )

      # One replica speaks for each shard. Merging would count a pod twice while replicas differ.
      - record: replica:pending_pods_exporter_fresh:chosen
        expr: |
          topk by (cluster, shard) (1, replica:pending_pods_exporter_fresh:sharded == 1)
          or on (cluster, shard)
          topk by (cluster, shard) (1, replica:pending_pods_exporter_fresh:sharded and on (cluster, job, instance) pending_pods_by_workload)

      # A stale replica keeps an alert firing, and starts none. An exporter older than these rules has no
      # advice for each series, and gets the cause's usual one.
      - record: workload:pending_pods_overdue:alerting
        expr: |
          max by (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (
            (
              pending_pods_overdue{reason!="startup", cause!~"queue|scheduling_gate|gang"}
            )
            and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen
            and (
              pending_pods_overdue and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen == 1
              or pending_pods_overdue
                and on (cluster, namespace, workload_type, workload) ALERTS{alertname="PendingPodsStuck", alertstate="firing"}
            )
          )
          * on (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) group_left (more_nodes_help)
            topk by (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (1,
              pending_pods_advice_info and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen
              or on (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler)
                (pending_pods_overdue and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen) ^ 0
                * on (reason, cause) group_left (more_nodes_help)
                  topk by (reason, cause) (1, group by (reason, cause, more_nodes_help) (pending_pods_cause_info))
            )

      - alert: PendingPodsStuck
        expr: |
          sum by (cluster, namespace, workload_type, workload) (workload:pending_pods_overdue:alerting{priority_class!~"system-cluster-critical|system-node-critical"})
          * on (cluster, namespace, workload_type, workload) group_left (reason, cause, detail, autoscaler, more_nodes_help)
            topk by (cluster, namespace, workload_type, workload) (1, workload:pending_pods_overdue:alerting{priority_class!~"system-cluster-critical|system-node-critical"}) ^ 0
        for: 2m
        keep_firing_for: 5m
        labels:
          autoscaler: ""
          cause: ""
          detail: ""
          more_nodes_help: ""
          reason: ""
          severity: warning
        annotations:
          summary: A workload's pods have been pending for too long.
          description: >-
            {{ $labels.workload_type }} {{ $labels.namespace }}/{{ $labels.workload }} has {{ $value }}
            {{ if eq $value 1.0 }}pod{{ else }}pods{{ end }} pending for too long:
            {{ $labels.reason }}/{{ $labels.cause }}{{ with $labels.detail }} ({{ . }}){{ end }}.
            {{ if eq $labels.autoscaler "scaling_up" }}The autoscaler is already adding nodes for it.
            {{- else if eq $labels.more_nodes_help "yes" }}Adding nodes would help.
            {{- else if eq $labels.more_nodes_help "no" }}Adding nodes would not help.
            {{- else }}Adding nodes may help.{{ end }}
            {{- if eq $labels.autoscaler "cannot_help" }} The autoscaler says that it cannot help.{{ end }}
          reason: "{{ $labels.reason }}"
          cause: "{{ $labels.cause }}"
          detail: "{{ $labels.detail }}"
          more_nodes_help: "{{ $labels.more_nodes_help }}"
          autoscaler: "{{ $labels.autoscaler }}"
          runbook_url: "http://pending-pods-exporter.pending-pods.svc:10742/runbook#{{ $labels.cause }}"

      - alert: PendingPodsStuck
        expr: |
          sum by (cluster, namespace, workload_type, workload) (workload:pending_pods_overdue:alerting{priority_class=~"system-cluster-critical|system-node-critical"})
          * on (cluster, namespace, workload_type, workload) group_left (reason, cause, detail, autoscaler, more_nodes_help)
            topk by (cluster, namespace, workload_type, workload) (1, workload:pending_pods_overdue:alerting{priority_class=~"system-cluster-critical|system-node-critical"}) ^ 0
        for: 2m
        keep_firing_for: 5m
        labels:
          autoscaler: ""
          cause: ""
          detail: ""
          more_nodes_help: ""
          reason: ""
          severity: critical
        annotations:
          summary: A workload's pods have been pending for too long.
          description: >-
            {{ $labels.workload_type }} {{ $labels.namespace }}/{{ $labels.workload }} has {{ $value }}
            {{ if eq $value 1.0 }}pod{{ else }}pods{{ end }} pending for too long:
            {{ $labels.reason }}/{{ $labels.cause }}{{ with $labels.detail }} ({{ . }}){{ end }}.
            {{ if eq $labels.autoscaler "scaling_up" }}The autoscaler is already adding nodes for it.
            {{- else if eq $labels.more_nodes_help "yes" }}Adding nodes would help.
            {{- else if eq $labels.more_nodes_help "no" }}Adding nodes would not help.
            {{- else }}Adding nodes may help.{{ end }}
            {{- if eq $labels.autoscaler "cannot_help" }} The autoscaler says that it cannot help.{{ end }}
          reason: "{{ $labels.reason }}"
          cause: "{{ $labels.cause }}"
          detail: "{{ $labels.detail }}"
          more_nodes_help: "{{ $labels.more_nodes_help }}"
          autoscaler: "{{ $labels.autoscaler }}"
          runbook_url: "http://pending-pods-exporter.pending-pods.svc:10742/runbook#{{ $labels.cause }}"

      - alert: PendingPodsWidespread
        expr: |
          (count by (cluster) (group by (cluster, namespace) (workload:pending_pods_overdue:alerting)) >= 3)
          * on (cluster) group_left (pods)
            count_values by (cluster) ("pods", sum by (cluster) (workload:pending_pods_overdue:alerting))
          * on (cluster) group_left (namespace, workload_type, workload, reason, cause, detail, autoscaler, more_nodes_help)
            topk by (cluster) (1,
              workload:pending_pods_overdue:alerting and on (cluster, reason, cause)
              topk by (cluster) (1, sum by (cluster, reason, cause) (workload:pending_pods_overdue:alerting))
            ) ^ 0
        for: 2m
        keep_firing_for: 5m
        labels:
          autoscaler: ""
          cause: ""
          detail: ""
          more_nodes_help: ""
          namespace: ""
          pods: ""
          reason: ""
          severity: critical
          workload: ""
          workload_type: ""
        annotations:
          summary: Pods are stuck in several namespaces, which points to the platform.
          description: >-
            {{ $labels.pods }} pods in {{ $value }} namespaces are pending for too long. The commonest cause,
            as in {{ $labels.workload_type }} {{ $labels.namespace }}/{{ $labels.workload }}, is
            {{ $labels.reason }}/{{ $labels.cause }}{{ with $labels.detail }} ({{ . }}){{ end }}.
            {{ if eq $labels.autoscaler "scaling_up" }}The autoscaler is already adding nodes for it.
            {{- else if eq $labels.more_nodes_help "yes" }}Adding nodes would help.
            {{- else if eq $labels.more_nodes_help "no" }}Adding nodes would not help.
            {{- else }}Adding nodes may help.{{ end }}
            {{- if eq $labels.autoscaler "cannot_help" }} The autoscaler says that it cannot help.{{ end }}
          reason: "{{ $labels.reason }}"
          cause: "{{ $labels.cause }}"
          detail: "{{ $labels.detail }}"
          more_nodes_help: "{{ $labels.more_nodes_help }}"
          autoscaler: "{{ $labels.autoscaler }}"
          runbook_url: "http://pending-pods-exporter.pending-pods.svc:10742/runbook#{{ $labels.cause }}"

      # An old pod is without a verdict for a moment when its claim arrives, so it must have waited then too.
      - record: workload:pending_pods_by_workload:unanswered
        expr: |
          sum by (cluster, namespace, workload_type, workload) (
            pending_pods_by_workload{reason="scheduler", cause="waiting", detail="default-scheduler"}
            and time() - pending_pods_since_timestamp_seconds > 240
            and on (cluster, namespace, workload_type, workload) pending_pods_by_workload{reason="scheduler", cause="waiting", detail="default-scheduler"} offset 240s
            and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen == 1
          )

      - alert: PendingPodsSchedulerSilent
        expr: |
          sum by (cluster) (workload:pending_pods_by_workload:unanswered)
          * on (cluster) group_left (namespace, workload_type, workload)
            topk by (cluster) (1, workload:pending_pods_by_workload:unanswered) ^ 0
        for: 1m
        keep_firing_for: 5m
        labels:
          namespace: ""
          severity: critical
          workload: ""
          workload_type: ""
        annotations:
          summary: The default scheduler is not answering.
          description: >-
            The default scheduler has given no verdict for minutes on {{ $value }}
            {{ if eq $value 1.0 }}pod{{ else }}pods{{ end }}, as in {{ $labels.workload_type }}
            {{ $labels.namespace }}/{{ $labels.workload }}: scheduler/waiting. Adding nodes would not help.
          runbook_url: "http://pending-pods-exporter.pending-pods.svc:10742/runbook#waiting"

      # A shard or cluster that has vanished is missed for an hour, unless its job now covers another shard.
      - alert: PendingPodsExporterBlind
        expr: |
          group by (cluster) (
            max by (cluster, shard) (replica:pending_pods_exporter_fresh:sharded) == 0
            or last_over_time(replica:pending_pods_exporter_fresh:sharded[1h])
              unless on (cluster, shard) replica:pending_pods_exporter_fresh:sharded
              unless on (cluster, job) replica:pending_pods_exporter_fresh:sharded
          )
          or on () absent(replica:pending_pods_exporter_fresh:sharded)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Nothing is watching for pending pods.
          description: >-
            pending-pods-exporter{{ with $labels.cluster }} in {{ . }}{{ end }} is gone or cannot read the
            Kubernetes API, for all or some namespaces. Stuck pods will alert nobody until it is back.
          runbook_url: "http://pending-pods-exporter.pending-pods.svc:10742/runbook#blind"
