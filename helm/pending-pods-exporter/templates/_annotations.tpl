{{/* What the alerts say. Prometheus's own templates are written [[ like this ]], as in _rules.tpl. */}}

{{- define "ppe.stuckAnnotations" -}}
summary: A workload's pods have been pending for too long.
description: >-
  [[ $labels.workload_type ]] [[ $labels.namespace ]]/[[ $labels.workload ]] has [[ $value ]]
  [[ if eq $value 1.0 ]]pod[[ else ]]pods[[ end ]] pending for too long: {{ include "ppe.faultText" . }}.
  {{- include "ppe.adviceText" . | nindent 2 }}
  {{- include "ppe.portForwardText" (list . .Values.page.enabled) }}
{{ include "ppe.diagnosisAnnotations" . }}
{{ include "ppe.workloadLinks" . }}
dashboard_url: >-
  {{ include "ppe.grafanaUrl" . }}/d/pending-pods-workload?var-namespace=[[ urlquery $labels.namespace
  ]]&var-workload=[[ urlquery $labels.workload ]][[ with $labels.cluster ]]&var-cluster=[[ urlquery . ]][[ end ]]
{{- end }}

{{- define "ppe.widespreadAnnotations" -}}
summary: "One fault of the platform keeps pods pending in several namespaces: {{ include "ppe.faultText" . }}."
description: >-
  [[ $labels.pods ]] pods in [[ $value ]] namespaces are pending for too long on one fault:
  {{ include "ppe.faultText" . }}, as in [[ $labels.workload_type ]] [[ $labels.namespace ]]/[[ $labels.workload ]].
  {{- include "ppe.adviceText" . | nindent 2 }}
  {{- include "ppe.portForwardText" (list . .Values.page.enabled) }}
{{ include "ppe.diagnosisAnnotations" . }}
{{ include "ppe.workloadLinks" . }}
dashboard_url: {{ include "ppe.overviewUrl" . }}
{{- end }}

{{- define "ppe.queueAnnotations" -}}
summary: A queue will never admit the jobs that wait for it.
description: >-
  [[ if $labels.queue ]][[ or $labels.queue_kind "Queue" ]]
  [[ if eq $labels.queue_kind "LocalQueue" ]][[ $labels.namespace ]]/[[ end ]][[ $labels.queue ]]
  [[- else ]]A queue[[ end ]]
  [[ if eq $labels.cause "queue_missing" ]]does not exist, and so never admits
  [[- else if eq $labels.cause "queue_too_small" ]]could not, even when empty, admit
  [[- else ]]is inactive, and so does not admit[[ end ]]
  [[ $value ]] [[ if eq $value 1.0 ]]pod[[ else ]]pods[[ end ]]
  [[- if and $labels.namespaces (ne $labels.namespaces "1") ]] in [[ $labels.namespaces ]] namespaces[[ end ]], as in
  [[ with $labels.workload_type ]][[ . ]] [[ end ]][[ $labels.namespace ]]/[[ $labels.workload ]]:
  quota/[[ $labels.cause ]].
  {{- include "ppe.adviceText" . | nindent 2 }}
  {{- include "ppe.portForwardText" (list . .Values.page.enabled) }}
{{ include "ppe.workloadRunbook" (list . "[[ $labels.cause ]]") }}
{{ include "ppe.workloadLinks" . }}
dashboard_url: {{ include "ppe.overviewUrl" . }}
{{- end }}

{{- define "ppe.silentAnnotations" -}}
summary: The default scheduler is not answering.
description: >-
  The default scheduler has given no verdict for minutes on [[ $value ]]
  [[ if eq $value 1.0 ]]pod[[ else ]]pods[[ end ]], as in [[ $labels.workload_type ]]
  [[ $labels.namespace ]]/[[ $labels.workload ]]: scheduler/waiting. Adding nodes would not help.
  {{- include "ppe.portForwardText" (list . false) }}
{{ include "ppe.workloadRunbook" (list . "waiting") }}
dashboard_url: {{ include "ppe.overviewUrl" . }}
{{- end }}

{{- define "ppe.blindAnnotations" -}}
{{- $missing := `topk(20, group by (kind, in_namespace) (pending_pods_exporter_missing{cluster=%q} and on (cluster, job, instance) pending_pods_exporter_counting == 1))` }}
{{- $ifPartly := printf "[[ with printf %q (or $labels.cluster \"\") | query | sortByLabel \"in_namespace\" | sortByLabel \"kind\" ]]" $missing }}
summary: >-
  {{ $ifPartly }}Part of the cluster is not watched for pending pods.
  [[- else ]]Nothing is watching for pending pods.[[ end ]]
