# Integer points where higher is safer, applications dated by day and loaded monthly, outcomes after 12 months.
interval: 1h
models:
  scorecard:
    source:
      url: ${WAREHOUSE_URL}
      table: applications
      timezone: Europe/London
      audit_interval: 1d
    columns:
      id: application_id
      score: points
      label: outcome
      predicted_at: applied_on
      labeled_at: outcome_on
      updated_at: loaded_at           # a batch is loaded long after the dates in it
    classes: {positive: [bad], negative: [good], ignore: [indeterminate]}
    higher_score_means: negative
    thresholds: [580]                 # flagged at 580 points or fewer
    maturity: 400d                    # 12 months, and the wait for the next load
    windows: [90d, 1y]
