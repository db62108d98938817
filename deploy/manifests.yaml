# Made by `make generate` from the Helm chart. Edit that, not this.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: "pending-pods-exporter-pending-pods-nonpreempting"
  labels:
    app.kubernetes.io/instance: pending-pods-exporter
    app.kubernetes.io/name: pending-pods-exporter
    app.kubernetes.io/version: 0.3.0
value: 1000000
preemptionPolicy: Never
description: Puts pending-pods-exporter ahead of ordinary pods in the scheduler's queue. It evicts nobody.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "pending-pods-exporter"
  namespace: "pending-pods"
  labels:
    app.kubernetes.io/instance: pending-pods-exporter
    app.kubernetes.io/name: pending-pods-exporter
    app.kubernetes.io/version: 0.3.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "pending-pods-exporter-pending-pods"
  labels:
    app.kubernetes.io/instance: pending-pods-exporter
    app.kubernetes.io/name: pending-pods-exporter
    app.kubernetes.io/version: 0.3.0
rules:
  # Watched.
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims, events]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes, persistentvolumes, namespaces]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, devicetaintrules]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, resourceflavors]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodeclaims]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list, watch]
  # Read one at a time, and only for a pod that is stuck or refused.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  # Read when someone opens a workload's page.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get]
  # Listed when someone opens a workload's page.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  - apiGroups: [""]
    resources: [resourcequotas, limitranges, serviceaccounts]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [list]
  - apiGroups: [karpenter.azure.com]
    resources: [aksnodeclasses]
    verbs: [list]
  - apiGroups: [eks.amazonaws.com]
    resources: [nodeclasses]
    verbs: [list]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "pending-pods-exporter-pending-pods"
  labels:
    app.kubernetes.io/instance: pending-pods-exporter
    app.kubernetes.io/name: pending-pods-exporter
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "pending-pods-exporter-pending-pods"
subjects:
  - kind: ServiceAccount
    name: "pending-pods-exporter"
    namespace: "pending-pods"
---
apiVersion: v1
kind: Service
metadata:
  name: "pending-pods-exporter"
  namespace: "pending-pods"
  labels:
    app.kubernetes.io/instance: pending-pods-exporter
    app.kubernetes.io/name: pending-pods-exporter
    app.kubernetes.io/version: 0.3.0
  annotations:
    prometheus.io/port: "10742"
    prometheus.io/scrape: "true"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: "pending-pods-exporter"
    app.kubernetes.io/instance: "pending-pods-exporter"
  ports:
    - name: http
      port: 10742
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "pending-pods-exporter"
  namespace: "pending-pods"
  labels:
    app.kubernetes.io/instance: pending-pods-exporter
    app.kubernetes.io/name: pending-pods-exporter
    app.kubernetes.io/version: 0.3.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "pending-pods-exporter"
      app.kubernetes.io/instance: "pending-pods-exporter"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: pending-pods-exporter
        app.kubernetes.io/name: pending-pods-exporter
        app.kubernetes.io/version: 0.3.0
    spec:
      serviceAccountName: "pending-pods-exporter"
      automountServiceAccountToken: true
      enableServiceLinks: false
      priorityClassName: "pending-pods-exporter-pending-pods-nonpreempting"
      securityContext:
        runAsGroup: 65534
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: kubernetes.io/os
                operator: NotIn
                values:
                - windows
      tolerations:
        - key: CriticalAddonsOnly
          operator: Exists
        - effect: NoSchedule
          key: node-role.kubernetes.io/control-plane
          operator: Exists
        - effect: NoSchedule
          key: node-role.kubernetes.io/master
          operator: Exists
        - effect: NoExecute
          key: node.kubernetes.io/unreachable
          operator: Exists
          tolerationSeconds: 60
        - effect: NoExecute
          key: node.kubernetes.io/not-ready
          operator: Exists
          tolerationSeconds: 60
      containers:
        - name: exporter
          image: "localhost/pending-pods-exporter:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - "--host=0.0.0.0"
            - --overdue-after=15m
            - --max-workload-series=2000
            - --log-level=info
            - --cluster-autoscaler-status=none
          ports:
            - name: http
              containerPort: 10742
          terminationMessagePolicy: FallbackToLogsOnError
          livenessProbe:
            failureThreshold: 3
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            failureThreshold: 6
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 384Mi
            requests:
              cpu: 10m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          startupProbe:
            failureThreshold: 90
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
