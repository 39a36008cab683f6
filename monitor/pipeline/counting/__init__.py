"""Keeps histograms equal to a ledger: which windows there are, and counting rows into and out of them."""
