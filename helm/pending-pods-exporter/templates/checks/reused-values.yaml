{{- /*
`helm upgrade --reuse-values` replaces this chart's values.yaml with the installed chart's, so every value
that has been added since is missing. Say so, before another template fails on a nil pointer.

Helm also removes a key that the user sets to null, as in `resources: null`, which is allowed. So keys are
checked only if defaultsChecksum shows that the defaults are another chart's.

This file is in a folder of its own because Helm renders the most deeply nested templates first.
*/}}
{{- if ne (toString .Values.defaultsChecksum) (include "ppe.defaultsChecksum" .) }}
  {{- $missing := list }}
  {{- range $path := include "ppe.valuePaths" . | splitList "\n" }}
    {{- $keys := splitList "." $path }}
    {{- $parent := $.Values.AsMap }}
    {{- range initial $keys }}
      {{- $parent = get ($parent | default dict) . }}
    {{- end }}
    {{- /* A section that is missing is named once, without the keys inside it. */}}
    {{- if and (kindIs "map" $parent) (not (hasKey ($parent | default dict) (last $keys))) }}
      {{- $missing = append $missing $path }}
    {{- end }}
  {{- end }}
  {{- with $missing }}
    {{- fail (print
      "These values come from an older chart, and lack: " (join ", " .) ". "
      "Upgrade with --reset-then-reuse-values (Helm 3.14 or newer) instead of --reuse-values: "
      "it keeps the values that you set, and takes the rest from this chart. "
      "If your own values set defaultsChecksum, remove it.") }}
  {{- end }}
{{- end }}
