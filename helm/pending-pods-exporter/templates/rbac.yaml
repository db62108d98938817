{{/* A role and its binding. Takes a dict of root, name, rules, and a namespace unless it is cluster-wide. */}}
{{- define "ppe.role" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := include "ppe.metadata" (dict "root" .root "name" .name "namespace" .namespace "clusterWide" (empty .namespace)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules:
  {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "ppe.serviceAccountName" .root | quote }}
    namespace: {{ include "ppe.namespace" .root | quote }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $name := include "ppe.uniqueName" . }}
{{- $rules := include "ppe.rbacRules" . | trim }}
{{- with .Values.rbac.extraRules }}
{{- $rules = print $rules "\n" (toYaml .) }}
{{- end }}
{{- range .Values.rbac.useClusterRole | ternary (list "") (splitList "," (include "ppe.namespaces" .)) }}
{{- include "ppe.role" (dict "root" $ "name" $name "namespace" . "rules" $rules) }}
{{- end }}
{{- with include "ppe.autoscalerStatus" . }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list (base .)) "verbs" (list "get") }}
{{- include "ppe.role" (dict "root" $ "name" (print $name "-autoscaler-status") "namespace" (dir .) "rules" (toYaml (list $rule))) }}
{{- end }}
{{- end }}
