{{- with .Values.serviceMonitor }}
{{- if .enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "ppe.metadata" (dict "root" $ "namespace" .namespace "labels" .additionalLabels) }}
spec:
  namespaceSelector:
    matchNames: [{{ include "ppe.namespace" $ | quote }}]
  selector:
    matchLabels:
      {{- include "ppe.selectorLabels" $ | nindent 6 }}
  {{- with .sampleLimit }}
  sampleLimit: {{ int . }}
  {{- end }}
  endpoints:
    - port: http
      honorLabels: {{ .honorLabels }}
      {{- range $field, $value := pick . "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}
