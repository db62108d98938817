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
  - apiGroups: [""]
    resources: [pods, events, persistentvolumeclaims]
    verbs: [list, watch]
  {{- if $clusterWide }}
  - apiGroups: [""]
    resources: [nodes, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  {{- if include "ppe.commas" $.Values.labelsAllowlist }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  {{- end }}
  {{- end }}
  # Read one at a time, and only for a pod that is stuck or refused.
  - apiGroups: [apps]
    resources: [replicasets, statefulsets, daemonsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get]
  {{- if $.Values.page.enabled }}
  # Read when someone opens a workload's page.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get]
  - apiGroups: [""]
    resources: [resourcequotas, limitranges, serviceaccounts]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  {{- if $clusterWide }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, csidrivers, csistoragecapacities]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingwebhookconfigurations
      - validatingwebhookconfigurations
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes]
    verbs: [list]
  {{- end }}
  {{- end }}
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
