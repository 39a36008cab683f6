"""Between instants and a zone's wall clock, which is counted in microseconds as if it were UTC."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Ints, distinct
from monitor.times import DAY, HOUR, MINUTE, to_datetime

_MICROSECOND = timedelta(microseconds=1)


def from_wall_clock(readings: Ints, zone: ZoneInfo) -> Ints:
    """A repeated or skipped reading takes the offset before the change."""
    if zone.key == "UTC":
        return readings
    offsets = _offsets_by(DAY, readings, zone)
    on_days_of_change = np.flatnonzero(offsets != _offsets_by(DAY, readings, zone, at=DAY - 1))
    offsets[on_days_of_change] = _offsets_by(MINUTE, readings[on_days_of_change], zone)
    return readings - offsets


def wall_clock_bounds(instant: int, zone: ZoneInfo) -> tuple[int, int]:
    """The lowest and highest reading that may stand for an instant. They differ only around a change of offset."""
    readings = [instant + _offset_at(instant + shift, zone) for shift in (-2 * HOUR, 2 * HOUR)]
    return min(readings), max(readings)


def start_of_day(instant: int, zone: ZoneInfo) -> int:
    midnight = (instant + _offset_at(instant, zone)) // DAY * DAY
    return midnight - _offset_of_reading(midnight, zone)


def _offsets_by(step: int, readings: Ints, zone: ZoneInfo, at: int = 0) -> Ints:
    """The offset `at` this far into each reading's day or minute."""
    steps = readings // step
    seen = distinct(steps)
    offsets = np.array([_offset_of_reading(each * step + at, zone) for each in seen.tolist()], np.int64)
    return offsets.take(seen.searchsorted(steps))


def _offset_of_reading(reading: int, zone: ZoneInfo) -> int:
    return (zone.utcoffset(to_datetime(reading).replace(tzinfo=None)) or timedelta()) // _MICROSECOND


def _offset_at(instant: int, zone: ZoneInfo) -> int:
    return (to_datetime(instant).astimezone(zone).utcoffset() or timedelta()) // _MICROSECOND
