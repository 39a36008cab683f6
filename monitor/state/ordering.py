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

    def cut_points(self, ordered: Records, size: int) -> list[int]:
        """Where pieces of about `size` records start, such that equal keys stay together."""
        starts = np.arange(0, len(ordered), size)
        majors = ordered[self.major]
        for index in np.flatnonzero(majors[starts] == majors[starts - 1]):
            first = ordered[starts[index]]
            starts[index] = self.position(ordered, first[self.major], first[self.minor] if self.minor else 0)
        return list(dict.fromkeys(starts.tolist()))


BY_TIME = Order("time", "id")
BY_ID = Order("id")


def sortable(majors: Ints, minors: Ints) -> NDArray[np.bytes_]:
    """Pairs as 16 bytes that compare in the pairs' order, which lets NumPy sort and search them."""
    pairs = np.stack([majors, minors], axis=1).view(np.uint64) ^ _SIGN
    return pairs.astype(">u8").view("S16").ravel()
