"""Holds each window against its baseline, and remembers which alerts fire."""
