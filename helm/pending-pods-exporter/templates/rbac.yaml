{{- if .Values.rbac.create }}
{{- $clusterWide := .Values.rbac.useClusterRole }}
{{- $kind := $clusterWide | ternary "ClusterRole" "Role" }}
{{- $name := include "ppe.uniqueName" . }}
{{- range $namespace := $clusterWide | ternary (list "") (splitList "," (include "ppe.namespaces" .)) }}
{{- $metadata := include "ppe.metadata" (dict "root" $ "name" $name "namespace" $namespace "clusterWide" $clusterWide) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules:
  {{- include "ppe.rbacRules" $ | trim | nindent 2 }}
  {{- with $.Values.rbac.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "ppe.serviceAccountName" $ | quote }}
    namespace: {{ include "ppe.namespace" $ | quote }}
{{- end }}
{{- end }}