description: >-
  pending-pods-exporter[[ with $labels.cluster ]] in [[ . ]][[ end ]]
  {{ $ifPartly }}cannot read
  [[- range $n, $each := . ]][[ if $n ]],[[ end ]] [[ $each.Labels.kind ]]
  [[- with $each.Labels.in_namespace ]] in [[ . ]][[ end ]][[ end ]]. The rest is still counted, and alerts.
  [[- else ]]is gone or cannot read the
  Kubernetes API, for all or some namespaces. Stuck pods will alert nobody until it is back.[[ end ]]
  {{- include "ppe.portForwardText" (list . false) }}
runbook_url: {{ printf "%s#blind" (include "ppe.runbookUrl" .) | quote }}
{{- end }}

{{- define "ppe.faultText" -}}
[[ $labels.reason ]]/[[ $labels.cause ]][[ with $labels.detail ]] ([[ . ]])[[ end ]]
{{- end }}

{{- define "ppe.adviceText" -}}
[[ $ofPool := match "^pool_" $labels.cause ]]
[[- if eq $labels.cause "pool_limit" ]]The autoscaler adds no node while the pool is at its limit.
[[- else if eq $labels.cause "pool_mismatch" ]]The autoscaler has no kind of node that suits it.
[[- else if $ofPool ]]The autoscaler's pool gives no working node: find out why before you add any.
[[- else if eq $labels.autoscaler "scaling_up" ]]The autoscaler is already adding nodes for it.
[[- else if eq $labels.more_nodes_help "yes" ]]Adding nodes would help.
[[- else if eq $labels.more_nodes_help "no" ]]Adding nodes would not help.
[[- else ]]Adding nodes may help.[[ end ]]
[[- with $labels.nodes_needed ]] About [[ . ]] more [[ if eq . "1" ]]node[[ else ]]nodes[[ end ]]
[[- with $labels.node_pool ]] in pool [[ . ]] would hold all the pods that wait for that pool.
[[- else ]] would hold all the pods that are tied to no pool.[[ end ]][[ end ]]
[[- if and (eq $labels.autoscaler "cannot_help") (not $ofPool) ]] The autoscaler says that it cannot help.[[ end ]]
{{- end }}

{{- define "ppe.diagnosisAnnotations" -}}
{{- range list "reason" "cause" "detail" "more_nodes_help" "autoscaler" "node_pool" "nodes_needed" }}
{{ . }}: "[[ $labels.{{ . }} ]]"
{{- end }}
{{ include "ppe.workloadRunbook" (list . "[[ $labels.cause ]]") }}
{{- end }}

{{/* Says how to start the port-forward, if one of the alert's links needs it.
Takes the root context, and whether the alert links to a workload's page as well as to a runbook. */}}
{{- define "ppe.portForwardText" -}}
{{- $root := first . }}
{{- if and (not (include "ppe.externalUrl" $root)) (or (last .) (not $root.Values.runbookUrl)) }}
  To open the links, run: {{ include "ppe.portForward" $root }}
{{- end }}
{{- end }}

{{/* Whether the workload's name is safe in a shell command and a URL path. If it is not, as with (other) or an
owner's odd name, commands and links name only the namespace. */}}
{{- define "ppe.hasPlainName" -}}
match "^[a-z0-9]+/[A-Za-z0-9][A-Za-z0-9_.-]*$" (print $labels.workload_type "/" $labels.workload)
{{- end }}

{{/* Takes the root context and an anchor. The exporter's /runbook puts the query's names into its commands. */}}
{{- define "ppe.workloadRunbook" -}}
{{- $root := first . -}}
runbook_url: >-
  {{ include "ppe.runbookUrl" $root }}
  {{- if not $root.Values.runbookUrl }}
  [[- if ne $labels.namespace "(other)" ]]?namespace=[[ $labels.namespace ]]
  [[- if {{ include "ppe.hasPlainName" $root }}
  ]]&workload_type=[[ $labels.workload_type ]]&workload=[[ $labels.workload ]][[ end ]][[ end ]]
  {{- end }}#{{ last . }}
{{- end }}

{{- define "ppe.workloadLinks" -}}
{{- $plain := include "ppe.hasPlainName" . -}}
explain_command: >-
  pending-pods-exporter explain [[ if eq $labels.namespace "(other)" ]]-A[[ else ]]-n [[ $labels.namespace ]][[ end ]]
  [[- if {{ $plain }} ]] [[ $labels.workload_type ]]/[[ $labels.workload ]][[ end ]]
{{- if .Values.page.enabled }}
workload_url: >-
  {{ include "ppe.exporterUrl" . }}/
  [[- if {{ $plain }} ]]workload/[[ $labels.namespace ]]/[[ $labels.workload_type ]]/[[ $labels.workload ]]
  [[- else if ne $labels.namespace "(other)" ]]?namespace=[[ $labels.namespace ]][[ end ]]
{{- end }}
{{- end }}

{{- define "ppe.overviewUrl" -}}
{{ printf "%s/d/pending-pods-overview[[ with $labels.cluster ]]?var-cluster=[[ urlquery . ]][[ end ]]" (include "ppe.grafanaUrl" .) | quote }}
{{- end }}
