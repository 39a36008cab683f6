"""Which stretch of a version's history is its normal."""

from monitor.evaluate.windows.totals import HourlyCounts
from monitor.times import HOUR, NO_TIME, WEEK, Span

MIN_LABELS = 500
"""Of each class."""
MIN_LENGTH = WEEK


def latest_stretch(hourly: HourlyCounts, before: int) -> Span | None:
    """The latest one that is long enough and has enough labels. `before` is at a whole hour, or the present."""
    if (rows := hourly.extent(Span(NO_TIME, before))) is None:
        return None
    end = min(before, -(-rows.end // HOUR) * HOUR)
    hours = hourly.hours_in(Span(NO_TIME, end))
    enough = (hourly.counts[hours, 1:][::-1].cumsum(axis=0) >= MIN_LABELS).all(axis=1)
    if not enough.any() or rows.start > end - MIN_LENGTH:
        return None
    return Span(min(end - MIN_LENGTH, int(hourly.starts[hours][::-1][enough.argmax()])), end)


def first_stretch(hourly: HourlyCounts, first: int, before: int) -> Span | None:
    """The first such stretch, once it has ended."""
    if first + MIN_LENGTH > before:
        return None
    hours = hourly.hours_in(Span(first, before))
    enough = (hourly.counts[hours, 1:].cumsum(axis=0) >= MIN_LABELS).all(axis=1)
    if not enough.any():
        return None
    end = max(first + MIN_LENGTH, int(hourly.starts[hours][enough.argmax()]) + HOUR)
    return Span(first, end) if end <= before else None


def has_lost_its_rows(hourly: HourlyCounts, baseline: Span) -> bool:
    """As after a forced audit of a table that was replaced."""
    return not hourly.counts[hourly.hours_in(baseline), 1:].sum(axis=0).all()
