# For kube-prometheus-stack. It selects objects labelled with its own release's name: if yours is not
# "kube-prometheus-stack" (see `helm list -A`), change both labels.
serviceMonitor:
  enabled: true
  additionalLabels:
    release: kube-prometheus-stack
prometheusRule:
  enabled: true
  additionalLabels:
    release: kube-prometheus-stack
dashboards:
  configMap:
    enabled: true
