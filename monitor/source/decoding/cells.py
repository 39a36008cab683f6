"""One column of a page of rows, whichever way it crossed the wire, and its reading as numbers or names."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Ints, Mask, distinct
from monitor.source.decoding.texts import ALL, Rows, Texts
from monitor.source.relation import NUMBER_KINDS, Kind

Values: TypeAlias = NDArray[Any] | Sequence[str]
"""An array of booleans, integers, doubles, datetimes or 16-byte UUIDs; or texts."""

_MAX_EXACT_POWER = 22
_MAX_PLAIN_DIGITS = 40


class Part(NamedTuple):
    rows: Rows
    values: Values


@dataclass(frozen=True)
class Cells:
    """The values by type. A NULL is in no part, or is a blank text or a NaN."""

    size: int
    kind: Kind
    parts: Sequence[Part]

    @classmethod
    def of_array(cls, values: NDArray[Any], kind: Kind, present: Mask | None = None) -> "Cells":
        if kind is Kind.REAL:
            values = shortest_decimals(values.astype(np.float32))
        rows = ALL if present is None or present.all() else np.flatnonzero(present)
        return cls(len(values), kind, [Part(rows, values[rows])])

    @classmethod
    def of_texts(cls, texts: Sequence[str], kind: Kind) -> "Cells":
        """Values that the database spelled: NULL as blank, and bytes in hexadecimal."""
        if kind is Kind.BYTES:
            return cls.of_objects([bytes.fromhex(text) for text in texts], kind)
        if kind in (Kind.REAL, Kind.DOUBLE):
            return cls.of_array(_parse_floats(texts), kind)
        if kind is Kind.INTEGER and (numbers := (packed := Texts.of(texts)).integers()) is not None:
            return cls.of_array(numbers, kind, packed.lengths > 0)
        return cls(len(texts), kind, [Part(ALL, texts)])

    @classmethod
    def of_objects(cls, values: Sequence[Any], kind: Kind) -> "Cells":
        """Values as a driver gives them."""
        types = set(map(type, values))
        if len(types) == 1 and NoneType not in types:
            return cls(len(values), kind, [Part(ALL, _of_one_type(values, kind))])
        objects = np.fromiter(values, object, len(values))
        type_of = np.fromiter(map(id, map(type, values)), np.intp, len(values))
        groups = (np.flatnonzero(type_of == id(each)) for each in types - {NoneType})
        return cls(len(values), kind, [Part(rows, _of_one_type(objects[rows].tolist(), kind)) for rows in groups])

    def numbers(self) -> Floats:
        """NaN where there is no number."""
        numbers = np.full(self.size, np.nan)
        for rows, values in self.parts:
            if not isinstance(values, np.ndarray):
                numbers[rows] = _parse_floats(values)
            elif values.dtype.kind in "bif":
                numbers[rows] = values
        return numbers

    def filled(self) -> Mask:
        """Where there is a value."""
        filled = np.zeros(self.size, bool)
        for rows, values in self.parts:
            if isinstance(values, np.ndarray):
                filled[rows] = ~np.isnan(values) if values.dtype.kind == "f" else True
            else:
                filled[rows] = np.fromiter(map(bool, map(str.strip, values)), bool, len(values))
        return filled

    def coded(self, code_of: Callable[[str], int]) -> Ints:
        """The code of each value's text, asked for once per distinct value."""
        codes = np.full(self.size, code_of(""), np.int64)
        for rows, values in self.parts:
            if isinstance(values, np.ndarray):
                choices = distinct(values) if values.dtype.kind == "i" else np.unique(values)
                which = choices.searchsorted(values)
                codes[rows] = np.array([code_of(text) for text in self.texts(choices)], np.int64).take(which)
            else:
                spellings = list(set(values))
                known = dict(zip(spellings, map(code_of, self.texts(spellings)), strict=True))
                codes[rows] = np.fromiter(map(known.__getitem__, values), np.int64, len(values))
        return codes

    def texts(self, values: Values) -> Sequence[str]:
        """Values of one part, each in its one spelling."""
        if isinstance(values, np.ndarray):
            return [spell(value) for value in values.tolist()]
        if self.kind in NUMBER_KINDS and self.kind is not Kind.INTEGER:
            return [text and spell(Decimal(text)) for text in values]
        return values if isinstance(values, Texts) and values.is_trimmed() else list(map(str.strip, values))

    def examples(self, wanted: Mask, count: int = 3) -> list[str]:
        """A few of the wanted values, short enough for a message."""
        found: list[str] = []
        in_no_part = wanted.copy()
        for rows, values in self.parts:
            in_no_part[rows] = False
            found += [str(values[index])[:40] or "NULL" for index in np.flatnonzero(wanted[rows])[:100]]
        return list(dict.fromkeys(found + ["NULL"] * bool(in_no_part.any())))[:count]


