apiVersion: v2
name: pending-pods-exporter
description: A Prometheus exporter that says why Kubernetes pods are Pending
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.21.0-0"
keywords: [prometheus, monitoring, scheduler, pending]
