{{/*
The one source of the rules: `make generate` writes deploy/prometheus-rules.yaml from it.
Prometheus's own templates are written [[ like this ]], and get their braces at the end.
*/}}
{{- define "ppe.rules" -}}
{{ include "ppe.ruleGroups" . | replace "[[" "{{" | replace "]]" "}}" }}
{{- end }}

{{/*
An alert's times and labels. Its expression carries the diagnosis in labels, for the annotations to read.
Setting those to "" here removes them from the alert, so that a new cause is still the same alert.
*/}}
{{- define "ppe.alertFields" -}}
for: {{ .alert.for | default "0s" }}
{{- with .alert.keepFiringFor }}
keep_firing_for: {{ . }}
{{- end }}
labels:
  {{- $labels := dict "severity" (.severity | default .alert.severity) }}
  {{- range .hidden }}{{ $_ := set $labels . "" }}{{ end }}
  {{- include "ppe.textMap" (merge dict .root.Values.prometheusRule.additionalRuleLabels | mergeOverwrite $labels) | nindent 2 }}
{{- end }}

{{- define "ppe.diagnosisText" -}}
[[ $labels.reason ]]/[[ $labels.cause ]][[ with $labels.detail ]] ([[ . ]])[[ end ]].
[[ if eq $labels.autoscaler "scaling_up" ]]The autoscaler is already adding nodes for it.
[[- else if eq $labels.more_nodes_help "yes" ]]Adding nodes would help.
[[- else if eq $labels.more_nodes_help "no" ]]Adding nodes would not help.
[[- else ]]Adding nodes may help.[[ end ]]
[[- if eq $labels.autoscaler "cannot_help" ]] The autoscaler says that it cannot help.[[ end ]]
{{- end }}

