{{/*
The one source of the rules: `make generate` writes deploy/prometheus-rules.yaml from it.
Helm and Prometheus both use double braces, so Prometheus's templates are written [[ like this ]] and are
converted once Helm has rendered the rest.
In the expressions, `x ^ 0` is 1 with the labels of x: multiplying by it copies labels and keeps the value.
*/}}
{{- define "ppe.rules" -}}
{{ include "ppe.ruleGroups" . | replace "[[" "{{" | replace "]]" "}}" }}
{{- end }}

{{/*
An alert's `for`, labels and annotations. Annotations can only read labels, so the expression returns the
diagnosis as labels. But labels are also the alert's identity, and a change of cause would resolve it and
fire a new one. So those named in `hidden` are set to "", which removes them from the alert.
*/}}
{{- define "ppe.alertFields" -}}
for: {{ .alert.for | default "0s" }}
{{- with .alert.keepFiringFor }}
keep_firing_for: {{ . }}
{{- end }}
labels:
  {{- $labels := dict "severity" (.severity | default .alert.severity) "responsible" .responsible }}
  {{- range .hidden }}{{ $_ := set $labels . "" }}{{ end }}
  {{- $added := mergeOverwrite dict .root.Values.prometheusRule.additionalRuleLabels .alert.labels }}
  {{- include "ppe.textMap" (mergeOverwrite $labels $added) | nindent 2 }}
annotations:
  {{- $annotations := include .annotations .root | fromYaml }}
  {{- include "ppe.textMap" (mergeOverwrite $annotations .alert.annotations) | nindent 2 }}
{{- end }}

{{/* The series of .pods, with the number of nodes that their pool lacks in the label nodes_needed, if known. */}}
{{- define "ppe.sized" -}}
{{ .pods }}{more_nodes_help="yes"}
* on (cluster, node_pool) group_left (nodes_needed)
  count_values by (cluster, node_pool) ("nodes_needed",
    sum by (cluster, node_pool) (pending_pods_nodes_needed and {{ .ofChosen }})
  )
or ignoring (nodes_needed) {{ .pods }}
{{- end }}

