{{- with include "ppe.ownPriorityClass" . -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "ppe.metadata" (dict "root" $ "name" . "clusterWide" true) }}
value: {{ int $.Values.priorityClass.value }}
preemptionPolicy: Never
description: Puts pending-pods-exporter ahead of ordinary pods in the scheduler's queue. It evicts nobody.
{{- end }}
