"""SQL that selects the rows whose time may lie in some spans: never fewer, few more, and through an index."""

from collections.abc import Sequence
from datetime import date
from fractions import Fraction
from itertools import pairwise
from math import ceil
from zoneinfo import ZoneInfo

from monitor.source.databases.dialect import Dialect
from monitor.source.decoding.instants import (
    EARLIEST,
    EPOCH_END,
    EPOCH_NUMBERS,
    EPOCH_START,
    EPOCH_UNITS,
    MAX_OFFSET,
    UNREADABLE,
)
from monitor.source.decoding.zones import wall_clock_bounds
from monitor.source.relation import NUMBER_KINDS, TEXT_KINDS, TIME_KINDS, Column, Kind, Selection
from monitor.times import DAY, FOREVER, NO_TIME, SECOND, Span, to_datetime, union

_MAX_SPANS = 50
"""Beyond this the nearest are joined: planners give up on long lists of ranges."""
_TEN_DIGITS = Span(10**9, 10**10)


def select_spans(
    dialect: Dialect, column: Column, spans: Sequence[Span], zone: ZoneInfo, epoch_text_end: int = FOREVER
) -> Selection:
    """A span that starts at NO_TIME selects the rows without a readable time too.

    Epoch digits in a text column sort among ISO dates from 2033 on, so a range of them that has no end walks the
    whole index. `epoch_text_end` gives it one.
    """
    spans = union(spans)
    undated = bool(spans) and spans[0].start < UNREADABLE
    dated = [Span(min(max(start, EARLIEST), EPOCH_END - DAY), end) for start, end in spans if end > EARLIEST]
    if undated and dated and dated[0].start == EARLIEST and dated[0].end >= EPOCH_END:
        return Selection.everything(column)
    ranges = [each for span in _fewer(dated) for each in _ranges(dialect, column, span, zone, epoch_text_end)]
    if undated:
        if (unreadable := _unreadable(dialect, column)) is None:
            return Selection.everything(column)
        ranges += unreadable
    return Selection(column, tuple(ranges), nulls=undated)


def grain(column: Column) -> int:
    """The least step past a value that takes it out of a selection."""
    if column.kind in TIME_KINDS:
        return 1
    if column.kind is Kind.INTEGER:
        return 2  # nanoseconds are rounded to the nearest microsecond
    return SECOND if column.kind is Kind.TEXT else 3 * SECOND // 1000


def joined_by_date(column: Column, spans: list[Span]) -> list[Span]:
    """Text is found by its date, so reading the rows between near spans costs less than testing each of them."""
    near = [gap for gap in _gaps(spans) if gap.length < 2 * MAX_OFFSET + DAY]
    return union(spans + near) if column.kind in TEXT_KINDS else spans


def _fewer(spans: list[Span]) -> list[Span]:
    return union(spans + _gaps(spans)[: max(0, len(spans) - _MAX_SPANS)])


def _gaps(spans: list[Span]) -> list[Span]:
    """From the shortest up."""
    return sorted((Span(left.end, right.start) for left, right in pairwise(spans)), key=lambda gap: gap.length)


def _ranges(dialect: Dialect, column: Column, span: Span, zone: ZoneInfo, epoch_text_end: int) -> list[str]:
    if column.kind in TIME_KINDS:
        return [_calendar_range(dialect, column, span, zone)]
    numbers = [_epoch_range(column, span.within(Span(EPOCH_START, FOREVER)), unit) for unit in EPOCH_UNITS]
    if column.kind in NUMBER_KINDS:
        return numbers
    epoch_texts = _epoch_text_ranges(dialect, column, Span(span.start, min(span.end, epoch_text_end)))
    texts = [_iso_range(dialect, column, span, zone), *epoch_texts]
    # Only SQLite mixes the two. Its numbers sort before all text, and it would spell a bound anew for each text.
    return texts if column.kind is Kind.TEXT else texts + [f"+{column.sql} < '' AND {each}" for each in numbers]


