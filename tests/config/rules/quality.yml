# A loss of quality pages once, and only a recovery resolves it.
# Each check lists every alert that is firing, so an extra one fails it.
rule_files: [../../../config/prometheus/rules/aucmon.yml]
evaluation_interval: 1m
tests:
  - name: windows, versions, segments, kinds and replicas make one page
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x60}
      - {series: 'aucmon_message_info{model="fraud", line="2", text="Cause: the model."}', values: 1x60}
      - {series: 'aucmon_message_info{model="fraud", line="1", text="AUC is 0.79."}', values: 1x60}
      - {series: 'aucmon_message_info{model="fraud", line="link", text="#model=fraud&window=1h"}', values: 1x60}
      - {series: 'aucmon_external_url_info{job="aucmon", instance="b", url="http://a"}', values: 1x60}
      - {series: 'up{job="aucmon", instance="b"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="b"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop", model_version="1"}', values: 0x4 1x15 0x40}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1d", alert="auc_drop", model_version="1"}', values: 0x6 1x23 0x30}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="version_regression", model_version="2"}', values: 0x6 1x15 0x40}
      - {series: 'aucmon_alert{job="aucmon", instance="b", model="fraud", window="1h", alert="ks_drop"}', values: 0x6 1x15 0x40}
      - {series: 'aucmon_segment_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop", segment="country", segment_value="de"}', values: 0x6 1x15 0x40}
      - {series: 'aucmon_segment_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop", segment="country", segment_value="fr"}', values: 0x6 1x15 0x40}
    promql_expr_test:
      - expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples: []
    alert_rule_test:
      - alertname: AucmonQualityLoss
        eval_time: 10m
        exp_alerts:
          - exp_labels: {model: fraud, severity: critical}
            exp_annotations:
              summary: Model fraud has got worse.
              description: "AUC is 0.79.\nCause: the model.\nFiring: auc_drop ks_drop version_regression. The daemon's page has the evidence."
              page: http://a/#model=fraud&window=1h
              runbook: http://a/docs/runbook.md#aucmonqualityloss

  - name: a segment or a class pages by itself, each model on its own
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_segment_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop", segment="country", segment_value="de"}', values: 1x60}
      - {series: 'aucmon_class_alert{job="aucmon", instance="a", model="pets", window="1h", alert="auc_drop", class="cat"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="churn", window="1h", alert="auc_drop"}', values: 0x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
          - {labels: '{alertname="AucmonQualityLoss", model="pets"}', value: 1}

  - name: the other kinds measured on labels page too
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="auc_floor", window="1h", alert="auc_floor"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="inverted", window="1h", alert="inverted"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="precision_drop", window="1h", alert="precision_drop"}', values: 1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="auc_floor"}', value: 1}
          - {labels: '{alertname="AucmonQualityLoss", model="inverted"}', value: 1}
          - {labels: '{alertname="AucmonQualityLoss", model="precision_drop"}', value: 1}

  - name: the page outlasts the daemon, and its return until a poll succeeds
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x9 0x59 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x9 stale _x59 1x60}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x9 stale _x59 0x7 1x42}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop"}', values: 1x9 stale _x67 0x42}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
          - {labels: '{alertname="AucmonDown", job="aucmon"}', value: 1}
      - expr: *firing
        eval_time: 76m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 85m
        exp_samples: []
    alert_rule_test:
      - alertname: AucmonQualityLoss
        eval_time: 60m
        exp_alerts:
          - exp_labels: {model: fraud, severity: critical}
            exp_annotations:
              summary: Model fraud has got worse.
              description: "Held until aucmon confirms a recovery."
              page: http://a/
              runbook: http://a/docs/runbook.md#aucmonqualityloss

  - name: the page outlasts the target itself
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x9 stale}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x9 stale}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x9 stale}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop"}', values: 1x9 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
          - {labels: '{alertname="AucmonDown", job="aucmon"}', value: 1}

  - name: a takeover neither resolves the page nor adds one
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x9 0x50}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x9 stale}
      - {series: 'up{job="aucmon", instance="b"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="b"}', values: 0x11 1x48}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x9 stale}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop"}', values: 1x9 stale}
      - {series: 'aucmon_source_up{job="aucmon", instance="b", model="fraud"}', values: _x14 1x46}
      - {series: 'aucmon_alert{job="aucmon", instance="b", model="fraud", window="1h", alert="auc_drop"}', values: _x14 1x46}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
          - {labels: '{alertname="AucmonReplicaDown", job="aucmon", instance="a"}', value: 1}

  - name: removing the model resolves its page
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_source_up{job="aucmon", instance="a", model="fraud"}', values: 1x9 stale}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop"}', values: 1x9 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: a restarted daemon has five minutes to publish the model again
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x60}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop"}', values: 1x9 stale _x3 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud"}', value: 1}

  - name: alerts carry their model's labels, and a page keeps them through an edit and an outage
    interval: 1m
    input_series:
      - {series: 'up{job="aucmon", instance="a"}', values: 1x19 0x40}
      - {series: 'aucmon_active{job="aucmon", instance="a"}', values: 1x19 stale}
      - {series: 'aucmon_model_info{job="aucmon", instance="a", model="fraud", team="risk"}', values: 1x9 stale}
      - {series: 'aucmon_model_info{job="aucmon", instance="a", model="fraud", team="new"}', values: _x10 1x9 stale}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="auc_drop"}', values: 1x19 stale}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="score_drift"}', values: 1x4 stale}
      - {series: 'aucmon_alert{job="aucmon", instance="a", model="fraud", window="1h", alert="single_class"}', values: 1x4 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud", team="risk"}', value: 1}
          - {labels: '{alertname="AucmonModelWarning", model="fraud", team="risk", alert="score_drift"}', value: 1}
          - {labels: '{alertname="AucmonModelWarning", model="fraud", team="risk", alert="single_class"}', value: 1}
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="AucmonQualityLoss", model="fraud", team="risk"}', value: 1}
          - {labels: '{alertname="AucmonDown", job="aucmon"}', value: 1}
