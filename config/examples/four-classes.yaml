# A champion and a challenger score the same tickets into four classes, sliced by country.
# Accuracy and the confusion matrix need no setting: they go by the likeliest class.
models:
  ticket_router:
    source:
      url: ${SUPPORT_URL}
      table: routed_tickets
    columns:
      id: ticket_id
      score: {billing: p_billing, delivery: p_delivery, returns: p_returns, other: p_other}
      label: final_queue
      predicted_at: routed_at
      labeled_at: closed_at
      version: router
    champion: forest-2
    segments: [country]
    windows: [1d, 7d]
