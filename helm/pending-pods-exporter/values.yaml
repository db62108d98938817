image:
  # No image is published. Build and push your own, and name it here.
  registry: ""
  repository: localhost/pending-pods-exporter
  # Empty for the chart's appVersion.
  tag: ""
  # A digest, with or without "sha256:".
  sha: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
global:
  imageRegistry: ""
  imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""
commonLabels: {}

# Watch only these namespaces, or all but those. Lists, or comma-separated text.
namespaces: []
namespacesDenylist: []
# How long a pod waits before it is overdue, and so before anyone is alerted. The annotation
# pending-pods-exporter/overdue-after on a pod or its namespace replaces it, but not for the platform's alerts.
overdueAfter: 15m
# Series beyond this number are summed under workload="(other)".
maxWorkloadSeries: 2000
# The node label that names a pool, if not Karpenter's, EKS's, GKE's or AKS's.
nodePoolLabel: ""
# Taint keys that mean a node is out of service, in addition to the well-known ones.
lifecycleTaints: []
# Labels to copy onto alerts, from the pod or else its namespace: [team] gives label_team. Put the team's first.
labelsAllowlist: []
# Pod labels that group the runs of a pipeline into one workload. Empty for those of Argo Workflows, Tekton,
# Spark, Airflow and Actions Runner Controller; [none] for none.
workloadLabels: []
logLevel: info
# "::" on an IPv6 cluster.
listenAddress: 0.0.0.0
page:
  # Serves the pages and their JSON, which show pod names and scheduler messages to whoever can reach them.
  enabled: true
  # true answers any client. false answers only on loopback, where `kubectl port-forward` and a proxy in
  # extraContainers arrive. Unset, it is true if ingress.enabled or externalUrl is set.
  open: null
extraArgs: []
env: []
extraVolumes: []
extraVolumeMounts: []
# Sidecars, such as an authenticating proxy. With a proxy, set page.open=false so that nobody can bypass it.
extraContainers: []
# More objects to install. Each is rendered as a template.
extraManifests: []

rbac:
  create: true
  # false is the namespaced mode: a Role in each of `namespaces` (100 at most; default: the release's own),
  # and reasons from the scheduler's messages alone.
  useClusterRole: true
  extraRules: []
serviceAccount:
  create: true
  name: ""
  annotations: {}
clusterAutoscaler:
  # Lets the exporter get cluster-autoscaler's status ConfigMap, and no other, to name the node group that is
  # at its maximum or in backoff.
  readStatus: false
  statusNamespace: kube-system
  statusConfigMap: cluster-autoscaler-status

# Replicas need no leader: the rules and dashboards choose a fresh one.
replicas: 1
# See docs/performance.md for sizing. A CPU limit would only slow the first sync.
resources:
  requests:
    cpu: 10m
    memory: 128Mi
  limits:
    memory: 384Mi
# The Deployment's annotations.
annotations: {}
podAnnotations: {}
podLabels: {}
securityContext:
  runAsNonRoot: true
  runAsUser: 65534
  runAsGroup: 65534
  seccompProfile:
    type: RuntimeDefault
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

# The exporter is needed most when pods do not fit, so it goes ahead of ordinary pods in the scheduler's
# queue, and they cannot preempt it. It preempts nobody: for that, name your own class in priorityClassName.
priorityClass:
  # Has no effect in the namespaced mode, or when priorityClassName is set.
  create: true
  value: 1000000
priorityClassName: ""
nodeSelector: {}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: kubernetes.io/os, operator: NotIn, values: [windows]}
tolerations:
  # Lets the exporter run on system nodes when the workers are gone.
  - {key: CriticalAddonsOnly, operator: Exists}
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
  # Evicts it from a dead node after one minute instead of the default five.
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
topologySpreadConstraints: []
podDisruptionBudget:
  enabled: false
  maxUnavailable: 1
  # Replaces maxUnavailable when set.
  minAvailable: ""

service:
  type: ClusterIP
  port: 10742
  annotations: {}
# The pages have no authentication: put some in front.
ingress:
  enabled: false
  ingressClassName: ""
  labels: {}
  annotations: {}
  # Empty for the host of externalUrl.
  hosts: []
  path: /
  pathType: Prefix
  tls: []
# prometheus.io/* annotations on the Service. Left out when there is a ServiceMonitor.
prometheusScrape: true
networkPolicy:
  enabled: false
  # Who may connect. Empty for anyone, on the exporter's port only.
  from: []
  # The API server's address differs between clusters, so by default its usual ports are open.
  egress:
    - ports:
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}
        - {port: 8443, protocol: TCP}
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}

serviceMonitor:
  enabled: false
  namespace: ""
  additionalLabels: {}
  interval: 30s
  scrapeTimeout: ""
  # Without this, a pod's namespace is renamed exported_namespace, and the rules and routes break.
  honorLabels: true
  relabelings: []
  metricRelabelings: []
  sampleLimit: 0

# Where people reach the exporter, for the links in alerts and dashboards. Empty for the Ingress's first
# host, or else the address of a `kubectl port-forward`. Setting it opens the pages: see page.open.
externalUrl: ""
# Where people reach Grafana. Without it, an alert's dashboard_url is only a path.
grafanaUrl: ""
# Your own copy of docs/runbooks.md. Empty for /runbook under externalUrl.
runbookUrl: ""

prometheusRule:
  enabled: false
  namespace: ""
  additionalLabels: {}
  # Added to every alert, for routing.
  additionalRuleLabels: {}
  # Label matchers for the exporter's targets, such as job="pending-pods-exporter". Empty for all.
  jobSelector: ""
  # Label matchers for pods that should never alert, such as priority_class="overprovisioning".
  muteSelector: ""
  # Pods of these classes make PendingPodsStuck critical.
  criticalPriorityClasses: [system-cluster-critical, system-node-critical]
  # keepFiringFor keeps an alert firing while the exporter restarts. It needs Prometheus 2.42; "" omits it.
  alerts:
    PendingPodsStuck:
      enabled: true
      severity: warning
      for: 2m
      keepFiringFor: 5m
      labels: {}
      annotations: {}
    PendingPodsWidespread:
      enabled: true
      severity: critical
      for: 2m
      keepFiringFor: 5m
      labels: {}
      annotations: {}
      minNamespaces: 3
    # Disabled, it leaves the jobs behind such a queue to the two alerts above.
    PendingPodsQueueBlocked:
      enabled: true
      severity: warning
      for: 2m
      keepFiringFor: 5m
      labels: {}
      annotations: {}
    PendingPodsSchedulerSilent:
      enabled: true
      severity: critical
      # It fires after silentSeconds and then `for`: five minutes in all.
      silentSeconds: 240
      for: 1m
      keepFiringFor: 5m
      labels: {}
      annotations: {}
    PendingPodsExporterBlind:
      enabled: true
      severity: warning
      for: 5m
      keepFiringFor: ""
      labels: {}
      annotations: {}

dashboards:
  namespace: ""
  # A ConfigMap for Grafana's sidecar.
  configMap:
    enabled: false
    labels:
      grafana_dashboard: "1"
    annotations: {}
  # GrafanaDashboard objects for the Grafana Operator.
  operator:
    enabled: false
    # The labels of your Grafana object. Required.
    matchLabels: {}
    folder: ""
    allowCrossNamespaceImport: true
    resyncPeriod: 10m

# Do not set this, or copy it to your own values. `make generate` writes it, and the chart uses it to notice
# that `helm upgrade --reuse-values` has replaced this file with an older chart's.
defaultsChecksum: "6aa991698265"
