{{/* Made by `make generate` from exporter/diagnose/causes.py. Edit that, not this. */}}
{{- define "ppe.heldCauses" -}}
queue|scheduling_gate|gang
{{- end }}
