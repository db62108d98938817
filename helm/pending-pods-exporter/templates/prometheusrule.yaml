{{- with .Values.prometheusRule }}
{{- if .enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "ppe.metadata" (dict "root" $ "namespace" .namespace "labels" .additionalLabels) }}
spec:
  {{- include "ppe.rules" $ | nindent 2 }}
{{- end }}
{{- end }}
