# Made by `make generate` from the Helm chart's _rules.tpl and _annotations.tpl. Edit that, not this.
groups:
  - name: pending-pods
    rules:
      # Each replica's freshness, with its shard: the set of namespaces that it covers.
      - record: replica:pending_pods_exporter_fresh:sharded
        expr: |
          max by (cluster, job, instance, shard) (
            pending_pods_exporter_fresh
              * on (cluster, job, instance) group_left (shard) pending_pods_exporter_shard_info
            or on (cluster, job, instance) pending_pods_exporter_fresh
          )

      # Chooses one replica for each shard, since merging replicas would count a pod twice while they disagree.
      # In order: a fresh one; one that still counts the pods that it can read; any that has workload series.
      # The value is 1 for the first two, whose counts are current, and 0 for the last.
      - record: replica:pending_pods_exporter_fresh:chosen
        expr: |
          topk by (cluster, shard) (1, replica:pending_pods_exporter_fresh:sharded == 1)
          or on (cluster, shard)
          topk by (cluster, shard) (1, replica:pending_pods_exporter_fresh:sharded and on (cluster, job, instance) pending_pods_exporter_counting == 1) ^ 0
          or on (cluster, shard)
          topk by (cluster, shard) (1, replica:pending_pods_exporter_fresh:sharded and on (cluster, job, instance) pending_pods_by_workload)

      # The overdue pods that may alert, with their advice. A replica that is not counting serves old numbers,
      # so it can keep an alert firing but cannot start one. A series that is folded across namespaces is nobody's
      # own, so no annotation hastens it.
      - record: workload:pending_pods_overdue:alerting
        expr: |
          max by (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (
            (
              pending_pods_overdue{reason!="startup", cause!~"queue|scheduling_gate|queued|gang|queue_missing|queue_inactive|queue_too_small"}
              unless pending_pods_overdue_by_default{namespace="(other)"} == 0
            )
            and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen
            and (
              pending_pods_overdue and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen == 1
              or pending_pods_overdue
                and on (cluster, namespace, workload_type, workload) ALERTS{alertname="PendingPodsStuck", alertstate="firing"}
            )
          )
          * on (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) group_left (more_nodes_help, responsible)
            topk by (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (1, pending_pods_advice_info and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen)

      # The same series, with the number of nodes that their pool lacks in the label nodes_needed, if known.
      - record: workload:pending_pods_overdue:sized
        expr: |
          workload:pending_pods_overdue:alerting{more_nodes_help="yes"}
          * on (cluster, node_pool) group_left (nodes_needed)
            count_values by (cluster, node_pool) ("nodes_needed",
              sum by (cluster, node_pool) (pending_pods_nodes_needed and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen)
            )
          or ignoring (nodes_needed) workload:pending_pods_overdue:alerting

      # Each workload's label_* labels, for routing. The exporter's target labels are dropped: they change when
      # it restarts, which would resolve the alert and fire a new one.
      - record: workload:pending_pods_workload_labels:chosen
        expr: |
          topk by (cluster, namespace, workload_type, workload) (1,
            group without (
              job, instance, pod, container, endpoint, service, node, kubernetes_name, kubernetes_namespace,
              kubernetes_node, kubernetes_pod_name, pod_template_hash, helm_sh_chart, app_kubernetes_io_version,
              app_kubernetes_io_name, app_kubernetes_io_instance, app_kubernetes_io_managed_by
            ) (
              pending_pods_workload_labels and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen
            )
          )

      - alert: PendingPodsStuck
        expr: |
          (
            label_replace(workload:pending_pods_workload_labels:chosen, "responsible", "platform", "", "")
            or label_replace(workload:pending_pods_workload_labels:chosen, "responsible", "application", "", "")
            or on (cluster, namespace, workload_type, workload, responsible) group by (cluster, namespace, workload_type, workload, responsible) (workload:pending_pods_overdue:sized)
          )
          * on (cluster, namespace, workload_type, workload, responsible) group_left ()
            sum by (cluster, namespace, workload_type, workload, responsible) (workload:pending_pods_overdue:sized{priority_class!~"system-cluster-critical|system-node-critical"})
          * on (cluster, namespace, workload_type, workload, responsible) group_left (reason, cause, detail, autoscaler, more_nodes_help, node_pool, nodes_needed)
            topk by (cluster, namespace, workload_type, workload, responsible) (1,
              workload:pending_pods_overdue:sized{priority_class!~"system-cluster-critical|system-node-critical"}
              and on (cluster, namespace, workload_type, workload, responsible, reason, cause, detail)
              topk by (cluster, namespace, workload_type, workload, responsible) (1,
                sum by (cluster, namespace, workload_type, workload, responsible, reason, cause, detail) (workload:pending_pods_overdue:sized{priority_class!~"system-cluster-critical|system-node-critical"})
              )
            ) ^ 0
        for: 2m
        keep_firing_for: 5m
        labels:
          autoscaler: ""
          cause: ""
          detail: ""
          more_nodes_help: ""
          node_pool: ""
          nodes_needed: ""
          reason: ""
          severity: warning
        annotations:
          autoscaler: '{{ $labels.autoscaler }}'
          cause: '{{ $labels.cause }}'
          dashboard_url: /d/pending-pods-workload?var-namespace={{ urlquery $labels.namespace
            }}&var-workload={{ urlquery $labels.workload }}{{ with $labels.cluster }}&var-cluster={{
            urlquery . }}{{ end }}
          description: '{{ $labels.workload_type }} {{ $labels.namespace }}/{{ $labels.workload
            }} has {{ $value }} {{ if eq $value 1.0 }}pod{{ else }}pods{{ end }} pending for
            too long: {{ $labels.reason }}/{{ $labels.cause }}{{ with $labels.detail }} ({{
            . }}){{ end }}. {{ $ofPool := match "^pool_" $labels.cause }} {{- if eq $labels.cause
            "pool_limit" }}The autoscaler adds no node while the pool is at its limit. {{- else
            if eq $labels.cause "pool_mismatch" }}The autoscaler has no kind of node that suits
            it. {{- else if $ofPool }}The autoscaler''s pool gives no working node: find out
            why before you add any. {{- else if eq $labels.autoscaler "scaling_up" }}The autoscaler
            is already adding nodes for it. {{- else if eq $labels.more_nodes_help "yes" }}Adding
            nodes would help. {{- else if eq $labels.more_nodes_help "no" }}Adding nodes would
            not help. {{- else }}Adding nodes may help.{{ end }} {{- with $labels.nodes_needed
            }} About {{ . }} more {{ if eq . "1" }}node{{ else }}nodes{{ end }} {{- with $labels.node_pool
            }} in pool {{ . }} would hold all the pods that wait for that pool. {{- else }}
            would hold all the pods that are tied to no pool.{{ end }}{{ end }} {{- if and (eq
            $labels.autoscaler "cannot_help") (not $ofPool) }} The autoscaler says that it cannot
            help.{{ end }} To open the links, run: kubectl -n pending-pods port-forward service/pending-pods-exporter
            10742:10742'
          detail: '{{ $labels.detail }}'
          explain_command: pending-pods-exporter explain {{ if eq $labels.namespace "(other)"
            }}-A{{ else }}-n {{ $labels.namespace }}{{ end }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }} {{ $labels.workload_type }}/{{
            $labels.workload }}{{ end }}
          more_nodes_help: '{{ $labels.more_nodes_help }}'
          node_pool: '{{ $labels.node_pool }}'
          nodes_needed: '{{ $labels.nodes_needed }}'
          reason: '{{ $labels.reason }}'
          runbook_url: http://127.0.0.1:10742/runbook {{- if ne $labels.namespace "(other)"
            }}?namespace={{ $labels.namespace }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}&workload_type={{ $labels.workload_type
            }}&workload={{ $labels.workload }}{{ end }}{{ end }}#{{ $labels.cause }}
          summary: A workload's pods have been pending for too long.
          workload_url: http://127.0.0.1:10742/ {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}workload/{{ $labels.namespace
            }}/{{ $labels.workload_type }}/{{ $labels.workload }} {{- else if ne $labels.namespace
            "(other)" }}?namespace={{ $labels.namespace }}{{ end }}

      - alert: PendingPodsStuck
        expr: |
          (
            label_replace(workload:pending_pods_workload_labels:chosen, "responsible", "platform", "", "")
            or label_replace(workload:pending_pods_workload_labels:chosen, "responsible", "application", "", "")
            or on (cluster, namespace, workload_type, workload, responsible) group by (cluster, namespace, workload_type, workload, responsible) (workload:pending_pods_overdue:sized)
          )
          * on (cluster, namespace, workload_type, workload, responsible) group_left ()
            sum by (cluster, namespace, workload_type, workload, responsible) (workload:pending_pods_overdue:sized{priority_class=~"system-cluster-critical|system-node-critical"})
          * on (cluster, namespace, workload_type, workload, responsible) group_left (reason, cause, detail, autoscaler, more_nodes_help, node_pool, nodes_needed)
            topk by (cluster, namespace, workload_type, workload, responsible) (1,
              workload:pending_pods_overdue:sized{priority_class=~"system-cluster-critical|system-node-critical"}
              and on (cluster, namespace, workload_type, workload, responsible, reason, cause, detail)
              topk by (cluster, namespace, workload_type, workload, responsible) (1,
                sum by (cluster, namespace, workload_type, workload, responsible, reason, cause, detail) (workload:pending_pods_overdue:sized{priority_class=~"system-cluster-critical|system-node-critical"})
              )
            ) ^ 0
        for: 2m
        keep_firing_for: 5m
        labels:
          autoscaler: ""
          cause: ""
          detail: ""
          more_nodes_help: ""
          node_pool: ""
          nodes_needed: ""
          reason: ""
          severity: critical
        annotations:
          autoscaler: '{{ $labels.autoscaler }}'
          cause: '{{ $labels.cause }}'
          dashboard_url: /d/pending-pods-workload?var-namespace={{ urlquery $labels.namespace
            }}&var-workload={{ urlquery $labels.workload }}{{ with $labels.cluster }}&var-cluster={{
            urlquery . }}{{ end }}
          description: '{{ $labels.workload_type }} {{ $labels.namespace }}/{{ $labels.workload
            }} has {{ $value }} {{ if eq $value 1.0 }}pod{{ else }}pods{{ end }} pending for
            too long: {{ $labels.reason }}/{{ $labels.cause }}{{ with $labels.detail }} ({{
            . }}){{ end }}. {{ $ofPool := match "^pool_" $labels.cause }} {{- if eq $labels.cause
            "pool_limit" }}The autoscaler adds no node while the pool is at its limit. {{- else
            if eq $labels.cause "pool_mismatch" }}The autoscaler has no kind of node that suits
            it. {{- else if $ofPool }}The autoscaler''s pool gives no working node: find out
            why before you add any. {{- else if eq $labels.autoscaler "scaling_up" }}The autoscaler
            is already adding nodes for it. {{- else if eq $labels.more_nodes_help "yes" }}Adding
            nodes would help. {{- else if eq $labels.more_nodes_help "no" }}Adding nodes would
            not help. {{- else }}Adding nodes may help.{{ end }} {{- with $labels.nodes_needed
            }} About {{ . }} more {{ if eq . "1" }}node{{ else }}nodes{{ end }} {{- with $labels.node_pool
            }} in pool {{ . }} would hold all the pods that wait for that pool. {{- else }}
            would hold all the pods that are tied to no pool.{{ end }}{{ end }} {{- if and (eq
            $labels.autoscaler "cannot_help") (not $ofPool) }} The autoscaler says that it cannot
            help.{{ end }} To open the links, run: kubectl -n pending-pods port-forward service/pending-pods-exporter
            10742:10742'
          detail: '{{ $labels.detail }}'
          explain_command: pending-pods-exporter explain {{ if eq $labels.namespace "(other)"
            }}-A{{ else }}-n {{ $labels.namespace }}{{ end }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }} {{ $labels.workload_type }}/{{
            $labels.workload }}{{ end }}
          more_nodes_help: '{{ $labels.more_nodes_help }}'
          node_pool: '{{ $labels.node_pool }}'
          nodes_needed: '{{ $labels.nodes_needed }}'
          reason: '{{ $labels.reason }}'
          runbook_url: http://127.0.0.1:10742/runbook {{- if ne $labels.namespace "(other)"
            }}?namespace={{ $labels.namespace }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}&workload_type={{ $labels.workload_type
            }}&workload={{ $labels.workload }}{{ end }}{{ end }}#{{ $labels.cause }}
          summary: A workload's pods have been pending for too long.
          workload_url: http://127.0.0.1:10742/ {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}workload/{{ $labels.namespace
            }}/{{ $labels.workload_type }}/{{ $labels.workload }} {{- else if ne $labels.namespace
            "(other)" }}?namespace={{ $labels.namespace }}{{ end }}

      # The platform's pods that are overdue by --overdue-after, which no annotation moves.
      - record: workload:pending_pods_overdue_by_default:platform
        expr: |
          max by (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (
            (pending_pods_overdue_by_default{reason!="startup", cause!~"queue|scheduling_gate|queued|gang|queue_missing|queue_inactive|queue_too_small"}
              or pending_pods_overdue{reason!="startup", cause!~"queue|scheduling_gate|queued|gang|queue_missing|queue_inactive|queue_too_small"}) > 0
            and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen
            and (
              pending_pods_by_workload and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen == 1
              or pending_pods_by_workload
                and on (cluster, reason, cause, detail) ALERTS{alertname="PendingPodsWidespread", alertstate="firing"}
            )
          )
          * on (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) group_left (more_nodes_help, responsible)
            topk by (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (1, pending_pods_advice_info{responsible="platform"} and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen)

      # The same pods, without those that would fire a second alert for the same fault: series folded into
      # workload="(other)", which have lost their detail, and pods that SchedulerSilent covers.
      - record: workload:pending_pods_overdue:platform
        expr: |
          (
            workload:pending_pods_overdue_by_default:platform{more_nodes_help="yes"}
            * on (cluster, node_pool) group_left (nodes_needed)
              count_values by (cluster, node_pool) ("nodes_needed",
                sum by (cluster, node_pool) (pending_pods_nodes_needed and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen)
              )
            or ignoring (nodes_needed) workload:pending_pods_overdue_by_default:platform
          )
          unless ignoring (nodes_needed) (
            workload:pending_pods_overdue_by_default:platform{workload="(other)", detail=""}
            and on (cluster, reason, cause) workload:pending_pods_overdue_by_default:platform{detail!=""}
          )
          unless ignoring (nodes_needed) workload:pending_pods_overdue_by_default:platform{reason="scheduler", cause="waiting", detail="default-scheduler"}

      - alert: PendingPodsWidespread
        expr: |
          (
            count by (cluster, reason, cause, detail) (group by (cluster, reason, cause, detail, namespace) (workload:pending_pods_overdue:platform))
            >= 3
          )
          * on (cluster, reason, cause, detail) group_left (pods)
            count_values by (cluster, reason, cause, detail) ("pods", sum by (cluster, reason, cause, detail) (workload:pending_pods_overdue:platform))
          * on (cluster, reason, cause, detail) group_left (namespace, workload_type, workload, autoscaler, more_nodes_help, node_pool, nodes_needed)
            topk by (cluster, reason, cause, detail) (1, workload:pending_pods_overdue:platform) ^ 0
        for: 2m
        keep_firing_for: 5m
        labels:
          autoscaler: ""
          more_nodes_help: ""
          namespace: ""
          node_pool: ""
          nodes_needed: ""
          pods: ""
          responsible: platform
          severity: critical
          workload: ""
          workload_type: ""
        annotations:
          autoscaler: '{{ $labels.autoscaler }}'
          cause: '{{ $labels.cause }}'
          dashboard_url: /d/pending-pods-overview{{ with $labels.cluster }}?var-cluster={{ urlquery
            . }}{{ end }}
          description: '{{ $labels.pods }} pods in {{ $value }} namespaces are pending for too
            long on one fault: {{ $labels.reason }}/{{ $labels.cause }}{{ with $labels.detail
            }} ({{ . }}){{ end }}, as in {{ $labels.workload_type }} {{ $labels.namespace }}/{{
            $labels.workload }}. {{ $ofPool := match "^pool_" $labels.cause }} {{- if eq $labels.cause
            "pool_limit" }}The autoscaler adds no node while the pool is at its limit. {{- else
            if eq $labels.cause "pool_mismatch" }}The autoscaler has no kind of node that suits
            it. {{- else if $ofPool }}The autoscaler''s pool gives no working node: find out
            why before you add any. {{- else if eq $labels.autoscaler "scaling_up" }}The autoscaler
            is already adding nodes for it. {{- else if eq $labels.more_nodes_help "yes" }}Adding
            nodes would help. {{- else if eq $labels.more_nodes_help "no" }}Adding nodes would
            not help. {{- else }}Adding nodes may help.{{ end }} {{- with $labels.nodes_needed
            }} About {{ . }} more {{ if eq . "1" }}node{{ else }}nodes{{ end }} {{- with $labels.node_pool
            }} in pool {{ . }} would hold all the pods that wait for that pool. {{- else }}
            would hold all the pods that are tied to no pool.{{ end }}{{ end }} {{- if and (eq
            $labels.autoscaler "cannot_help") (not $ofPool) }} The autoscaler says that it cannot
            help.{{ end }} To open the links, run: kubectl -n pending-pods port-forward service/pending-pods-exporter
            10742:10742'
          detail: '{{ $labels.detail }}'
          explain_command: pending-pods-exporter explain {{ if eq $labels.namespace "(other)"
            }}-A{{ else }}-n {{ $labels.namespace }}{{ end }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }} {{ $labels.workload_type }}/{{
            $labels.workload }}{{ end }}
          more_nodes_help: '{{ $labels.more_nodes_help }}'
          node_pool: '{{ $labels.node_pool }}'
          nodes_needed: '{{ $labels.nodes_needed }}'
          reason: '{{ $labels.reason }}'
          runbook_url: http://127.0.0.1:10742/runbook {{- if ne $labels.namespace "(other)"
            }}?namespace={{ $labels.namespace }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}&workload_type={{ $labels.workload_type
            }}&workload={{ $labels.workload }}{{ end }}{{ end }}#{{ $labels.cause }}
          summary: 'One fault of the platform keeps pods pending in several namespaces: {{ $labels.reason
            }}/{{ $labels.cause }}{{ with $labels.detail }} ({{ . }}){{ end }}.'
          workload_url: http://127.0.0.1:10742/ {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}workload/{{ $labels.namespace
            }}/{{ $labels.workload_type }}/{{ $labels.workload }} {{- else if ne $labels.namespace
            "(other)" }}?namespace={{ $labels.namespace }}{{ end }}

      # The pods behind a queue that can never admit them, with the queue's name and kind.
      - record: workload:pending_pods_by_workload:blocked_queue
        expr: |
          label_replace(
            max by (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (
              pending_pods_by_workload{cause=~"queue_missing|queue_inactive|queue_too_small"} and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen
            )
            * on (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) group_left (more_nodes_help, responsible)
              topk by (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (1, pending_pods_advice_info{cause=~"queue_missing|queue_inactive|queue_too_small"} and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen)
            * on (cluster, namespace, cause, detail) group_left (queue_kind)
              topk by (cluster, namespace, cause, detail) (1,
                pending_pods_blocked_queue_info and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen
                or on (cluster, namespace, cause, detail) pending_pods_advice_info{cause=~"queue_missing|queue_inactive|queue_too_small"}
              ),
            "queue", "$1", "detail", "(.*)"
          )

      # Those of its series that are overdue by --overdue-after, on a replica that is counting.
      - record: workload:pending_pods_by_workload:blocked_queue_overdue_by_default
        expr: |
          workload:pending_pods_by_workload:blocked_queue
          and on (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) ((pending_pods_overdue_by_default or pending_pods_overdue) > 0 and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen == 1)

      # Since when one of the platform's queues has blocked somebody, with no gap of five minutes. Jobs that
      # give up and are replaced are never overdue themselves.
      - record: queue:pending_pods_by_workload:blocked_since
        expr: |
          min by (cluster, cause, queue_kind, queue) (workload:pending_pods_by_workload:blocked_queue ^ 0 * time() or last_over_time(queue:pending_pods_by_workload:blocked_since[5m]))
          and on (cluster, cause, queue_kind, queue) (
            workload:pending_pods_by_workload:blocked_queue{responsible="platform", queue_kind!="LocalQueue"}
            and on (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (pending_pods_by_workload{cause=~"queue_missing|queue_inactive|queue_too_small"} and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen == 1)
          )

      # A cluster's queue is the platform's alert if the platform is responsible, or if it blocks several
      # namespaces. Once it fires, any pod behind the queue keeps it firing, so jobs may come and go.
      - record: workload:pending_pods_by_workload:blocked_shared_queue
        expr: |
          workload:pending_pods_by_workload:blocked_queue{queue_kind!="LocalQueue"}
          and on (cluster, cause, queue_kind, queue) (
            workload:pending_pods_by_workload:blocked_queue_overdue_by_default{responsible="platform"}
            or workload:pending_pods_by_workload:blocked_queue_overdue_by_default{namespace="(other)"}
            or time() - queue:pending_pods_by_workload:blocked_since >= on (cluster) group_left ()
              max by (cluster) (pending_pods_exporter_overdue_after_seconds and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen)
            or count by (cluster, cause, queue_kind, queue) (group by (cluster, cause, queue_kind, queue, namespace) (workload:pending_pods_by_workload:blocked_queue_overdue_by_default)) > 1
            or ALERTS{alertname="PendingPodsQueueBlocked", alertstate="firing", responsible="platform"}
          )

      - alert: PendingPodsQueueBlocked
        expr: |
          sum by (cluster, cause, queue_kind, queue) (workload:pending_pods_by_workload:blocked_shared_queue)
          * on (cluster, cause, queue_kind, queue) group_left (namespaces)
            count_values by (cluster, cause, queue_kind, queue) ("namespaces",
              count by (cluster, cause, queue_kind, queue) (group by (cluster, cause, queue_kind, queue, namespace) (workload:pending_pods_by_workload:blocked_shared_queue))
            )
          * on (cluster, cause, queue_kind, queue) group_left (namespace, workload_type, workload, more_nodes_help)
            topk by (cluster, cause, queue_kind, queue) (1, workload:pending_pods_by_workload:blocked_shared_queue{workload!="(other)"} or on (cluster, cause, queue_kind, queue) workload:pending_pods_by_workload:blocked_shared_queue) ^ 0
        for: 2m
        keep_firing_for: 5m
        labels:
          more_nodes_help: ""
          namespace: ""
          namespaces: ""
          responsible: platform
          severity: warning
          workload: ""
          workload_type: ""
        annotations:
          dashboard_url: /d/pending-pods-overview{{ with $labels.cluster }}?var-cluster={{ urlquery
            . }}{{ end }}
          description: '{{ if $labels.queue }}{{ or $labels.queue_kind "Queue" }} {{ if eq $labels.queue_kind
            "LocalQueue" }}{{ $labels.namespace }}/{{ end }}{{ $labels.queue }} {{- else }}A
            queue{{ end }} {{ if eq $labels.cause "queue_missing" }}does not exist, and so never
            admits {{- else if eq $labels.cause "queue_too_small" }}could not, even when empty,
            admit {{- else }}is inactive, and so does not admit{{ end }} {{ $value }} {{ if
            eq $value 1.0 }}pod{{ else }}pods{{ end }} {{- if and $labels.namespaces (ne $labels.namespaces
            "1") }} in {{ $labels.namespaces }} namespaces{{ end }}, as in {{ with $labels.workload_type
            }}{{ . }} {{ end }}{{ $labels.namespace }}/{{ $labels.workload }}: quota/{{ $labels.cause
            }}. {{ $ofPool := match "^pool_" $labels.cause }} {{- if eq $labels.cause "pool_limit"
            }}The autoscaler adds no node while the pool is at its limit. {{- else if eq $labels.cause
            "pool_mismatch" }}The autoscaler has no kind of node that suits it. {{- else if
            $ofPool }}The autoscaler''s pool gives no working node: find out why before you
            add any. {{- else if eq $labels.autoscaler "scaling_up" }}The autoscaler is already
            adding nodes for it. {{- else if eq $labels.more_nodes_help "yes" }}Adding nodes
            would help. {{- else if eq $labels.more_nodes_help "no" }}Adding nodes would not
            help. {{- else }}Adding nodes may help.{{ end }} {{- with $labels.nodes_needed }}
            About {{ . }} more {{ if eq . "1" }}node{{ else }}nodes{{ end }} {{- with $labels.node_pool
            }} in pool {{ . }} would hold all the pods that wait for that pool. {{- else }}
            would hold all the pods that are tied to no pool.{{ end }}{{ end }} {{- if and (eq
            $labels.autoscaler "cannot_help") (not $ofPool) }} The autoscaler says that it cannot
            help.{{ end }} To open the links, run: kubectl -n pending-pods port-forward service/pending-pods-exporter
            10742:10742'
          explain_command: pending-pods-exporter explain {{ if eq $labels.namespace "(other)"
            }}-A{{ else }}-n {{ $labels.namespace }}{{ end }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }} {{ $labels.workload_type }}/{{
            $labels.workload }}{{ end }}
          runbook_url: http://127.0.0.1:10742/runbook {{- if ne $labels.namespace "(other)"
            }}?namespace={{ $labels.namespace }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}&workload_type={{ $labels.workload_type
            }}&workload={{ $labels.workload }}{{ end }}{{ end }}#{{ $labels.cause }}
          summary: A queue will never admit the jobs that wait for it.
          workload_url: http://127.0.0.1:10742/ {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}workload/{{ $labels.namespace
            }}/{{ $labels.workload_type }}/{{ $labels.workload }} {{- else if ne $labels.namespace
            "(other)" }}?namespace={{ $labels.namespace }}{{ end }}

      # Any other blocked queue is its namespace's alert. The team's own clock counts if the team is responsible.
      - record: workload:pending_pods_by_workload:blocked_own_queue
        expr: |
          workload:pending_pods_by_workload:blocked_queue
          and on (cluster, cause, queue_kind, queue, namespace, responsible) (
            workload:pending_pods_by_workload:blocked_queue_overdue_by_default{responsible="platform"}
            or workload:pending_pods_by_workload:blocked_queue{responsible="application", namespace!="(other)"}
              and on (cluster, namespace, workload_type, workload, priority_class, node_pool, reason, cause, detail, autoscaler) (pending_pods_overdue and on (cluster, job, instance) replica:pending_pods_exporter_fresh:chosen == 1)
            or ALERTS{alertname="PendingPodsQueueBlocked", alertstate="firing"}
          )
          unless workload:pending_pods_by_workload:blocked_shared_queue

      # It keeps the label_* labels that it began with, since a change would resolve it and fire a new one.
      - alert: PendingPodsQueueBlocked
        expr: |
          (
            topk by (cluster, cause, queue_kind, queue, namespace, responsible) (1, group without (alertname, alertstate, severity) (ALERTS{alertname="PendingPodsQueueBlocked", namespace!=""}))
            or on (cluster, cause, queue_kind, queue, namespace, responsible) group without (workload_type, workload) (
              workload:pending_pods_workload_labels:chosen
              * on (cluster, namespace, workload_type, workload) group_left (cause, queue_kind, queue, responsible)
                topk by (cluster, namespace, workload_type, workload) (1,
                  topk by (cluster, cause, queue_kind, queue, namespace, responsible) (1, workload:pending_pods_by_workload:blocked_own_queue unless on (cluster, cause, queue_kind, queue, namespace, responsible) ALERTS{alertname="PendingPodsQueueBlocked", namespace!=""})
                )
            )
            or on (cluster, cause, queue_kind, queue, namespace, responsible)
              group by (cluster, cause, queue_kind, queue, namespace, responsible) (workload:pending_pods_by_workload:blocked_own_queue unless on (cluster, namespace, workload_type, workload) workload:pending_pods_workload_labels:chosen)
          )
          * on (cluster, cause, queue_kind, queue, namespace, responsible) group_left ()
            sum by (cluster, cause, queue_kind, queue, namespace, responsible) (workload:pending_pods_by_workload:blocked_own_queue)
          * on (cluster, cause, queue_kind, queue, namespace, responsible) group_left (workload_type, workload, more_nodes_help)
            topk by (cluster, cause, queue_kind, queue, namespace, responsible) (1, workload:pending_pods_by_workload:blocked_own_queue{workload!="(other)"} or on (cluster, cause, queue_kind, queue, namespace, responsible) workload:pending_pods_by_workload:blocked_own_queue) ^ 0
        for: 2m
        keep_firing_for: 5m
        labels:
          more_nodes_help: ""
          severity: warning
          workload: ""
          workload_type: ""
        annotations:
          dashboard_url: /d/pending-pods-overview{{ with $labels.cluster }}?var-cluster={{ urlquery
            . }}{{ end }}
          description: '{{ if $labels.queue }}{{ or $labels.queue_kind "Queue" }} {{ if eq $labels.queue_kind
            "LocalQueue" }}{{ $labels.namespace }}/{{ end }}{{ $labels.queue }} {{- else }}A
            queue{{ end }} {{ if eq $labels.cause "queue_missing" }}does not exist, and so never
            admits {{- else if eq $labels.cause "queue_too_small" }}could not, even when empty,
            admit {{- else }}is inactive, and so does not admit{{ end }} {{ $value }} {{ if
            eq $value 1.0 }}pod{{ else }}pods{{ end }} {{- if and $labels.namespaces (ne $labels.namespaces
            "1") }} in {{ $labels.namespaces }} namespaces{{ end }}, as in {{ with $labels.workload_type
            }}{{ . }} {{ end }}{{ $labels.namespace }}/{{ $labels.workload }}: quota/{{ $labels.cause
            }}. {{ $ofPool := match "^pool_" $labels.cause }} {{- if eq $labels.cause "pool_limit"
            }}The autoscaler adds no node while the pool is at its limit. {{- else if eq $labels.cause
            "pool_mismatch" }}The autoscaler has no kind of node that suits it. {{- else if
            $ofPool }}The autoscaler''s pool gives no working node: find out why before you
            add any. {{- else if eq $labels.autoscaler "scaling_up" }}The autoscaler is already
            adding nodes for it. {{- else if eq $labels.more_nodes_help "yes" }}Adding nodes
            would help. {{- else if eq $labels.more_nodes_help "no" }}Adding nodes would not
            help. {{- else }}Adding nodes may help.{{ end }} {{- with $labels.nodes_needed }}
            About {{ . }} more {{ if eq . "1" }}node{{ else }}nodes{{ end }} {{- with $labels.node_pool
            }} in pool {{ . }} would hold all the pods that wait for that pool. {{- else }}
            would hold all the pods that are tied to no pool.{{ end }}{{ end }} {{- if and (eq
            $labels.autoscaler "cannot_help") (not $ofPool) }} The autoscaler says that it cannot
            help.{{ end }} To open the links, run: kubectl -n pending-pods port-forward service/pending-pods-exporter
            10742:10742'
          explain_command: pending-pods-exporter explain {{ if eq $labels.namespace "(other)"
            }}-A{{ else }}-n {{ $labels.namespace }}{{ end }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }} {{ $labels.workload_type }}/{{
            $labels.workload }}{{ end }}
          runbook_url: http://127.0.0.1:10742/runbook {{- if ne $labels.namespace "(other)"
            }}?namespace={{ $labels.namespace }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}&workload_type={{ $labels.workload_type
            }}&workload={{ $labels.workload }}{{ end }}{{ end }}#{{ $labels.cause }}
          summary: A queue will never admit the jobs that wait for it.
          workload_url: http://127.0.0.1:10742/ {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}workload/{{ $labels.namespace
            }}/{{ $labels.workload_type }}/{{ $labels.workload }} {{- else if ne $labels.namespace
            "(other)" }}?namespace={{ $labels.namespace }}{{ end }}

      # Pods that the default scheduler has not tried. Age is not enough: a pod that has long waited for a claim
      # is briefly in this state when the claim arrives. So the series must also have existed at the offset.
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
          responsible: platform
          severity: critical
          workload: ""
          workload_type: ""
        annotations:
          dashboard_url: /d/pending-pods-overview{{ with $labels.cluster }}?var-cluster={{ urlquery
            . }}{{ end }}
          description: 'The default scheduler has given no verdict for minutes on {{ $value
            }} {{ if eq $value 1.0 }}pod{{ else }}pods{{ end }}, as in {{ $labels.workload_type
            }} {{ $labels.namespace }}/{{ $labels.workload }}: scheduler/waiting. Adding nodes
            would not help. To open the links, run: kubectl -n pending-pods port-forward service/pending-pods-exporter
            10742:10742'
          runbook_url: http://127.0.0.1:10742/runbook {{- if ne $labels.namespace "(other)"
            }}?namespace={{ $labels.namespace }} {{- if match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$"
            (print $labels.workload_type "/" $labels.workload) }}&workload_type={{ $labels.workload_type
            }}&workload={{ $labels.workload }}{{ end }}{{ end }}#waiting
          summary: The default scheduler is not answering.

      # Fires if a shard has no fresh replica, if there is no exporter at all, or if a shard that was seen in
      # the last hour has gone. If its job is still scraped, the shard was only given other namespaces.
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
          responsible: platform
          severity: warning
        annotations:
          description: 'pending-pods-exporter{{ with $labels.cluster }} in {{ . }}{{ end }}
            {{ with printf "topk(20, group by (kind, in_namespace) (pending_pods_exporter_missing{cluster=%q}
            and on (cluster, job, instance) pending_pods_exporter_counting == 1))" (or $labels.cluster
            "") | query | sortByLabel "in_namespace" | sortByLabel "kind" }}cannot read {{-
            range $n, $each := . }}{{ if $n }},{{ end }} {{ $each.Labels.kind }} {{- with $each.Labels.in_namespace
            }} in {{ . }}{{ end }}{{ end }}. The rest is still counted, and alerts. {{- else
            }}is gone or cannot read the Kubernetes API, for all or some namespaces. Stuck pods
            will alert nobody until it is back.{{ end }} To open the links, run: kubectl -n
            pending-pods port-forward service/pending-pods-exporter 10742:10742'
          runbook_url: http://127.0.0.1:10742/runbook#blind
          summary: '{{ with printf "topk(20, group by (kind, in_namespace) (pending_pods_exporter_missing{cluster=%q}
            and on (cluster, job, instance) pending_pods_exporter_counting == 1))" (or $labels.cluster
            "") | query | sortByLabel "in_namespace" | sortByLabel "kind" }}Part of the cluster
            is not watched for pending pods. {{- else }}Nothing is watching for pending pods.{{
            end }}'