{{- define "ppe.ruleGroups" -}}
{{- $rule := .Values.prometheusRule }}
{{- $alerts := $rule.alerts }}
{{- $job := trimAll "{}, " $rule.jobSelector }}
{{- $mute := trimAll "{}, " $rule.muteSelector }}
{{- $ofJob := $job | empty | ternary "" (printf "{%s}" $job) }}
{{- $replica := "cluster, job, instance" }}
{{- $workload := "cluster, namespace, workload_type, workload" }}
{{- $series := printf "%s, priority_class, node_pool, reason, cause, detail, autoscaler" $workload }}
{{- $fault := list "reason" "cause" "detail" }}
{{- $advice := list "autoscaler" "more_nodes_help" "node_pool" "nodes_needed" }}
{{- $waiting := `{reason="scheduler", cause="waiting", detail="default-scheduler"}` }}
{{- $sized := "workload:pending_pods_overdue:sized" }}
{{- $fresh := "replica:pending_pods_exporter_fresh:sharded" }}
{{- $chosen := "replica:pending_pods_exporter_fresh:chosen" }}
{{- $ofChosen := printf "on (%s) %s" $replica $chosen }}
{{- $labelled := "workload:pending_pods_workload_labels:chosen" }}
{{- $queueAlert := $alerts.PendingPodsQueueBlocked | default dict }}
{{- $blocked := include "ppe.blockedQueueCauses" . }}
{{- $quiet := include "ppe.heldCauses" . }}
{{- if $queueAlert.enabled }}{{ $quiet = print $quiet "|" $blocked }}{{ end }}
{{- $alerting := printf `{reason!="startup", cause!~"%s"}` $quiet }}
{{- $byDefault := "(pending_pods_overdue_by_default or pending_pods_overdue) > 0" }}
{{- $overdue := "workload:pending_pods_overdue:alerting" -}}
groups:
  - name: pending-pods
    rules:
      # Each replica's freshness, with its shard: the set of namespaces that it covers.
      - record: {{ $fresh }}
        expr: |
          max by ({{ $replica }}, shard) (
            pending_pods_exporter_fresh{{ $ofJob }}
              * on ({{ $replica }}) group_left (shard) pending_pods_exporter_shard_info
            or on ({{ $replica }}) pending_pods_exporter_fresh{{ $ofJob }}
          )

      # Chooses one replica for each shard, since merging replicas would count a pod twice while they disagree.
      # In order: a fresh one; one that still counts the pods that it can read; any that has workload series.
      # The value is 1 for the first two, whose counts are current, and 0 for the last.
      {{- /* CHOSEN in dashboards/source/queries.py has the same order: change both together. */}}
      - record: {{ $chosen }}
        expr: |
          topk by (cluster, shard) (1, {{ $fresh }} == 1)
          or on (cluster, shard)
          topk by (cluster, shard) (1, {{ $fresh }} and on ({{ $replica }}) pending_pods_exporter_counting == 1) ^ 0
          or on (cluster, shard)
          topk by (cluster, shard) (1, {{ $fresh }} and on ({{ $replica }}) pending_pods_by_workload)

      # The overdue pods that may alert, with their advice. A replica that is not counting serves old numbers,
      # so it can keep an alert firing but cannot start one. A series that is folded across namespaces is nobody's
      # own, so no annotation hastens it.
      - record: {{ $overdue }}
        expr: |
          max by ({{ $series }}) (
            (
              pending_pods_overdue{{ $alerting }}
              unless pending_pods_overdue_by_default{namespace="(other)"} == 0
              {{- with $mute }}
              unless pending_pods_overdue{ {{- . -}} }
              {{- end }}
            )
            and on ({{ $replica }}) {{ $chosen }}
            and (
              pending_pods_overdue and on ({{ $replica }}) {{ $chosen }} == 1
              or pending_pods_overdue
                and on ({{ $workload }}) ALERTS{alertname="PendingPodsStuck", alertstate="firing"}
            )
          )
          * on ({{ $series }}) group_left (more_nodes_help, responsible)
            topk by ({{ $series }}) (1, pending_pods_advice_info and on ({{ $replica }}) {{ $chosen }})

      # The same series, with the number of nodes that their pool lacks in the label nodes_needed, if known.
      - record: {{ $sized }}
        expr: |
          {{- include "ppe.sized" (dict "pods" $overdue "ofChosen" $ofChosen) | nindent 10 }}

      {{- if or $alerts.PendingPodsStuck.enabled $queueAlert.enabled }}

      # Each workload's label_* labels, for routing. The exporter's target labels are dropped: they change when
      # it restarts, which would resolve the alert and fire a new one.
      - record: {{ $labelled }}
        expr: |
          topk by ({{ $workload }}) (1,
            {{- with include "ppe.ownerLabels" . }}
            group by ({{ $workload }}, {{ . }}) (
            {{- else }}
            group without (
              job, instance, pod, container, endpoint, service, node, kubernetes_name, kubernetes_namespace,
              kubernetes_node, kubernetes_pod_name, pod_template_hash, helm_sh_chart, app_kubernetes_io_version,
              app_kubernetes_io_name, app_kubernetes_io_instance, app_kubernetes_io_managed_by
            ) (
            {{- end }}
              pending_pods_workload_labels and on ({{ $replica }}) {{ $chosen }}
            )
          )
      {{- end }}

      {{- if $alerts.PendingPodsStuck.enabled }}
      {{- $identity := printf "%s, responsible" $workload }}
      {{- $classes := join "|" $rule.criticalPriorityClasses | replace "." "\\\\." }}
      {{- $tiers := list (dict "pods" $sized) }}
      {{- if $classes }}
      {{- $tiers = list
        (dict "pods" (printf "%s{priority_class!~\"%s\"}" $sized $classes))
        (dict "pods" (printf "%s{priority_class=~\"%s\"}" $sized $classes) "severity" "critical") }}
      {{- end }}
      {{- range $tiers }}

      - alert: PendingPodsStuck
        expr: |
          (
            label_replace({{ $labelled }}, "responsible", "platform", "", "")
            or label_replace({{ $labelled }}, "responsible", "application", "", "")
            or on ({{ $identity }}) group by ({{ $identity }}) ({{ $sized }})
          )
          * on ({{ $identity }}) group_left ()
            sum by ({{ $identity }}) ({{ .pods }})
          * on ({{ $identity }}) group_left ({{ join ", " (concat $fault $advice) }})
            topk by ({{ $identity }}) (1,
              {{ .pods }}
              and on ({{ $identity }}, {{ join ", " $fault }})
              topk by ({{ $identity }}) (1,
                sum by ({{ $identity }}, {{ join ", " $fault }}) ({{ .pods }})
              )
            ) ^ 0
        {{- include "ppe.alertFields" (dict "root" $ "alert" $alerts.PendingPodsStuck "severity" .severity "hidden" (concat $fault $advice) "annotations" "ppe.stuckAnnotations") | nindent 8 }}
      {{- end }}
      {{- end }}

      {{- with $alerts.PendingPodsWidespread }}
      {{- if .enabled }}
      {{- $late := "workload:pending_pods_overdue_by_default:platform" }}
      {{- $platform := "workload:pending_pods_overdue:platform" }}
      {{- $identity := printf "cluster, %s" (join ", " $fault) }}
      {{- $example := concat (list "namespace" "workload_type" "workload") $advice }}

      # The platform's pods that are overdue by --overdue-after, which no annotation moves.
      - record: {{ $late }}
        expr: |
          max by ({{ $series }}) (
            (pending_pods_overdue_by_default{{ $alerting }}
              or pending_pods_overdue{{ $alerting }}) > 0
            and {{ $ofChosen }}
            and (
              pending_pods_by_workload and {{ $ofChosen }} == 1
              or pending_pods_by_workload
                and on ({{ $identity }}) ALERTS{alertname="PendingPodsWidespread", alertstate="firing"}
            )
            {{- with $mute }}
            unless pending_pods_by_workload{ {{- . -}} }
            {{- end }}
          )
          * on ({{ $series }}) group_left (more_nodes_help, responsible)
            topk by ({{ $series }}) (1, pending_pods_advice_info{responsible="platform"} and {{ $ofChosen }})

      # The same pods, without those that would fire a second alert for the same fault: series folded into
      # workload="(other)", which have lost their detail, and pods that SchedulerSilent covers.
      - record: {{ $platform }}
        expr: |
          (
            {{- include "ppe.sized" (dict "pods" $late "ofChosen" $ofChosen) | nindent 12 }}
          )
          unless ignoring (nodes_needed) (
            {{ $late }}{workload="(other)", detail=""}
            and on (cluster, reason, cause) {{ $late }}{detail!=""}
          )
          {{- if $alerts.PendingPodsSchedulerSilent.enabled }}
          unless ignoring (nodes_needed) {{ $late }}{{ $waiting }}
          {{- end }}

      - alert: PendingPodsWidespread
        expr: |
          (
            count by ({{ $identity }}) (group by ({{ $identity }}, namespace) ({{ $platform }}))
            >= {{ int .minNamespaces }}
          )
          * on ({{ $identity }}) group_left (pods)
            count_values by ({{ $identity }}) ("pods", sum by ({{ $identity }}) ({{ $platform }}))
          * on ({{ $identity }}) group_left ({{ join ", " $example }})
            topk by ({{ $identity }}) (1, {{ $platform }}) ^ 0
        {{- include "ppe.alertFields" (dict "root" $ "alert" . "responsible" "platform" "hidden" (append $example "pods") "annotations" "ppe.widespreadAnnotations") | nindent 8 }}
      {{- end }}
      {{- end }}

      {{- if $queueAlert.enabled }}
      {{- $behind := "workload:pending_pods_by_workload:blocked_queue" }}
      {{- $late := "workload:pending_pods_by_workload:blocked_queue_overdue_by_default" }}
      {{- $shared := "workload:pending_pods_by_workload:blocked_shared_queue" }}
      {{- $own := "workload:pending_pods_by_workload:blocked_own_queue" }}
      {{- $since := "queue:pending_pods_by_workload:blocked_since" }}
      {{- $queue := "cluster, cause, queue_kind, queue" }}
      {{- $ownQueue := printf "%s, namespace, responsible" $queue }}
      {{- $ownAlert := `ALERTS{alertname="PendingPodsQueueBlocked", namespace!=""}` }}

      # The pods behind a queue that can never admit them, with the queue's name and kind.
      - record: {{ $behind }}
        expr: |
          label_replace(
            max by ({{ $series }}) (
              pending_pods_by_workload{cause=~"{{ $blocked }}"} and {{ $ofChosen }}
              {{- with $mute }}
              unless pending_pods_by_workload{ {{- . -}} }
              {{- end }}
            )
            * on ({{ $series }}) group_left (more_nodes_help, responsible)
              topk by ({{ $series }}) (1, pending_pods_advice_info{cause=~"{{ $blocked }}"} and {{ $ofChosen }})
            * on (cluster, namespace, cause, detail) group_left (queue_kind)
              topk by (cluster, namespace, cause, detail) (1,
                pending_pods_blocked_queue_info and {{ $ofChosen }}
                or on (cluster, namespace, cause, detail) pending_pods_advice_info{cause=~"{{ $blocked }}"}
              ),
            "queue", "$1", "detail", "(.*)"
          )

      # Those of its series that are overdue by --overdue-after, on a replica that is counting.
      - record: {{ $late }}
        expr: |
          {{ $behind }}
          and on ({{ $series }}) ({{ $byDefault }} and {{ $ofChosen }} == 1)

      # Since when one of the platform's queues has blocked somebody, with no gap of five minutes. Jobs that
      # give up and are replaced are never overdue themselves.
      - record: {{ $since }}
        expr: |
          min by ({{ $queue }}) ({{ $behind }} ^ 0 * time() or last_over_time({{ $since }}[5m]))
          and on ({{ $queue }}) (
            {{ $behind }}{responsible="platform", queue_kind!="LocalQueue"}
            and on ({{ $series }}) (pending_pods_by_workload{cause=~"{{ $blocked }}"} and {{ $ofChosen }} == 1)
          )

      # A cluster's queue is the platform's alert if the platform is responsible, or if it blocks several
      # namespaces. Once it fires, any pod behind the queue keeps it firing, so jobs may come and go.
      - record: {{ $shared }}
        expr: |
          {{ $behind }}{queue_kind!="LocalQueue"}
          and on ({{ $queue }}) (
            {{ $late }}{responsible="platform"}
            or {{ $late }}{namespace="(other)"}
            or time() - {{ $since }} >= on (cluster) group_left ()
              max by (cluster) (pending_pods_exporter_overdue_after_seconds and {{ $ofChosen }})
            or count by ({{ $queue }}) (group by ({{ $queue }}, namespace) ({{ $late }})) > 1
            or ALERTS{alertname="PendingPodsQueueBlocked", alertstate="firing", responsible="platform"}
          )

      - alert: PendingPodsQueueBlocked
        expr: |
          sum by ({{ $queue }}) ({{ $shared }})
          * on ({{ $queue }}) group_left (namespaces)
            count_values by ({{ $queue }}) ("namespaces",
              count by ({{ $queue }}) (group by ({{ $queue }}, namespace) ({{ $shared }}))
            )
          * on ({{ $queue }}) group_left (namespace, workload_type, workload, more_nodes_help)
            topk by ({{ $queue }}) (1, {{ $shared }}{workload!="(other)"} or on ({{ $queue }}) {{ $shared }}) ^ 0
        {{- include "ppe.alertFields" (dict "root" $ "alert" $queueAlert "responsible" "platform" "hidden" (list "namespace" "namespaces" "workload_type" "workload" "more_nodes_help") "annotations" "ppe.queueAnnotations") | nindent 8 }}

      # Any other blocked queue is its namespace's alert. The team's own clock counts if the team is responsible.
      - record: {{ $own }}
        expr: |
          {{ $behind }}
          and on ({{ $ownQueue }}) (
            {{ $late }}{responsible="platform"}
            or {{ $behind }}{responsible="application", namespace!="(other)"}
              and on ({{ $series }}) (pending_pods_overdue and {{ $ofChosen }} == 1)
            or ALERTS{alertname="PendingPodsQueueBlocked", alertstate="firing"}
          )
          unless {{ $shared }}

      # It keeps the label_* labels that it began with, since a change would resolve it and fire a new one.
      - alert: PendingPodsQueueBlocked
        expr: |
          (
            topk by ({{ $ownQueue }}) (1, group without (alertname, alertstate, severity) ({{ $ownAlert }}))
            or on ({{ $ownQueue }}) group without (workload_type, workload) (
              {{ $labelled }}
              * on ({{ $workload }}) group_left (cause, queue_kind, queue, responsible)
                topk by ({{ $workload }}) (1,
                  topk by ({{ $ownQueue }}) (1, {{ $own }} unless on ({{ $ownQueue }}) {{ $ownAlert }})
                )
            )
            or on ({{ $ownQueue }})
              group by ({{ $ownQueue }}) ({{ $own }} unless on ({{ $workload }}) {{ $labelled }})
          )
          * on ({{ $ownQueue }}) group_left ()
            sum by ({{ $ownQueue }}) ({{ $own }})
          * on ({{ $ownQueue }}) group_left (workload_type, workload, more_nodes_help)
            topk by ({{ $ownQueue }}) (1, {{ $own }}{workload!="(other)"} or on ({{ $ownQueue }}) {{ $own }}) ^ 0
        {{- include "ppe.alertFields" (dict "root" $ "alert" $queueAlert "hidden" (list "workload_type" "workload" "more_nodes_help") "annotations" "ppe.queueAnnotations") | nindent 8 }}
      {{- end }}

      {{- with $alerts.PendingPodsSchedulerSilent }}
      {{- if .enabled }}
      {{- $silent := "workload:pending_pods_by_workload:unanswered" }}

      # Pods that the default scheduler has not tried. Age is not enough: a pod that has long waited for a claim
      # is briefly in this state when the claim arrives. So the series must also have existed at the offset.
      - record: {{ $silent }}
        expr: |
          sum by ({{ $workload }}) (
            pending_pods_by_workload{{ $waiting }}
            and time() - pending_pods_since_timestamp_seconds > {{ int .silentSeconds }}
            and on ({{ $workload }}) pending_pods_by_workload{{ $waiting }} offset {{ int .silentSeconds }}s
            and on ({{ $replica }}) {{ $chosen }} == 1
            {{- with $mute }}
            unless pending_pods_by_workload{ {{- . -}} }
            {{- end }}
          )

      - alert: PendingPodsSchedulerSilent
        expr: |
          sum by (cluster) ({{ $silent }})
          * on (cluster) group_left (namespace, workload_type, workload)
            topk by (cluster) (1, {{ $silent }}) ^ 0
        {{- include "ppe.alertFields" (dict "root" $ "alert" . "responsible" "platform" "hidden" (list "namespace" "workload_type" "workload") "annotations" "ppe.silentAnnotations") | nindent 8 }}
      {{- end }}
      {{- end }}

      {{- with $alerts.PendingPodsExporterBlind }}
      {{- if .enabled }}

      # Fires if a shard has no fresh replica, if there is no exporter at all, or if a shard that was seen in
      # the last hour has gone. If its job is still scraped, the shard was only given other namespaces.
      - alert: PendingPodsExporterBlind
        expr: |
          group by (cluster) (
            max by (cluster, shard) ({{ $fresh }}) == 0
            or last_over_time({{ $fresh }}[1h])
              unless on (cluster, shard) {{ $fresh }}
              unless on (cluster, job) {{ $fresh }}
          )
          or on () absent({{ $fresh }})
        {{- include "ppe.alertFields" (dict "root" $ "alert" . "responsible" "platform" "annotations" "ppe.blindAnnotations") | nindent 8 }}
      {{- end }}
      {{- end }}
{{- end }}
