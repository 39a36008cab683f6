"""Which stretch of a version's history is its normal."""

from monitor.pipeline.counting.census import Calendar
from monitor.times import HOUR, NO_TIME, WEEK, Span

MIN_LABELS = 500
"""Of each class."""
MIN_LENGTH = WEEK


def latest_stretch(calendar: Calendar, before: int) -> Span | None:
    """The latest one that is long enough and has enough labels. `before` is at a whole hour, or the present."""
    if (rows := calendar.extent(Span(NO_TIME, before))) is None:
        return None
    end = min(before, -(-rows.end // HOUR) * HOUR)
    hours = calendar.hours_in(Span(NO_TIME, end))
    enough = (calendar.counts[hours, 1:][::-1].cumsum(axis=0) >= MIN_LABELS).all(axis=1)
    if not enough.any() or rows.start > end - MIN_LENGTH:
        return None
    return Span(min(end - MIN_LENGTH, int(calendar.starts[hours][::-1][enough.argmax()])), end)


def first_stretch(calendar: Calendar, first: int, before: int) -> Span | None:
    """The first such stretch, once it has ended."""
    if first + MIN_LENGTH > before:
        return None
    hours = calendar.hours_in(Span(first, before))
    enough = (calendar.counts[hours, 1:].cumsum(axis=0) >= MIN_LABELS).all(axis=1)
    if not enough.any():
        return None
    end = max(first + MIN_LENGTH, int(calendar.starts[hours][enough.argmax()]) + HOUR)
    return Span(first, end) if end <= before else None


def has_lost_its_rows(calendar: Calendar, baseline: Span) -> bool:
    """As after a forced audit of a table that was replaced."""
    return not calendar.counts[calendar.hours_in(baseline), 1:].sum(axis=0).all()