def _calendar_range(dialect: Dialect, column: Column, span: Span, zone: ZoneInfo) -> str:
    def reading(instant: int, side: int) -> int:
        return instant if column.kind is Kind.INSTANT else wall_clock_bounds(instant, zone)[side]

    end = reading(span.end, 1) + dialect.time_slack if span.end < EPOCH_END else FOREVER
    return _readings_between(dialect, column, reading(span.start, 0) - dialect.time_slack, end)


def _readings_between(dialect: Dialect, column: Column, start: int, end: int) -> str:
    """A bound outside the dialect's calendar moves outwards: to that calendar's edge, or away altogether."""
    first, last = dialect.calendar
    bounds = []
    if start >= first:
        bounds.append(f"{column.sql} >= {_calendar_literal(dialect, column, min(start, last))}")
    if end <= last:
        bounds.append(f"{column.sql} < {_calendar_literal(dialect, column, max(end, first))}")
    return " AND ".join(bounds) or f"{column.sql} IS NOT NULL"


def _calendar_literal(dialect: Dialect, column: Column, reading: int) -> str:
    if column.kind is Kind.DATE:
        return dialect.time_literal(_day(reading + DAY - 1))
    moment = to_datetime(reading)
    return dialect.time_literal(moment if column.kind is Kind.INSTANT else moment.replace(tzinfo=None))


def _epoch_range(column: Column, span: Span, unit: Fraction) -> str:
    # What is finer than a microsecond is rounded when it is read. A four-byte float is good to a few minutes only.
    slack = {Kind.INTEGER: int(unit < 1), Kind.REAL: span.start // 2**22}.get(column.kind, 100)
    bounds = (span.start - slack) / unit, (min(span.end, EPOCH_END) + slack) / unit
    if column.kind is Kind.INTEGER:
        return _between(column.sql, *(min(ceil(bound), EPOCH_NUMBERS.end) for bound in bounds))
    return _between(column.sql, *map(float, bounds))


def _iso_range(dialect: Dialect, column: Column, span: Span, zone: ZoneInfo) -> str:
    """Text with an offset, or with T in place of a space, is in order only by its date."""
    end = _day(span.end + MAX_OFFSET + DAY) if span.end < EPOCH_END else "9999-99"
    days = _between(dialect.as_text(column), f"'{_day(span.start - MAX_OFFSET)}'", f"'{end}'")
    if (closer := dialect.iso_text_within(column, span, zone)) is None:
        return days
    inner_end = _day(min(span.end, EPOCH_END) - MAX_OFFSET)
    inner_days = _between(dialect.as_text(column), f"'{_day(span.start + MAX_OFFSET + DAY)}'", f"'{inner_end}'")
    return f"{days} AND CASE WHEN {inner_days} THEN 1 WHEN {closer} THEN 1 END = 1"


def _epoch_text_ranges(dialect: Dialect, column: Column, span: Span) -> list[str]:
    """Every unit has the same first ten digits, so one range of text holds them all."""
    seconds = Span(span.start // SECOND, span.end // SECOND + 1).within(_TEN_DIGITS)
    if not seconds.length:
        return []
    end = seconds.end if seconds.end < _TEN_DIGITS.end else "9" * 20
    digits = _between(dialect.as_text(column), f"'{seconds.start}'", f"'{end}'")
    is_no_iso_text = f"{dialect.as_text(column)} NOT LIKE '____-%'"
    return [f"{digits} AND {is_no_iso_text}"]


def _unreadable(dialect: Dialect, column: Column) -> list[str] | None:
    """None if only reading every row can tell."""
    if column.kind in TIME_KINDS:
        readings = (NO_TIME, EARLIEST + DAY), (-DAY, DAY), (EPOCH_END, FOREVER)
        return [_readings_between(dialect, column, start, end) for start, end in readings]
    if column.kind in NUMBER_KINDS:
        return [f"{column.sql} < {EPOCH_NUMBERS.start}", f"{column.sql} >= {EPOCH_NUMBERS.end}"]
    readable = dialect.surely_readable(column)
    return [f"CASE WHEN {readable} THEN 0 ELSE 1 END = 1"] if readable else None


def _between(expression: str, start: object, end: object) -> str:
    return f"{expression} >= {start} AND {expression} < {end}"


def _day(reading: int) -> date:
    return to_datetime(reading).date()
