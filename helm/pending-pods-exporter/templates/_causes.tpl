{{/* Made by `make generate` from exporter/diagnose/causes.py. Edit that, not this. */}}
{{- define "ppe.heldCauses" -}}
queue|scheduling_gate|gang
{{- end }}
{{- define "ppe.platformCauses" -}}
insufficient|device_claim|awaiting_preemption|node_features|claim_unbound|provisioning|volume_missing|volume_limit|no_volume_available|usage_unknown|webhook_unreachable|cordoned|not_ready|pressure|starting|draining|no_nodes|node_gone|waiting|error|sandbox|device_setup|creating|unrecognized
{{- end }}
