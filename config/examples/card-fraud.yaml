# Rare positives, chargebacks that come up to 90 days late in another database, and a release every week.
models:
  card_fraud:
    source:
      url: ${PAYMENTS_URL}
      table: payments
    columns:
      id: payment_id
      score: fraud_probability
      predicted_at: created_at
      version: release
      decision: decision
      amount: amount_eur
    decisions:
      flagged: [held]
      blocked: [declined]             # a declined payment can never be charged back, so it stays unlabeled
    label_source:
      url: ${DISPUTES_URL}
      table: chargebacks
      columns: {id: payment_id, label: null, labeled_at: received_at}   # having a row means fraud
    unlabeled: negative               # no chargeback means legitimate
    maturity: 3d                      # days are enough: alerts compare with what was known at the same age
    windows: [7d, 30d]
    thresholds: [0.2]
    costs: {tp: 2, fp: 5, fn: amount} # a review, a bothered customer, and the money that is lost
    top_shares: [0.001]               # what the reviewers can take
