# A monitor that cannot see pages once for each cause.
# Each check lists every alert that is firing, so an extra one fails it.
rule_files: [../../../config/prometheus/rules/aucmon.yml]
evaluation_interval: 1m
tests:
  - name: every replica is down
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x9 0x50}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x9 stale}
      - {series: 'up{job="aucmon", instance="b"}', values: 1x9 0x50}
      - {series: 'aucmon_active{job="aucmon", instance="b"}', values: 0x9 stale}
    promql_expr_test:
      - expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="AucmonDown", job="aucmon"}', value: 1}
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="AucmonDown", job="aucmon"}', value: 1}

  - name: only a standby is left
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 0x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="AucmonDown", job="aucmon"}', value: 1}

  - name: no target was ever found
    interval: 1m
    input_series:
      - {series: 'up{job="node"}', values: 1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="AucmonDown", job="aucmon"}', value: 1}

  - name: one of two daemons with different models is down
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x9 0x200}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x9 stale}
      - {series: 'up{job="aucmon", instance="b"}', values: 1x200}
      - {series: 'aucmon_active{job="aucmon", instance="b"}', values: 1x200}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x9 stale}
      - {series: 'aucmon_source_up{job="aucmon", instance="b", model="churn"}', values: 1x200}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="AucmonDown", job="aucmon"}', value: 1}

  - name: the source is down, and then the daemon
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x49 0x50}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x49 stale}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x4 0x44 stale}
      - {series: 'aucmon_last_success_timestamp_seconds{job="aucmon", instance="a", model="fraud"}', values: 0x49 stale}
      - {series: 'aucmon_poll_interval_seconds{job="aucmon", instance="a", model="fraud"}', values: 30x49 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="AucmonSourceDown", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 49m
        exp_samples:
          - {labels: '{alertname="AucmonSourceDown", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="AucmonSourceDown", model="fraud"}', value: 1}
          - {labels: '{alertname="AucmonDown", job="aucmon"}', value: 1}

  - name: a short outage of the source
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x4 0x7 1x47}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples: []

  - name: a failing state is not also a failing source
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 0x29 1x30}
      - {series: 'aucmon_state_up{job="aucmon", instance="a", model="fraud"}', values: 0x29 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="AucmonStateDown", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples: []

  - name: polls that hang, beside a long catch-up and a slow schedule
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_last_success_timestamp_seconds{job="aucmon", instance="a", model="fraud"}', values: 0x60}
      - {series: 'aucmon_poll_interval_seconds{job="aucmon", instance="a", model="fraud"}', values: 30x60}
      - {series: 'aucmon_rows_read_total{job="aucmon", instance="a", model="fraud"}', values: 5x60}
      - {series: 'aucmon_last_success_timestamp_seconds{job="aucmon", instance="a", model="loading"}', values: 0x60}
      - {series: 'aucmon_poll_interval_seconds{job="aucmon", instance="a", model="loading"}', values: 30x60}
      - {series: 'aucmon_rows_read_total{job="aucmon", instance="a", model="loading"}', values: 0+1000x60}
      - {series: 'aucmon_last_success_timestamp_seconds{job="aucmon", instance="a", model="hourly"}', values: 0x60}
      - {series: 'aucmon_poll_interval_seconds{job="aucmon", instance="a", model="hourly"}', values: 3600x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="AucmonPollsStalled", model="fraud"}', value: 1}

  - name: a long first load is no outage, unless it keeps failing
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="loading"}', values: 0x60}
      - {series: 'aucmon_rows_read_total{job="aucmon", instance="a", model="loading"}', values: 0+1000x60}
      - {series: 'aucmon_poll_failures_total{job="aucmon", instance="a", model="loading"}', values: 0x60}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="failing"}', values: 0x60}
      - {series: 'aucmon_rows_read_total{job="aucmon", instance="a", model="failing"}', values: 0+1000x60}
      - {series: 'aucmon_poll_failures_total{job="aucmon", instance="a", model="failing"}', values: 0+1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="AucmonSourceDown", model="failing"}', value: 1}
