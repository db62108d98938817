{{- with .Values.ingress }}
{{- if .enabled }}
{{- $ofAddress := urlParse $.Values.externalUrl }}
{{- $hosts := .hosts | default (list $ofAddress.hostname | compact) }}
{{- if not $hosts }}
{{- fail "an ingress needs ingress.hosts or externalUrl" }}
{{- end }}
{{- $ingress := . -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "ppe.metadata" (dict "root" $ "labels" .labels "annotations" .annotations) }}
spec:
  {{- with .ingressClassName }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tls }}
  tls:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: {{ $ingress.path | default "/" | quote }}
            pathType: {{ $ingress.pathType }}
            backend:
              service:
                name: {{ include "ppe.fullname" $ | quote }}
                port: {name: http}
    {{- end }}
{{- end }}
{{- end }}
