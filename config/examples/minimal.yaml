# The least config: a table with the columns id, score, label, predicted_at and labeled_at.
models:
  churn:
    source:
      url: ${DATABASE_URL}
      table: predictions
