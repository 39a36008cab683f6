"""Which segment values get series of their own."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Indices, Ints, among
from monitor.records.layout import BLANK, Records
from monitor.records.names import Names, segment_field

NONE, OTHER = "(none)", "(other)"
MIN_ROWS = 50

# A change of values costs a recount, so two that are about as common must not keep changing places.
_INCUMBENCY = 1.1


class Segment(NamedTuple):
    column: str
    value: str


class SegmentGroups:
    """Group 0 is the total. Then come each column's chosen values, and its pool of the others."""

    def __init__(self, chosen: Mapping[str, Mapping[int, str]] | None = None) -> None:
        self.chosen = chosen or {}
        self._codes = [np.array(sorted(values), np.int64) for values in self.chosen.values()]
        self.segments = [
            Segment(column, value)
            for column, values in self.chosen.items()
            for value in (*(values[code] for code in sorted(values)), OTHER)
        ]

    def groups_of(self, records: Records) -> Indices | None:
        """[membership, record]"""
        if not self._codes:
            return None
        groups = np.zeros((1 + len(self._codes), len(records)), np.intp)
        first = 1
        for index, codes in enumerate(self._codes):
            values = np.ascontiguousarray(records["segment"][:, index])
            places = codes.searchsorted(values)
            groups[1 + index] = first + np.where(np.append(codes, 1).take(places) == values, places, len(codes))
            first += len(codes) + 1
        return groups


class SegmentCounts:
    """The rows of each value that has a name."""

    def __init__(self, columns: Sequence[str], names: Names) -> None:
        self._names = names
        self._counts: dict[str, Counter[int]] = {column: Counter() for column in columns}

    def add(self, records: Records, rows: Floats | None, sign: int = 1) -> None:
        for index, (column, counts) in enumerate(self._counts.items()):
            codes, which = np.unique(records["segment"][:, index], return_inverse=True)
            named = among(codes, self._named(column))
            amounts = sign * np.bincount(which, rows).astype(np.int64)
            counts.update(dict(zip(codes[named].tolist(), amounts[named].tolist(), strict=True)))

    def choose(self, most: int, present: SegmentGroups) -> SegmentGroups:
        """The commonest values; `present` itself if those are its values."""
        chosen = {}
        for column, counts in self._counts.items():
            incumbents = present.chosen.get(column, {})
            texts = {**incumbents, **self._names.of(segment_field(column)), BLANK: NONE}
            self._counts[column] = counts = Counter({code: rows for code, rows in counts.items() if code in texts})
            ranked = sorted(
                (-rows * (_INCUMBENCY if code in incumbents else 1), texts[code], code)
                for code, rows in counts.items()
                if rows >= MIN_ROWS and (code == BLANK or texts[code] not in (NONE, OTHER))
            )
            chosen[column] = {code: text for _, text, code in ranked[:most]}
        return present if chosen == present.chosen else SegmentGroups(chosen)

    def _named(self, column: str) -> Ints:
        return np.array(sorted(self._names.of(segment_field(column))), np.int64)
