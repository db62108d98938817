{{- define "ppe.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "ppe.fullname" -}}
{{- $name := include "ppe.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "ppe.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{/* Names objects outside the release's namespace. Releases of one name in two namespaces must not collide. */}}
{{- define "ppe.uniqueName" -}}
{{ include "ppe.fullname" . }}-{{ include "ppe.namespace" . }}
{{- end }}

{{- define "ppe.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "ppe.fullname" .) "default") }}
{{- end }}

{{- define "ppe.selectorLabels" -}}
app.kubernetes.io/name: {{ include "ppe.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context and a map of more labels. The selector's labels cannot be overridden. */}}
{{- define "ppe.labels" -}}
{{- $root := first . }}
{{- $labels := dict
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") }}
{{- $selector := include "ppe.selectorLabels" $root | fromYaml }}
{{- include "ppe.textMap" (mergeOverwrite $labels $root.Values.commonLabels (last . | default dict) $selector) }}
{{- end }}

{{/* Makes every value a string, as labels and annotations must be: --set parses 1 as a number and true as a bool. */}}
{{- define "ppe.textMap" -}}
{{- $text := dict }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $text $key (toString $value) }}{{ end }}
{{- end }}
{{- toYaml $text }}
{{- end }}

{{/* Takes a dict of root (the root context), and optionally name, namespace, clusterWide, labels and annotations. */}}
{{- define "ppe.metadata" -}}
metadata:
  name: {{ .name | default (include "ppe.fullname" .root) | quote }}
  {{- if not .clusterWide }}
  namespace: {{ .namespace | default (include "ppe.namespace" .root) | quote }}
  {{- end }}
  labels:
    {{- include "ppe.labels" (list .root .labels) | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- include "ppe.textMap" . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "ppe.image" -}}
{{- $image := .Values.image }}
{{- $registry := .Values.global.imageRegistry | default $image.registry }}
{{- $repository := $registry | empty | ternary $image.repository (printf "%s/%s" $registry (trimPrefix "localhost/" $image.repository)) }}
{{- $repository }}:{{ $image.tag | default .Chart.AppVersion }}
{{- with $image.sha }}@sha256:{{ trimPrefix "sha256:" . }}{{ end }}
{{- end }}

{{/* Turns a list, or a string of names, into one comma-separated string. */}}
{{- define "ppe.commas" -}}
{{ regexSplit "[,\\s]+" (join "," .) -1 | compact | uniq | join "," }}
{{- end }}

{{- define "ppe.namespaces" -}}
{{ include "ppe.commas" .Values.namespaces | default (.Values.rbac.useClusterRole | ternary "" (include "ppe.namespace" .)) }}
{{- end }}

{{/* NAMESPACE/NAME of cluster-autoscaler's status ConfigMap, or empty if it is not to be read. */}}
{{- define "ppe.autoscalerStatus" -}}
{{- with .Values.clusterAutoscaler }}
{{- if .readStatus }}
{{- required "clusterAutoscaler.readStatus needs statusNamespace" .statusNamespace }}/
{{- required "clusterAutoscaler.readStatus needs statusConfigMap" .statusConfigMap }}
{{- end }}
{{- end }}
{{- end }}

{{/* The name of the chart's PriorityClass, or empty if it makes none. Chart 0.2.0 installs a preempting class
without the suffix. preemptionPolicy is immutable, so an upgrade can only replace that class under a new name. */}}
{{- define "ppe.ownPriorityClass" -}}
{{- if and .Values.priorityClass.create .Values.rbac.useClusterRole (not .Values.priorityClassName) }}
{{- include "ppe.uniqueName" . }}-nonpreempting
{{- end }}
{{- end }}

{{/* The address at which people reach the exporter: externalUrl, else the Ingress's first host, else empty. */}}
{{- define "ppe.externalUrl" -}}
{{- $ingress := .Values.ingress }}
{{- if .Values.externalUrl }}
{{- trimSuffix "/" .Values.externalUrl }}
{{- else if and $ingress.enabled $ingress.hosts }}
{{- printf "%s://%s%s" (empty $ingress.tls | ternary "http" "https") (first $ingress.hosts) (trimSuffix "/" $ingress.path) }}
{{- end }}
{{- end }}

{{/* Where links lead: without an external address, to the port that ppe.portForward opens. */}}
{{- define "ppe.exporterUrl" -}}
{{ include "ppe.externalUrl" . | default "http://127.0.0.1:10742" }}
{{- end }}

{{- define "ppe.portForward" -}}
kubectl -n {{ include "ppe.namespace" . }} port-forward service/{{ include "ppe.fullname" . }} 10742:{{ int .Values.service.port }}
{{- end }}

{{/* Not empty if the pages answer beyond loopback. */}}
{{- define "ppe.pagesAreOpen" -}}
{{- $published := or .Values.externalUrl .Values.ingress.enabled }}
{{- if and .Values.page.enabled (kindIs "bool" .Values.page.open | ternary .Values.page.open $published) }}yes{{ end }}
{{- end }}

{{- define "ppe.runbookUrl" -}}
{{ .Values.runbookUrl | default (printf "%s/runbook" (include "ppe.exporterUrl" .)) }}
{{- end }}

{{- define "ppe.grafanaUrl" -}}
{{ trimSuffix "/" .Values.grafanaUrl }}
{{- end }}

{{/* The Prometheus label for each key of labelsAllowlist, as the exporter spells it: costCentre is label_cost_centre. */}}
{{- define "ppe.ownerLabels" -}}
{{- $names := list }}
{{- range include "ppe.commas" .Values.labelsAllowlist | splitList "," | compact }}
{{- $words := regexReplaceAll "([a-z0-9])([A-Z])" . "${1}_${2}" }}
{{- $names = append $names (print "label_" (regexReplaceAll "\\W" $words "_" | lower)) }}
{{- end }}
{{- join ", " $names }}
{{- end }}
