apiVersion: v1
kind: Namespace
metadata:
  name: pending-pods
  labels:
    pod-security.kubernetes.io/enforce: restricted
