{{- with .Values.podDisruptionBudget }}
{{- if .enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "ppe.metadata" (dict "root" $) }}
spec:
  {{- if toString .minAvailable }}
  minAvailable: {{ .minAvailable }}
  {{- else }}
  maxUnavailable: {{ .maxUnavailable }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "ppe.selectorLabels" $ | nindent 6 }}
{{- end }}
{{- end }}
