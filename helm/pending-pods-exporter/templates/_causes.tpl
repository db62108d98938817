{{/* Made by `make generate` from the exporter's catalogue of causes. Edit that, not this. */}}
{{- define "ppe.heldCauses" -}}
queue|scheduling_gate|gang
{{- end }}
