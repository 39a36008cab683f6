"""Keeps a ledger equal to its source: the first load, polls, the audit and retention."""
