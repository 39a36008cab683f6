"""Which groups a record is counted in: the total, and one value of each segment column."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from monitor.arrays import Indices
from monitor.records.layout import Records

NONE, OTHER = "(none)", "(other)"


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
