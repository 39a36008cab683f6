"""Estimated numbers of rows, and when they are too many to bring over one by one."""

from monitor.settings.schema import AGGREGATING_BACKENDS

HEAVY_ROWS_A_DAY = 5_000_000
"""From here on, a month's ledger takes gigabytes."""


def roughly(rows: float) -> str:
    """To two digits, as befits an estimate."""
    return f"{float(f'{rows:.2g}'):,.12g}"


def aggregate_advice(rows_a_day: float, backend: str) -> str:
    """Empty unless `mode: aggregate` would help, and would work."""
    if rows_a_day < HEAVY_ROWS_A_DAY or backend not in AGGREGATING_BACKENDS:
        return ""
    return f"at about {roughly(rows_a_day)} rows a day, have the database count them"
