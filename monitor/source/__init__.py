"""Rows in: reads a source database and turns its rows into records."""
