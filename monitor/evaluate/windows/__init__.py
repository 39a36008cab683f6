"""Keeps histograms equal to the records: which windows there are, and counting rows into and out of them."""
