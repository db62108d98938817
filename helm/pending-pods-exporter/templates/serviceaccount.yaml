{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
{{ include "ppe.metadata" (dict "root" . "name" (include "ppe.serviceAccountName" .) "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
