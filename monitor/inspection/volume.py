"""When rows are too many to bring over one by one."""

from monitor.settings.schema import AGGREGATING_BACKENDS

HEAVY_ROWS_A_DAY = 5_000_000
"""A month of these makes a ledger of about 10 GB."""


def aggregate_advice(rows_a_day: float, backend: str) -> str:
    """Empty unless `mode: aggregate` would help, and would work."""
    if rows_a_day < HEAVY_ROWS_A_DAY or backend not in AGGREGATING_BACKENDS:
        return ""
    return f"at about {rows_a_day / 1e6:,.0f} million rows a day, have the database count them"
