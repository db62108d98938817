{{- $annotations := dict }}
{{- if and .Values.prometheusScrape (not .Values.serviceMonitor.enabled) }}
{{- $annotations = dict "prometheus.io/scrape" "true" "prometheus.io/port" "10742" }}
{{- end -}}
apiVersion: v1
kind: Service
{{ include "ppe.metadata" (dict "root" . "annotations" (mergeOverwrite $annotations .Values.service.annotations)) }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "ppe.selectorLabels" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
