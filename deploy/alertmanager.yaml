# An example to merge into your own configuration. Give the receivers their integrations.
route:
  receiver: tickets
  group_by: [cluster, namespace, alertname]
  routes:
    - receiver: pager
      matchers:
        - alertname =~ "PendingPods.*"
        - severity = "critical"

receivers:
  - name: tickets
  - name: pager

inhibit_rules:
  # One page about the platform, not one for each application.
  - source_matchers:
      - alertname =~ "PendingPodsWidespread|PendingPodsSchedulerSilent"
    target_matchers:
      - alertname = "PendingPodsStuck"
    equal: [cluster]
  # Stuck says why, and KubePodNotReady does not. They share no workload label, so this also hides other
  # unready pods of that namespace while Stuck fires.
  - source_matchers:
      - alertname = "PendingPodsStuck"
    target_matchers:
      - alertname = "KubePodNotReady"
    equal: [cluster, namespace]
