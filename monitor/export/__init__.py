"""Snapshots out: Prometheus text, HTTP, the page and reports."""