{{- define "ppe.diagnosisAnnotations" -}}
reason: "[[ $labels.reason ]]"
cause: "[[ $labels.cause ]]"
detail: "[[ $labels.detail ]]"
more_nodes_help: "[[ $labels.more_nodes_help ]]"
autoscaler: "[[ $labels.autoscaler ]]"
runbook_url: {{ printf "%s#[[ $labels.cause ]]" (include "ppe.runbookUrl" .) | quote }}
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
{{- $diagnosis := list "reason" "cause" "detail" "autoscaler" "more_nodes_help" }}
{{- $fresh := "replica:pending_pods_exporter_fresh:sharded" }}
{{- $chosen := "replica:pending_pods_exporter_fresh:chosen" }}
{{- $overdue := "workload:pending_pods_overdue:alerting" -}}
groups:
  - name: pending-pods
    rules:
      - record: {{ $fresh }}
        expr: |
          max by ({{ $replica }}, shard) (
            pending_pods_exporter_fresh{{ $ofJob }}
              * on ({{ $replica }}) group_left (shard) pending_pods_exporter_shard_info
            or on ({{ $replica }}) pending_pods_exporter_fresh{{ $ofJob }}
          )

      # One replica speaks for each shard. Merging would count a pod twice while replicas differ.
      - record: {{ $chosen }}
        expr: |
          topk by (cluster, shard) (1, {{ $fresh }} == 1)
          or on (cluster, shard)
          topk by (cluster, shard) (1, {{ $fresh }} and on ({{ $replica }}) pending_pods_by_workload)

      # A stale replica keeps an alert firing, and starts none. An exporter older than these rules has no
      # advice for each series, and gets the cause's usual one.
      - record: {{ $overdue }}
        expr: |
          max by ({{ $series }}) (
            (
              pending_pods_overdue{reason!="startup", cause!~"{{ include "ppe.heldCauses" . }}"}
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
          * on ({{ $series }}) group_left (more_nodes_help)
            topk by ({{ $series }}) (1,
              pending_pods_advice_info and on ({{ $replica }}) {{ $chosen }}
              or on ({{ $series }})
                (pending_pods_overdue and on ({{ $replica }}) {{ $chosen }}) ^ 0
                * on (reason, cause) group_left (more_nodes_help)
                  topk by (reason, cause) (1, group by (reason, cause, more_nodes_help) (pending_pods_cause_info))
            )

      {{- if $alerts.PendingPodsStuck.enabled }}
      {{- $classes := join "|" $rule.criticalPriorityClasses | replace "." "\\\\." }}
      {{- $tiers := list (dict "pods" $overdue) }}
      {{- if $classes }}
      {{- $tiers = list
        (dict "pods" (printf "%s{priority_class!~\"%s\"}" $overdue $classes))
        (dict "pods" (printf "%s{priority_class=~\"%s\"}" $overdue $classes) "severity" "critical") }}
      {{- end }}
      {{- range $tiers }}

      - alert: PendingPodsStuck
        expr: |
          sum by ({{ $workload }}) ({{ .pods }})
          * on ({{ $workload }}) group_left ({{ join ", " $diagnosis }})
            topk by ({{ $workload }}) (1, {{ .pods }}) ^ 0
        {{- include "ppe.alertFields" (dict "root" $ "alert" $alerts.PendingPodsStuck "severity" .severity "hidden" $diagnosis) | nindent 8 }}
        annotations:
          summary: A workload's pods have been pending for too long.
          description: >-
            [[ $labels.workload_type ]] [[ $labels.namespace ]]/[[ $labels.workload ]] has [[ $value ]]
            [[ if eq $value 1.0 ]]pod[[ else ]]pods[[ end ]] pending for too long:
            {{- include "ppe.diagnosisText" . | nindent 12 }}
          {{- include "ppe.diagnosisAnnotations" $ | nindent 10 }}
      {{- end }}
      {{- end }}

      {{- with $alerts.PendingPodsWidespread }}
      {{- if .enabled }}
      {{- $shown := concat (list "namespace" "workload_type" "workload") $diagnosis }}

      - alert: PendingPodsWidespread
        expr: |
          (count by (cluster) (group by (cluster, namespace) ({{ $overdue }})) >= {{ int .minNamespaces }})
          * on (cluster) group_left (pods)
            count_values by (cluster) ("pods", sum by (cluster) ({{ $overdue }}))
          * on (cluster) group_left ({{ join ", " $shown }})
            topk by (cluster) (1,
              {{ $overdue }} and on (cluster, reason, cause)
              topk by (cluster) (1, sum by (cluster, reason, cause) ({{ $overdue }}))
            ) ^ 0
        {{- include "ppe.alertFields" (dict "root" $ "alert" . "hidden" (append $shown "pods")) | nindent 8 }}
        annotations:
          summary: Pods are stuck in several namespaces, which points to the platform.
          description: >-
            [[ $labels.pods ]] pods in [[ $value ]] namespaces are pending for too long. The commonest cause,
            as in [[ $labels.workload_type ]] [[ $labels.namespace ]]/[[ $labels.workload ]], is
            {{- include "ppe.diagnosisText" . | nindent 12 }}
          {{- include "ppe.diagnosisAnnotations" $ | nindent 10 }}
      {{- end }}
      {{- end }}

      {{- with $alerts.PendingPodsSchedulerSilent }}
      {{- if .enabled }}
      {{- $waiting := `{reason="scheduler", cause="waiting", detail="default-scheduler"}` }}
      {{- $silent := "workload:pending_pods_by_workload:unanswered" }}

      # An old pod is without a verdict for a moment when its claim arrives, so it must have waited then too.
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
        {{- include "ppe.alertFields" (dict "root" $ "alert" . "hidden" (list "namespace" "workload_type" "workload")) | nindent 8 }}
        annotations:
          summary: The default scheduler is not answering.
          description: >-
            The default scheduler has given no verdict for minutes on [[ $value ]]
            [[ if eq $value 1.0 ]]pod[[ else ]]pods[[ end ]], as in [[ $labels.workload_type ]]
            [[ $labels.namespace ]]/[[ $labels.workload ]]: scheduler/waiting. Adding nodes would not help.
          runbook_url: {{ printf "%s#waiting" (include "ppe.runbookUrl" $) | quote }}
      {{- end }}
      {{- end }}

      {{- with $alerts.PendingPodsExporterBlind }}
      {{- if .enabled }}

      # A shard or cluster that has vanished is missed for an hour, unless its job now covers another shard.
      - alert: PendingPodsExporterBlind
        expr: |
          group by (cluster) (
            max by (cluster, shard) ({{ $fresh }}) == 0
            or last_over_time({{ $fresh }}[1h])
              unless on (cluster, shard) {{ $fresh }}
              unless on (cluster, job) {{ $fresh }}
          )
          or on () absent({{ $fresh }})
        {{- include "ppe.alertFields" (dict "root" $ "alert" .) | nindent 8 }}
        annotations:
          summary: Nothing is watching for pending pods.
          description: >-
            pending-pods-exporter[[ with $labels.cluster ]] in [[ . ]][[ end ]] is gone or cannot read the
            Kubernetes API, for all or some namespaces. Stuck pods will alert nobody until it is back.
          runbook_url: {{ printf "%s#blind" (include "ppe.runbookUrl" $) | quote }}
      {{- end }}
      {{- end }}
{{- end }}
