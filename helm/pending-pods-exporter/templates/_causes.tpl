{{/* Made by `make generate` from the exporter's catalogue of causes. Edit that, not this. */}}
{{- define "ppe.heldCauses" -}}
queue|scheduling_gate|queued|gang
{{- end }}
{{- define "ppe.blockedQueueCauses" -}}
queue_missing|queue_inactive|queue_too_small
{{- end }}
