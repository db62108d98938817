# The chart's values in 0.1.0, which `helm upgrade --reuse-values` carries over.
image: {registry: '', repository: localhost/pending-pods-exporter, tag: '', sha: '', pullPolicy: IfNotPresent}
imagePullSecrets: []
global:
  imageRegistry: ''
  imagePullSecrets: []
nameOverride: ''
fullnameOverride: ''
namespaceOverride: ''
commonLabels: {}
namespaces: []
namespacesDenylist: []
overdueAfter: 15m
maxWorkloadSeries: 2000
nodePoolLabel: ''
lifecycleTaints: []
logLevel: info
listenAddress: 0.0.0.0
page: {enabled: true}
extraArgs: []
env: []
extraVolumes: []
extraVolumeMounts: []
extraManifests: []
rbac:
  create: true
  useClusterRole: true
  extraRules: []
serviceAccount:
  create: true
  name: ''
  annotations: {}
replicas: 1
resources:
  requests: {cpu: 10m, memory: 128Mi}
  limits: {memory: 384Mi}
podAnnotations: {}
podLabels: {}
securityContext:
  runAsNonRoot: true
  runAsUser: 65534
  runAsGroup: 65534
  seccompProfile: {type: RuntimeDefault}
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 90
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 3
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 6
priorityClass: {create: true, value: 1000000}
priorityClassName: ''
nodeSelector: {}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
      - matchExpressions:
        - key: kubernetes.io/os
          operator: NotIn
          values: [windows]
tolerations:
- {key: CriticalAddonsOnly, operator: Exists}
- {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
- {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
- {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
- {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
topologySpreadConstraints: []
podDisruptionBudget: {enabled: false, maxUnavailable: 1, minAvailable: ''}
service:
  type: ClusterIP
  port: 10742
  annotations: {}
prometheusScrape: true
networkPolicy:
  enabled: false
  from: []
  egress:
  - ports:
    - {port: 443, protocol: TCP}
    - {port: 6443, protocol: TCP}
    - {port: 8443, protocol: TCP}
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
serviceMonitor:
  enabled: false
  namespace: ''
  additionalLabels: {}
  interval: 30s
  scrapeTimeout: ''
  honorLabels: true
  relabelings: []
  metricRelabelings: []
  sampleLimit: 0
runbookUrl: ''
prometheusRule:
  enabled: false
  namespace: ''
  additionalLabels: {}
  additionalRuleLabels: {}
  jobSelector: ''
  muteSelector: ''
  criticalPriorityClasses: [system-cluster-critical, system-node-critical]
  alerts:
    PendingPodsStuck: {enabled: true, severity: warning, for: 2m, keepFiringFor: 5m}
    PendingPodsWidespread: {enabled: true, severity: critical, for: 2m, keepFiringFor: 5m, minNamespaces: 3}
    PendingPodsSchedulerSilent: {enabled: true, severity: critical, silentSeconds: 240, for: 1m, keepFiringFor: 5m}
    PendingPodsExporterBlind: {enabled: true, severity: warning, for: 5m, keepFiringFor: ''}
dashboards:
  namespace: ''
  configMap:
    enabled: false
    labels: {grafana_dashboard: '1'}
    annotations: {}
  operator:
    enabled: false
    matchLabels: {}
    folder: ''
    allowCrossNamespaceImport: true
    resyncPeriod: 10m