Page: TypeAlias = Iterable[Cells]
"""The columns of some rows, to be gone through once."""


def spell(value: object) -> str:
    """The text of a value, which is the same whichever type a database chose for it."""
    match value:
        case bool():
            return str(value).lower()
        case float() | Decimal():
            return _spell_number(Decimal(str(value)))
        case datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case dict() | list():
            return json.dumps(value, default=str)
        case bytes() | bytearray() | memoryview():
            raw = bytes(value)
            if len(raw) == 16:
                return raw.hex()
            if raw in (b"\0", b"\1"):
                return str(raw[0])
            # Trimming bytes that are no text would make distinct ids equal.
            text = raw.decode(errors="surrogateescape")
            return text.strip() if text.isprintable() else raw.hex()
    return "" if value is None else str(value).strip()


def shortest_decimals(reals: NDArray[np.float32]) -> Floats:
    """Each four-byte float as the shortest decimal that names it, so that a stored 0.7 meets a threshold of 0.7."""
    doubles = reals.astype(np.float64)
    rows = np.flatnonzero(np.isfinite(doubles) & (doubles != 0))
    magnitudes = np.floor(np.log10(np.abs(doubles[rows]))).astype(np.intp)
    # Dividing by a power of ten rounds as parsing does only while that power is itself exact.
    ordinary = (magnitudes >= 8 - _MAX_EXACT_POWER) & (magnitudes <= 5)
    extreme = rows[~ordinary]
    doubles[extreme] = reals[extreme].astype(str).astype(np.float64)
    rows, magnitudes = rows[ordinary], magnitudes[ordinary]
    powers = np.array([float(10**power) for power in range(_MAX_EXACT_POWER + 1)])
    exact, wanted = doubles[rows], reals[rows]
    shortest = exact
    for digits in (9, 8, 7, 6):
        scale = powers.take(digits - 1 - magnitudes)
        rounded = np.rint(exact * scale) / scale
        shortest = np.where(rounded.astype(np.float32) == wanted, rounded, shortest)
    doubles[rows] = shortest
    return doubles


def _spell_number(number: Decimal) -> str:
    if number.is_nan():
        return ""
    if not number.is_finite() or abs(number.adjusted()) > _MAX_PLAIN_DIGITS:
        return str(float(number))
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _of_one_type(values: Sequence[Any], kind: Kind) -> Values:
    first = values[0]
    if isinstance(first, str):
        return values
    if kind is Kind.TEXT and isinstance(first, bytes | memoryview):
        return [str(value, "utf-8", "backslashreplace") for value in values]
    if isinstance(first, bool | int | float):
        try:
            return np.fromiter(values, type(first), len(values))
        except OverflowError:
            pass
    return [spell(value) for value in values]


def _parse_floats(texts: Sequence[str]) -> Floats:
    try:
        return np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return np.fromiter(map(_float_or_nan, texts), np.float64, len(texts))


def _float_or_nan(text: str) -> float:
    try:
        return float(text or "nan")
    except ValueError:
        return np.nan
