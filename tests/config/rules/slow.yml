# The alerts that take a day.
# Each check lists every alert that is firing, so an extra one fails it.
rule_files: [../../../config/prometheus/rules/aucmon.yml]
evaluation_interval: 5m
tests:
  - name: nothing is ready, staleness aside, and a restart does not set the day back
    interval: 5m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x99 0 1x299}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x99 stale 1x299}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x99 stale 1x299}
      - {series: 'aucmon_alert_ready{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop"}', values: 0x99 stale 0x219 1x79}
      - {series: 'aucmon_alert_ready{job="aucmon", instance="a", model="fraud", alert="labels_stale"}', values: 1x400}
    promql_expr_test:
      - expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 23h
        exp_samples: []
      - expr: *firing
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="AucmonNothingReady", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 28h
        exp_samples: []

  - name: one ready window is enough
    interval: 5m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x400}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x400}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x400}
      - {series: 'aucmon_alert_ready{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop"}', values: 0x400}
      - {series: 'aucmon_alert_ready{job="aucmon", instance="a", model="fraud", window="7d", alert="auc_drop"}', values: 1x400}
    promql_expr_test:
      - expr: *firing
        eval_time: 30h
        exp_samples: []

  - name: a source that is down for a day stays one page
    interval: 5m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x400}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x400}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 0x400}
      - {series: 'aucmon_alert_ready{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop"}', values: 0x400}
    promql_expr_test:
      - expr: *firing
        eval_time: 30h
        exp_samples:
          - {labels: '{alertname="AucmonSourceDown", model="fraud"}', value: 1}

  - name: audits stop
    interval: 5m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x400}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x400}
      - {series: 'aucmon_last_audit_timestamp_seconds{job="aucmon", instance="a", model="fraud"}', values: 0x400}
      - {series: 'aucmon_last_audit_timestamp_seconds{job="aucmon", instance="a", model="churn"}', values: 0+300x400}
    promql_expr_test:
      - expr: *firing
        eval_time: 29h
        exp_samples: []
      - expr: *firing
        eval_time: 31h
        exp_samples:
          - {labels: '{alertname="AucmonAuditOverdue", model="fraud"}', value: 1}

  - name: an AUC that cannot be judged warns with its reason, whatever else is ready
    interval: 5m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x40}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x40}
      - {series: 'aucmon_alert_ready{job="aucmon", instance="a", model="fraud", window="1h", alert="score_drift"}', values: 1x40}
      - {series: 'aucmon_blind{job="aucmon", instance="a", model="fraud", reason="too_few_labels"}', values: 0x11 1x28}
      - {series: 'aucmon_blind{job="aucmon", instance="a", model="fraud", reason="no_baseline"}', values: 0x40}
      - {series: 'aucmon_blind{job="aucmon", instance="a", model="churn", reason="labels_stale"}', values: 1x40}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="churn", alert="labels_stale"}', values: 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 110m
        exp_samples:
          - {labels: '{alertname="AucmonModelWarning", model="churn", alert="labels_stale"}', value: 1}
      - expr: *firing
        eval_time: 130m
        exp_samples:
          - {labels: '{alertname="AucmonModelWarning", model="churn", alert="labels_stale"}', value: 1}
          - {labels: '{alertname="AucmonCannotJudge", model="fraud", reason="too_few_labels"}', value: 1}
