"""Narrows a range of ISO text to the second without parsing it, since a server would fail on one bad value."""

from zoneinfo import ZoneInfo

from monitor.source.decoding.instants import EPOCH_END
from monitor.source.decoding.zones import wall_clock_bounds
from monitor.times import Span, to_datetime


def digits_within(text: str, span: Span, zone: ZoneInfo) -> str:
    """`Dialect.iso_text_within` for an expression. Text with an offset other than zero always passes."""
    digits = f"concat(substr({text}, 1, 10), substr({text}, 12, 8))"
    ending = f"upper(substr({text}, 20))"

    def within(start: int, end: int) -> str:
        first, last = (f"'{to_datetime(reading):%Y-%m-%d%H:%M:%S}'" for reading in (start, end - 1))
        return f"{digits} >= {first}" + (f" AND {digits} <= {last}" if span.end < EPOCH_END else "")

    def ends_like(*patterns: str) -> str:
        return " OR ".join(f"{ending} LIKE '{pattern}'" for pattern in patterns)

    end = min(span.end, EPOCH_END)
    return f"""CASE WHEN {text} NOT LIKE '____-__-_____:__:__%' THEN true
        WHEN {ends_like("%Z%", "%UTC%", "%+00:00", "%+00")} THEN {within(span.start, end)}
        WHEN {ends_like("%+%", "%-%")} THEN true
        ELSE {within(wall_clock_bounds(span.start, zone)[0], wall_clock_bounds(end, zone)[1])} END"""
