"""Reads times: native ones, ISO 8601 text, and epoch numbers from seconds to nanoseconds."""

import re
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.source.decoding.cells import Cells
from monitor.source.decoding.texts import ALL, Letters, Rows, Texts
from monitor.source.decoding.zones import from_wall_clock
from monitor.source.relation import NUMBER_KINDS, Kind
from monitor.times import DAY, HOUR, MINUTE, NO_TIME, SECOND, Span

UNREADABLE = NO_TIME + 1
"""Something is there, but it is no time. NO_TIME means that nothing is."""

EARLIEST = int(np.datetime64("1901-01-01", "us").astype(np.int64))
"""An earlier date is a stand-in for none, such as a zero date or 1900-01-01. So is the epoch itself."""
EPOCH_START = 10**8 * SECOND
EPOCH_END = 1000 * EPOCH_START
"""Epoch numbers run from March 1973 to the year 5138, so that a number's size tells its unit."""
EPOCH_UNITS = tuple(Fraction(SECOND, 1000**power) for power in range(4))
"""Seconds, milliseconds, microseconds and nanoseconds."""
EPOCH_NUMBERS = Span(EPOCH_START // SECOND, 9 * 10**18)
"""Those that are times. Nanoseconds end in 2255, short of the largest 64-bit integer, which often stands for never."""
MAX_OFFSET = 15 * HOUR

_CALENDAR_END = int(np.datetime64("10000-01-01", "us").astype(np.int64))
_MAX_LENGTH = 48
_UTC = ZoneInfo("UTC")

# These match a text's shape, in which every digit is a zero.
_EPOCH = re.compile(rb"(0{10}|0{13}|0{16}|0{19})(\.0*)?\s*")
_IN_TIMES = np.isin(np.arange(256), list(b"0-+:., \t\n\r\f\vTZUCtzucinfy"))
_BLANK = re.compile(rb"\s*")
_ISO = re.compile(
    rb"""(?P<year>0000)-(?P<month>00)-(?P<day>00)
    (?:[\sT]+(?P<hour>00):(?P<minute>00)(?::(?P<second>00)(?:[.,](?P<fraction>0{1,6})0*)?)?
       \s*(?P<zone>Z|UTC|(?P<sign>[+-])(?P<zone_hour>00)(?::?(?P<zone_minute>00))?)?)?\s*""",
    re.VERBOSE | re.IGNORECASE,
)


def read_instants(cells: Cells, zone: ZoneInfo) -> Ints:
    """Each value as an instant, NO_TIME or UNREADABLE. Times without an offset are in `zone`."""
    if cells.kind in NUMBER_KINDS:
        return _from_epoch(cells.numbers())
    zone = _UTC if cells.kind is Kind.INSTANT else zone
    instants = np.full(cells.size, NO_TIME)
    for rows, values in cells.parts:
        if not isinstance(values, np.ndarray):
            instants[rows] = _from_texts(Texts.of(values), zone)
        elif values.dtype.kind == "M":
            instants[rows] = _from_calendar(values.view(np.int64), zone)
        else:
            instants[rows] = _from_epoch(values.astype(np.float64)) if values.dtype.kind in "if" else UNREADABLE
    return instants


def _from_epoch(numbers: Floats) -> Ints:
    instants = np.where(numbers > 0, UNREADABLE, NO_TIME)
    for unit in EPOCH_UNITS:
        rows = (numbers >= EPOCH_START // unit) & (numbers < min(EPOCH_END // unit, EPOCH_NUMBERS.end))
        instants[rows] = np.rint(numbers[rows] * unit.numerator / unit.denominator)
    return instants


def _from_calendar(readings: Ints, zone: ZoneInfo) -> Ints:
    instants = from_wall_clock(readings.clip(EARLIEST - DAY, _CALENDAR_END - 1), zone)
    instants[(instants < EARLIEST) | (instants == 0) | (readings == 0)] = NO_TIME
    instants[readings >= _CALENDAR_END] = UNREADABLE
    return instants


def _from_texts(texts: Texts, zone: ZoneInfo) -> Ints:
    """A column has few shapes of text, and within one shape every field is in a fixed place."""
    instants = np.full(len(texts), NO_TIME)
    for equally_long, letters in texts.by_length():
        read = np.empty(len(letters), np.int64)
        for shape, rows in _by_shape(letters):
            read[rows] = _from_one_shape(letters[rows], shape, zone)
        instants[equally_long] = read
    return instants


def _by_shape(letters: Letters) -> list[tuple[bytes, Rows]]:
    digits = letters - np.uint8(ord("0"))
    shapes = letters - digits * (digits <= 9)
    if (shapes[1:] == shapes[:-1]).all():
        return [(shapes[0].tobytes(), ALL)]
    # Or a column of ids would have a shape for each row.
    shapes[~_IN_TIMES.take(shapes).all(axis=1)] = ord("?")
    listed = shapes.view(f"V{letters.shape[1]}").ravel().tolist()
    numbers = {shape: number for number, shape in enumerate(set(listed))}
    which = np.fromiter(map(numbers.__getitem__, listed), np.intp, len(listed))
    return list(zip(numbers, np.split(which.argsort(kind="stable"), np.bincount(which).cumsum()[:-1]), strict=True))


def _from_one_shape(letters: Letters, shape: bytes, zone: ZoneInfo) -> Ints | int:
    is_first_zero = letters[:, 0] == ord("0")
    if _BLANK.fullmatch(shape) or shape == b"-infinity":
        return NO_TIME
    if len(shape) > _MAX_LENGTH:
        return UNREADABLE
    if fields := _ISO.fullmatch(shape):
        return _from_iso(letters, fields, zone)
    if _EPOCH.fullmatch(shape):
        return np.where(is_first_zero, UNREADABLE, _from_epoch(letters.view(f"S{len(shape)}")[:, 0].astype(np.float64)))
    return np.where(is_first_zero & (shape == b"0"), NO_TIME, UNREADABLE)


def _from_iso(letters: Letters, fields: re.Match[bytes], zone: ZoneInfo) -> Ints:
    def field(name: str) -> Ints:
        number = np.zeros(len(letters), np.int32)
        for place in range(*fields.span(name)):
            number = number * np.int32(10) + (letters[:, place] - np.uint8(ord("0")))
        return number.astype(np.int64)

    year, month, day, hour, minute, second = map(field, ("year", "month", "day", "hour", "minute", "second"))
    months = (year - 1970) * 12 + month - 1
    first_days = np.arange(months.min(), months.max() + 2).astype("M8[M]").astype("M8[D]").view(np.int64)
    months -= months.min()
    days = first_days.take(months) + day - 1
    offset = field("zone_hour") * HOUR + field("zone_minute") * MINUTE
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (days < first_days.take(months + 1))
    valid &= (hour < 24) & (minute < 60) & (second < 60) & (offset <= MAX_OFFSET)
    readings = days * DAY + hour * HOUR + minute * MINUTE + second * SECOND
    readings += field("fraction") * 10 ** (6 - len(fields["fraction"] or b""))
    readings += offset if fields["sign"] == b"-" else -offset
    return np.where(valid | (year == 0), _from_calendar(readings, _UTC if fields["zone"] else zone), UNREADABLE)
