# An example to merge into your own configuration. Give the receivers their integrations.
route:
  receiver: tickets
  group_by: [cluster, namespace, alertname]
  routes:
    - matchers:
        - alertname =~ "PendingPods.*"
      # One notification for each workload, and one for the platform's faults of the moment.
      group_by: [cluster, namespace, alertname, workload_type, workload]
      routes:
        - receiver: pager
          matchers:
            - severity = "critical"
        # No application's team can add nodes or mend a webhook.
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
  # The platform's team is paged already. Critical alerts and applications' own mistakes still arrive.
  - source_matchers:
      - alertname =~ "PendingPodsWidespread|PendingPodsSchedulerSilent"
    target_matchers:
      - alertname = "PendingPodsStuck"
      - responsible = "platform"
      - severity = "warning"
    equal: [cluster]
