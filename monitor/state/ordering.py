"""The two orders that records are kept in."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Ints
from monitor.records.layout import Records
from monitor.records.operations import sort_by

_SIGN = np.uint64(1 << 63)


class Order(NamedTuple):
    """A key of one or two integer fields. Records may share a key."""

    major: str
    minor: str | None = None

    def sort(self, records: Records) -> Records:
        return sort_by(records, self.major, self.minor)

    def keys(self, records: Records) -> tuple[Ints, Ints]:
        return records[self.major], records[self.minor] if self.minor else np.zeros(len(records), np.int64)

    def position(self, ordered: Records, major: int, minor: int) -> int:
        """The index of the first record at or past a key."""
        majors = ordered[self.major]
        # Bisecting by hand: `searchsorted` would first copy the whole field out of the records.
        first = bisect_left(majors, major)
        if self.minor is None:
            return first
        return bisect_left(ordered[self.minor], minor, first, bisect_right(majors, major, first))

    def positions(self, ordered: Records, majors: Ints, minors: Ints) -> list[int]:
        """`position` for many keys."""
        held = np.ascontiguousarray(ordered[self.major])
        found = held.searchsorted(majors)
        if self.minor:
            for index in np.flatnonzero(held.searchsorted(majors, "right") > found):
                if ordered[self.minor][found[index]] < minors[index]:
                    found[index] = self.position(ordered, majors[index], minors[index])
        return list(found.tolist())

    def cut_points(self, ordered: Records, size: int) -> list[int]:
        """Where pieces of about `size` records start, such that equal keys stay together."""
        starts = np.arange(0, len(ordered), size)
        majors, minors = self.keys(ordered)
        splits_a_key = (starts > 0) & (majors[starts] == majors[starts - 1]) & (minors[starts] == minors[starts - 1])
        for index in np.flatnonzero(splits_a_key):
            starts[index] = self.position(ordered, majors[starts[index]], minors[starts[index]])
        return list(dict.fromkeys(starts.tolist()))


BY_TIME = Order("time", "id")
BY_ID = Order("id")


def sortable(majors: Ints, minors: Ints) -> NDArray[np.bytes_]:
    """Pairs as 16 bytes that compare in the pairs' order, which lets NumPy sort and search them."""
    pairs = np.stack([majors, minors], axis=1).view(np.uint64) ^ _SIGN
    return pairs.astype(">u8").view("S16").ravel()
