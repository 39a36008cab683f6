route:
  receiver: warnings
  group_by: [model]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 1d
  routes:
    - matchers: ['alertname="AucmonQualityLoss"']
      receiver: pager
      repeat_interval: 12h
    # One database or daemon can blind many models. The wait gathers them, though each fails at its own next poll.
    - matchers: ['severity="critical"']
      receiver: pager
      group_by: [alertname]
      group_wait: 2m
      repeat_interval: 12h

# Whoever is paged about a model needs no warnings about it as well.
inhibit_rules:
  - source_matchers: ['severity="critical"', 'model!=""']
    target_matchers: ['severity="warning"']
    equal: [model]

# These deliver nothing until they are given an integration, such as pagerduty_configs or slack_configs.
receivers:
  - name: pager
  - name: warnings
