# Rare positives, chargebacks that come up to 90 days late in another database, and a release every week.
models:
  card_fraud:
    source:
      url: ${PAYMENTS_URL}
      table: payments
      where: decision <> 'declined'   # a declined payment never has an outcome
    columns:
      id: payment_id
      score: fraud_probability
      predicted_at: created_at
      version: release
    label_source:
      url: ${DISPUTES_URL}
      table: chargebacks
      columns: {id: payment_id, label: null, labeled_at: received_at}   # having a row means fraud
    unlabeled: negative               # no chargeback means legitimate
    maturity: 3d                      # days are enough: alerts compare with what was known at the same age
    windows: [7d, 30d]
    thresholds: [0.2]
