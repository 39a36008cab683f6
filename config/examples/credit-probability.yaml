# A probability of default that prices loans, so it must stay true as well as rank well.
interval: 1h
models:
  default_risk:
    source:
      url: ${WAREHOUSE_URL}
      table: loans
    columns:
      id: loan_id
      score: pd_12m
      label: defaulted
      predicted_at: opened_on
      labeled_at: observed_on
      amount: exposure
    segments: [product]
    thresholds: [0.1]
    costs: {fp: 400, fn: amount}      # the margin of a good loan that is refused, and a loan that is lost
    maturity: 1y
    windows: [90d]
    alerts:
      miscalibration: {min_factor: 1.15}
