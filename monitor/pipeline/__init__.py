"""Joins the parts: rows from a source into the ledger, from there into windows, figures, alerts and a snapshot."""
