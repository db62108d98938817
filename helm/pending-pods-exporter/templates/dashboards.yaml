{{- $dashboards := .Values.dashboards }}
{{- $name := printf "%s-dashboards" (include "ppe.fullname" .) }}
{{- $files := .Files.Glob "dashboards/*.json" }}
{{- if or $dashboards.configMap.enabled $dashboards.operator.enabled }}
{{- $sidecar := $dashboards.configMap.enabled | ternary $dashboards.configMap dict }}
{{- $runbook := include "ppe.runbookUrl" . | toJson }}
{{- $exporter := include "ppe.exporterUrl" . | toJson }}
{{- /* The team's label is `team` if that is allowed, or else the first that is. */}}
{{- $owners := include "ppe.ownerLabels" . | default "label_team" | splitList ", " }}
{{- $team := has "label_team" $owners | ternary "label_team" (first $owners) | toJson }}
apiVersion: v1
kind: ConfigMap
{{ include "ppe.metadata" (dict "root" . "name" $name "namespace" $dashboards.namespace "labels" $sidecar.labels "annotations" $sidecar.annotations) }}
data:
  {{- range $path, $_ := $files }}
  {{ base $path }}: |
    {{- $.Files.Get $path | replace `"http://127.0.0.1:10742/runbook"` $runbook | replace `"http://127.0.0.1:10742"` $exporter | replace `"label_team"` $team | nindent 4 }}
  {{- end }}
{{- end }}
{{- with $dashboards.operator }}
{{- if .enabled }}
{{- if not .matchLabels }}
{{- fail "dashboards.operator.matchLabels must hold the labels of your Grafana object" }}
{{- end }}
{{- $operator := . }}
{{- range $path, $_ := $files }}
{{- $suffix := base $path | trimPrefix "pending-pods" | trimSuffix ".json" }}
---
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDashboard
{{ include "ppe.metadata" (dict "root" $ "name" (print (include "ppe.fullname" $) $suffix) "namespace" $dashboards.namespace) }}
spec:
  instanceSelector:
    matchLabels:
      {{- include "ppe.textMap" $operator.matchLabels | nindent 6 }}
  allowCrossNamespaceImport: {{ $operator.allowCrossNamespaceImport }}
  resyncPeriod: {{ $operator.resyncPeriod }}
  {{- with $operator.folder }}
  folder: {{ quote . }}
  {{- end }}
  configMapRef:
    name: {{ $name }}
    key: {{ base $path }}
{{- end }}
{{- end }}
{{- end }}
