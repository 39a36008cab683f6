"""Instants and durations, as whole microseconds; instants count from the Unix epoch."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypeAlias

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

# Far outside the calendar, yet near enough to zero that differences fit in 64 bits.
NO_TIME = -(2**61)
"""A missing or unreadable time. It sorts before every real one."""
FOREVER = 2**61

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Clock: TypeAlias = Callable[[], int]


class Span(NamedTuple):
    """The instants from `start` up to but not including `end`."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return max(0, self.end - self.start)

    def without(self, other: "Span") -> list["Span"]:
        if not other.length:
            return [self] if self.length else []
        parts = Span(self.start, min(self.end, other.start)), Span(max(self.start, other.end), self.end)
        return [part for part in parts if part.length]

    def within(self, other: "Span") -> "Span":
        start = max(self.start, other.start)
        return Span(start, max(start, min(self.end, other.end)))


ALWAYS = Span(NO_TIME, FOREVER)
UNDATED = Span(NO_TIME, NO_TIME + 1)
"""Where rows without a readable time lie."""
UNTIMED = Span(27_781 * HOUR, 27_784 * HOUR)
"""Where the rows of a model that has no column of times lie: some hours in 1973, which are never shown as a date."""


def union(spans: Iterable[Span]) -> list[Span]:
    """The same instants as the fewest spans, in order."""
    joined: list[Span] = []
    for span in sorted(span for span in spans if span.length):
        if joined and span.start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def difference(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    remaining = union(spans)
    for hole in holes:
        remaining = [part for span in remaining for part in span.without(hole)]
    return remaining


def intersection(spans: Sequence[Span], others: Iterable[Span]) -> list[Span]:
    return difference(spans, difference(spans, others))


def system_clock() -> int:
    return time.time_ns() // 1000


def to_instant(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def to_datetime(instant: int) -> datetime:
    return EPOCH + timedelta(microseconds=instant)


def spell_instant(instant: int) -> str:
    return f"{to_datetime(instant):%Y-%m-%d %H:%M} UTC"


def spell_duration(duration: float) -> str:
    """A duration to two or three digits, for a message."""
    for unit, name in ((365 * DAY, "y"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m")):
        if duration >= 2 * unit or duration == unit:
            return f"{round(duration / unit, 1):g}{name}"
    return f"{round(duration / SECOND, 1):g}s"
