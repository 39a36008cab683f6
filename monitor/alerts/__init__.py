"""Figures in, alert states out. No I/O."""
