{{- with include "ppe.ownPriorityClass" . -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "ppe.metadata" (dict "root" $ "name" . "clusterWide" true) }}
value: {{ int $.Values.priorityClass.value }}
description: Lets pending-pods-exporter run on a cluster that is full.
{{- end }}
