# What can wait for the morning.
# Each check lists every alert that is firing, so an extra one fails it.
rule_files: [../../../config/prometheus/rules/aucmon.yml]
evaluation_interval: 1m
tests:
  - name: each kind warns once
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="score_drift"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1d", alert="score_drift"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="estimated_auc_drop"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="class_imbalance"}', values: 0x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", alert="labels_stale"}', values: 1x60}
    promql_expr_test:
      - expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="AucmonModelWarning", model="fraud", alert="score_drift"}', value: 1}
          - {labels: '{alertname="AucmonModelWarning", model="fraud", alert="estimated_auc_drop"}', value: 1}
          - {labels: '{alertname="AucmonModelWarning", model="fraud", alert="labels_stale"}', value: 1}

  - name: rejected rows
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_rejected_ratio{job="aucmon", instance="a", model="fraud"}', values: 0.001x19 0.2x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 19m
        exp_samples: []
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="AucmonRowsRejected", model="fraud"}', value: 1}

  - name: a refused audit
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_audit_refused{job="aucmon", instance="a", model="fraud"}', values: 0x19 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 19m
        exp_samples: []
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="AucmonAuditRefused", model="fraud"}', value: 1}

  - name: a refused reload
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_config_last_reload_successful{job="aucmon", instance="a"}', values: 1x19 0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 19m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="AucmonConfigReloadFailed", job="aucmon"}', value: 1}
