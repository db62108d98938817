# An example to merge into your own configuration. Give the receivers their integrations.
route:
  receiver: tickets
  group_by: [cluster, namespace, alertname]
  routes:
    - matchers:
        - alertname =~ "PendingPods.*"
      # One notification for each workload or queue. Alerts without these labels are grouped by cluster and name.
      group_by: [cluster, namespace, alertname, workload_type, workload, queue]
      routes:
        - receiver: pager
          matchers:
            - severity = "critical"
        # Faults that an application's team cannot fix, such as too few nodes or a webhook that is down.
        - receiver: platform
          matchers:
            - responsible = "platform"
        # One such route for each team. label_team comes from --labels-allowlist=team.
        - receiver: team-payments
          matchers:
            - label_team = "payments"

receivers:
  - name: tickets
  - name: pager
  - name: platform
  - name: team-payments

inhibit_rules:
  # While the platform's team is paged for a shared fault, mute its warnings about single workloads.
  # Critical alerts, and those with responsible="application", still arrive.
  - source_matchers:
      - alertname =~ "PendingPodsWidespread|PendingPodsSchedulerSilent"
    target_matchers:
      - alertname = "PendingPodsStuck"
      - responsible = "platform"
      - severity = "warning"
    equal: [cluster]
