apiVersion: apps/v1
kind: Deployment
{{ include "ppe.metadata" (dict "root" . "annotations" .Values.annotations) }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "ppe.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ppe.labels" (list . .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- include "ppe.textMap" . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "ppe.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- with .Values.priorityClassName | default (include "ppe.ownPriorityClass" .) }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with concat .Values.global.imagePullSecrets .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ if kindIs "string" . }}{{ quote . }}{{ else }}{{ quote .name }}{{ end }}
        {{- end }}
      {{- end }}
      {{- range $field := list "securityContext" "nodeSelector" "affinity" "tolerations" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with .Values.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: exporter
          image: {{ include "ppe.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - {{ print "--host=" .Values.listenAddress | quote }}
            - --overdue-after={{ .Values.overdueAfter }}
            - --max-workload-series={{ int .Values.maxWorkloadSeries }}
            - --log-level={{ .Values.logLevel }}
            - --cluster-autoscaler-status={{ include "ppe.autoscalerStatus" . | default "none" }}
            {{- range $flag, $value := dict
              "namespaces" (include "ppe.namespaces" .)
              "namespaces-denylist" (include "ppe.commas" .Values.namespacesDenylist)
              "lifecycle-taints" (include "ppe.commas" .Values.lifecycleTaints)
              "labels-allowlist" (include "ppe.commas" .Values.labelsAllowlist)
              "workload-labels" (include "ppe.commas" .Values.workloadLabels)
              "node-pool-label" .Values.nodePoolLabel }}
            {{- if $value }}
            - {{ printf "--%s=%s" $flag $value | quote }}
            {{- end }}
            {{- end }}
            {{- if not .Values.rbac.useClusterRole }}
            {{- if gt (include "ppe.namespaces" . | splitList "," | len) 100 }}
            {{- fail "rbac.useClusterRole=false takes 100 namespaces at most: split them among releases" }}
            {{- end }}
            - --namespaced
            {{- end }}
            {{- if not .Values.page.enabled }}
            - --no-page
            {{- end }}
            {{- if include "ppe.pagesAreOpen" . }}
            - --open-pages
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: http
              containerPort: 10742
          terminationMessagePolicy: FallbackToLogsOnError
          {{- range $field, $value := dict
            "env" .Values.env
            "resources" .Values.resources
            "securityContext" .Values.containerSecurityContext
            "volumeMounts" .Values.extraVolumeMounts
            "startupProbe" .Values.startupProbe
            "livenessProbe" .Values.livenessProbe
            "readinessProbe" .Values.readinessProbe }}
          {{- with $value }}
          {{ $field }}:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
