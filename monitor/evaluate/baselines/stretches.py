"""Stretches of time that are long enough, and have enough labels, to be a baseline."""

from monitor.evaluate.windows.totals import HourlyCounts
from monitor.times import HOUR, WEEK, Span

MIN_LABELS = 500
"""Of each class."""
MIN_LENGTH = WEEK


def latest_stretch(hourly: HourlyCounts, within: Span) -> Span | None:
    if (rows := hourly.extent(within)) is None:
        return None
    end = min(within.end, -(-rows.end // HOUR) * HOUR)
    hours = hourly.hours_in(Span(within.start, end))
    enough = (hourly.counts[hours, 1:][::-1].cumsum(axis=0) >= MIN_LABELS).all(axis=1)
    if not enough.any() or rows.start > end - MIN_LENGTH:
        return None
    return Span(max(rows.start, min(end - MIN_LENGTH, int(hourly.starts[hours][::-1][enough.argmax()]))), end)


def first_stretch(hourly: HourlyCounts, within: Span) -> Span | None:
    if (rows := hourly.extent(within)) is None or rows.start + MIN_LENGTH > within.end:
        return None
    hours = hourly.hours_in(within)
    enough = (hourly.counts[hours, 1:].cumsum(axis=0) >= MIN_LABELS).all(axis=1)
    if not enough.any():
        return None
    end = max(rows.start + MIN_LENGTH, int(hourly.starts[hours][enough.argmax()]) + HOUR)
    return Span(rows.start, end) if end <= within.end else None
