"""Scheduling and signals: runs each model in a thread of its own, while this process is the writer."""
