# Needs Prometheus 2.42 or later, a scrape job whose name starts with "aucmon", and model names that are unique
# among the daemons it scrapes. severity="critical" pages; severity="warning" can wait for the morning.
#
# A page carries only `job`, or `model` and its `alert_labels`, so that it stays one alert whichever windows, versions,
# segments, classes or replicas show the trouble. The rules are one group because each reads what those above it record.
groups:
  - name: aucmon
    rules:
      - record: model_alert:aucmon_firing:max
        expr: max by (model, alert) (aucmon_alert or aucmon_segment_alert or aucmon_class_alert)

      # The kinds that are measured on labels and say that the model has got worse. Every other kind warns.
      - record: model_alert:aucmon_quality_loss:max
        expr: |
          model_alert:aucmon_firing:max{alert=~"auc_drop|auc_floor|ks_drop|precision_drop|version_regression|inverted"} == 1

      # The staleness alerts, which have no window, say nothing of the model's quality.
      - record: model:aucmon_ready:max
        expr: |
          max by (model) (aucmon_alert_ready{window!=""} or aucmon_class_alert_ready or 0 * aucmon_source_up)

      # Remembers the models of an unreachable target until a replica takes them over.
      - record: instance_model:aucmon_watched:group
        expr: |
          group by (job, instance, model) (aucmon_source_up)
          or (
            instance_model:aucmon_watched:group
            and on (job, instance) up == 0
            unless on (model) aucmon_source_up
          )

      # A job with no writer; a writer lost from a job of several daemons; or no target at all.
      - record: job:aucmon_down:group
        expr: |
          group by (job) (
            (up{job=~"aucmon.*"} unless on (job) aucmon_active == 1)
            or (instance_model:aucmon_watched:group unless on (model) aucmon_source_up)
            or label_replace(absent(up{job=~"aucmon.*"}), "job", "aucmon", "", "")
          )

      # A series that vanishes resolves its alert, so the pages of a daemon that has gone are held until it is back.
      # A model that was removed from a running daemon is not held.
      - record: alertname_model:aucmon_held:group
        expr: |
          group by (alertname, model) (ALERTS{alertname=~"Aucmon.+", alertstate="firing", severity="critical", model!=""})
          unless on (model) aucmon_source_up
          and on () job:aucmon_down:group

      # Each model with its `alert_labels`. They stand still during a page, which other labels would make a second one.
      # Labels that Prometheus gives the target come along too, but for these, which name one replica.
      - record: model:aucmon_labels:group
        expr: |
          (model:aucmon_labels:group and on (model) ALERTS{alertname=~"Aucmon.+", severity="critical"})
          or on (model) topk by (model) (
            1, group without (job, instance, pod, node) (aucmon_model_info)
          )
          or on (model) group by (model) (
            model_alert:aucmon_firing:max or {__name__=~"aucmon_(.+_up|blind|rejected_ratio|audit_refused|last_.+)"}
          )

      # The same for each kind that warns. PromQL can copy unknown labels only from one side of a match.
      - record: model_alert:aucmon_labels:group
        expr: |
          label_replace(model:aucmon_labels:group, "alert", "class_imbalance", "", "")
          or label_replace(model:aucmon_labels:group, "alert", "single_class", "", "")
          or label_replace(model:aucmon_labels:group, "alert", "score_collapse", "", "")
          or label_replace(model:aucmon_labels:group, "alert", "score_drift", "", "")
          or label_replace(model:aucmon_labels:group, "alert", "estimated_auc_drop", "", "")
          or label_replace(model:aucmon_labels:group, "alert", "miscalibration", "", "")
          or label_replace(model:aucmon_labels:group, "alert", "predictions_stale", "", "")
          or label_replace(model:aucmon_labels:group, "alert", "labels_stale", "", "")

      # Where people reach each daemon: its `external_url`, or else where it is scraped.
      - record: instance:aucmon_url:group
        expr: |
          group by (job, instance, url) (
            aucmon_external_url_info
            or on (job, instance) (instance:aucmon_url:group and on (job, instance) up == 0)
            or on (job, instance) label_replace(up{job=~"aucmon.*"}, "url", "http://$1", "instance", "(.+)")
          )

      - record: model:aucmon_url:group
        expr: |
          topk by (model) (
            1, instance_model:aucmon_watched:group * on (job, instance) group_left (url) instance:aucmon_url:group
          )

      # Any daemon serves the runbook, so one that is up is chosen if there is one.
      - record: url:aucmon_runbook:max
        expr: topk(1, max by (url) (instance:aucmon_url:group * on (job, instance) group_left up))

      - alert: AucmonQualityLoss
        # The last term waits for a daemon that is back to see the source again before it believes in a recovery.
        expr: |
          model:aucmon_labels:group and on (model) (
            model_alert:aucmon_quality_loss:max
            or alertname_model:aucmon_held:group{alertname="AucmonQualityLoss"}
            or (ALERTS{alertname="AucmonQualityLoss", alertstate="firing"} and on (model) aucmon_source_up == 0)
          )
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: Model {{ $labels.model }} has got worse.
          description: >-
            {{ range printf "topk by (line) (1, aucmon_message_info{model=%q, line=~'[0-9]'})" $labels.model | query | sortByLabel "line" -}}
            {{ .Labels.text }}{{ "\n" }}
            {{- end -}}
            {{ with printf "model_alert:aucmon_quality_loss:max{model=%q}" $labels.model | query | sortByLabel "alert" -}}
            Firing:{{ range . }} {{ .Labels.alert }}{{ end }}. The daemon's page has the evidence.
            {{- else -}}
            Held until aucmon confirms a recovery.
            {{- end }}
          page: &page >-
            {{ range printf "model:aucmon_url:group{model=%q}" $labels.model | query }}{{ .Labels.url }}/{{ end -}}
            {{ range printf "topk(1, aucmon_message_info{model=%q, line='link'})" $labels.model | query }}{{ .Labels.text }}{{ end }}
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonqualityloss'

      - alert: AucmonDown
        expr: job:aucmon_down:group
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: aucmon is down.
          # No daemon may be left to serve the runbook, so its first steps are here.
          description: >-
            Job {{ $labels.job }} has lost its active daemon and no standby took over. Its models are unwatched.
            Prometheus's Targets page has the scrape's error. If the process has exited, its last log line says why;
            start it again, and it catches up. If it is up with aucmon_active 0, another process holds the state's lock.
            The runbook link needs a running daemon.
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmondown'

      - alert: AucmonStateDown
        expr: |
          model:aucmon_labels:group and on (model) (
            aucmon_state_up == 0 or alertname_model:aucmon_held:group{alertname="AucmonStateDown"}
          )
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: aucmon cannot use its state for model {{ $labels.model }}.
          description: The figures stand still until the state can be read and written. The daemon's log has the cause.
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonstatedown'

      - alert: AucmonSourceDown
        # A failing state fails the polls too, and has its own page. source_up is also 0 throughout a first load.
        expr: |
          model:aucmon_labels:group and on (model) (
            (
              aucmon_source_up == 0
              unless on (model) aucmon_state_up == 0
              unless (rate(aucmon_rows_read_total[5m]) > 0 unless rate(aucmon_poll_failures_total[5m]) > 0)
            )
            or alertname_model:aucmon_held:group{alertname="AucmonSourceDown"}
          )
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: aucmon cannot read the source of model {{ $labels.model }}.
          description: The figures stand still until a poll succeeds. The daemon's log has the cause.
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonsourcedown'

      - alert: AucmonPollsStalled
        # Catching up may take hours, and is not stalled while it reads rows.
        expr: |
          model:aucmon_labels:group and on (model) (
            (
              time() - aucmon_last_success_timestamp_seconds > 3 * aucmon_poll_interval_seconds + 900
              unless on (model) (aucmon_source_up == 0 or aucmon_state_up == 0 or rate(aucmon_rows_read_total[10m]) > 0)
            )
            or alertname_model:aucmon_held:group{alertname="AucmonPollsStalled"}
          )
        for: 15m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: The polls of model {{ $labels.model }} have stopped.
          description: No poll has finished or failed for a long time, so the figures being served are old.
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonpollsstalled'

      - alert: AucmonNothingReady
        # The day is a range and not `for`, which every restart of the daemon would set back.
        expr: |
          model:aucmon_labels:group and on (model) (
            (
              max_over_time(model:aucmon_ready:max[1d]) == 0
              and last_over_time(model:aucmon_ready:max[1d] offset 1d)
              and on (model) aucmon_source_up
              unless on (model) ALERTS{alertname=~"AucmonSourceDown|AucmonStateDown|AucmonPollsStalled"}
            )
            or alertname_model:aucmon_held:group{alertname="AucmonNothingReady"}
          )
        for: 15m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: aucmon has been unable to judge model {{ $labels.model }} for a day.
          description: No alert has the data it needs, so silence does not mean that the model is well.
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonnothingready'

      - alert: AucmonModelWarning
        expr: |
          (model_alert:aucmon_labels:group or on (model, alert) model_alert:aucmon_firing:max)
          and on (model, alert) (model_alert:aucmon_firing:max == 1 unless model_alert:aucmon_quality_loss:max)
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: Model {{ $labels.model }} shows {{ $labels.alert }}.
          description: Its scores, labels or traffic have changed. The daemon's page has the evidence.
          page: *page
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonmodelwarning'

      - alert: AucmonCannotJudge
        # Stale labels have a warning of their own, and so has a source that is down.
        expr: |
          model:aucmon_labels:group * on (model) group_left (reason) topk by (model) (1, aucmon_blind == 1)
          unless on (model) aucmon_source_up == 0
          unless on (model) model_alert:aucmon_firing:max{alert="labels_stale"} == 1
        for: 1h
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: aucmon cannot judge the AUC of model {{ $labels.model }}.
          description: The reason is {{ $labels.reason }}. Until that is mended, a loss of quality will not page.
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmoncannotjudge'

      - alert: AucmonRowsRejected
        expr: model:aucmon_labels:group * on (model) group_left max by (model) (aucmon_rejected_ratio) > 0.01
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: aucmon cannot use some rows of model {{ $labels.model }}.
          description: '{{ $value | humanizePercentage }} of the rows are left out. aucmon_rejected_rows gives the reasons.'
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonrowsrejected'

      - alert: AucmonAuditRefused
        expr: model:aucmon_labels:group and on (model) aucmon_audit_refused == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The source of model {{ $labels.model }} has lost most of its rows.
          description: The audit would drop more than half of what is counted, and has stopped instead.
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonauditrefused'

      - alert: AucmonAuditOverdue
        expr: |
          model:aucmon_labels:group and on (model) time() - max by (model) (aucmon_last_audit_timestamp_seconds) > 86400
          unless on (model) (aucmon_source_up == 0 or aucmon_audit_refused == 1)
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: The audits of model {{ $labels.model }} are not finishing.
          description: Deletes, silent edits and late commits in the source are missing from the figures.
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonauditoverdue'

      - alert: AucmonConfigReloadFailed
        expr: min by (job) (aucmon_config_last_reload_successful) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: aucmon refused its new config.
          description: A daemon of job {{ $labels.job }} runs on its old config, and would not start on the new one.
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonconfigreloadfailed'

      - alert: AucmonReplicaDown
        expr: up{job=~"aucmon.*"} == 0 unless on (job) job:aucmon_down:group
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An aucmon replica is down.
          description: '{{ $labels.instance }} cannot be scraped. Another replica is active.'
          runbook: '{{ range query "url:aucmon_runbook:max" }}{{ .Labels.url }}/{{ end }}docs/runbook.md#aucmonreplicadown'
