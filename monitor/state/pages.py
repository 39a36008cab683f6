"""Records in order, cut into small blobs whose directory is in memory.

Reading or rewriting a record costs one page however many there are, and a scan moves whole pages into NumPy.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil

import numpy as np

from monitor.arrays import Indices, Ints, Mask, among, distinct
from monitor.records.layout import Records
from monitor.records.operations import join, pick
from monitor.state.blobs import Blob, BlobTable
from monitor.state.ordering import Order, sortable
from monitor.state.read_ahead import read_ahead

PAGE_BYTES = 16_000
_PAGES_AT_ONCE = 256
_PAGES_SEARCHED_AT_ONCE = 48
_CACHED_PAGES = 64
_LOWEST = np.iinfo(np.int64).min


class Pages:
    def __init__(self, table: BlobTable, dtype: np.dtype[np.void], order: Order) -> None:
        self._table = table
        self._dtype = dtype
        self._order = order
        self._capacity = max(8, PAGE_BYTES // dtype.itemsize)
        self._set_directory(table.directory())
        # Each poll moves every window's edges a little way through the same few pages.
        self._recent: dict[int, bytes] = {}

    @property
    def rough_size(self) -> int:
        return len(self._directory) * self._capacity

    def pages_in(self, start: int, end: int) -> range:
        """Those that may hold a major key in [start, end)."""
        first, past = self._majors.searchsorted((start, end)).tolist()
        return range(max(0, first - 1), past)

    def scan(self, start: int, end: int, stride: int = 1) -> Iterator[Records]:
        """The records whose major key is in [start, end), in order. A stride skips pages, but never the last."""
        pages = np.array(self.pages_in(start, end)[::-stride][::-1], np.intp)
        parts = self._read_in_parts(pages, _PAGES_AT_ONCE)
        for records in read_ahead(parts) if len(pages) > 4 * _PAGES_AT_ONCE else parts:
            low, high = (self._order.position(records, major, _LOWEST) for major in (start, end))
            if low < high:
                yield records[low:high]

    def find(self, keys: Records) -> Records:
        """The records of the keys' ids, in the pages where the keys belong."""
        found = [np.empty(0, self._dtype)]
        if len(keys) and len(self._directory):
            pages, wanted = distinct(self._pages_of(keys)), Keys(keys, self._order)
            # Parts that fit the processor's cache, since only a few records of each are wanted.
            parts = self._read_in_parts(pages, _PAGES_SEARCHED_AT_ONCE)
            found += [pick(records, wanted.positions_in(records)) for records in parts]
        return join(found)

    def append(self, ordered: Records) -> None:
        """Add records whose keys come after all that are here."""
        if len(ordered):
            self._rewrite(np.empty(0, np.intp), ordered, self._cut(ordered, 0, len(ordered)))

    def edit(self, removed: Records, added: Records) -> None:
        """Remove what `find(removed)` gives, then add. A few pages go in each transaction, so this is not atomic."""
        added = self._order.sort(added)
        if not len(self._directory):
            self.append(added)
            return
        unwanted, homes = Keys(removed, self._order), self._pages_of(added)
        pages = distinct(np.concatenate([self._pages_of(removed), homes]))
        # Last pages first, so that the positions of those still to come stay as they are.
        for first in reversed(range(0, len(pages), _PAGES_AT_ONCE)):
            some = pages[first : first + _PAGES_AT_ONCE]
            held = self._read(some)
            arriving = added[homes.searchsorted(some[0]) : homes.searchsorted(some[-1], "right")]
            records = self._order.sort(join([pick(held, unwanted.absent_from(held)), arriving]))
            fences = self._order.positions(records, self._directory[some[1:], 1], self._directory[some[1:], 2])
            pieces = pairwise([0, *fences, len(records)])
            self._rewrite(some, records, [start for piece in pieces for start in self._cut(records, *piece)])

    def _cut(self, ordered: Records, start: int, end: int) -> list[int]:
        """Where the pages of some records start."""
        # A page may grow past its size before it splits, so that scattered inserts leave no slivers.
        if end - start <= 1.5 * self._capacity:
            return [start] if start < end else []
        size = ceil((end - start) / ceil((end - start) / self._capacity))
        return [start + offset for offset in self._order.cut_points(ordered[start:end], size)]

    def _rewrite(self, old_pages: Indices, records: Records, starts: list[int]) -> None:
        store, data, size = self._table.store, records.view(np.uint8).data, self._dtype.itemsize
        majors, minors = (keys.tolist() for keys in self._order.keys(pick(records, np.array(starts, np.intp))))
        written = [
            Blob(store.new_blob_id(), major, minor, data[start * size : end * size])
            for major, minor, (start, end) in zip(majors, minors, pairwise([*starts, len(records)]), strict=True)
        ]
        with store.writing() as connection:
            self._table.write(connection, written, self._directory[old_pages, 0].tolist())
        entries = np.array([blob[:3] for blob in written], np.int64).reshape(-1, 3)
        remaining = np.delete(self._fences, old_pages)
        places = remaining.searchsorted(sortable(entries[:, 1], entries[:, 2]))
        self._set_directory(np.insert(np.delete(self._directory, old_pages, axis=0), places, entries, axis=0))

    def _set_directory(self, directory: Ints) -> None:
        self._directory = directory
        self._majors = np.ascontiguousarray(directory[:, 1])
        self._fences = sortable(directory[:, 1], directory[:, 2])

    def _pages_of(self, keys: Records) -> Indices:
        majors, minors = self._order.keys(keys)
        pages = (self._majors.searchsorted(majors, "right") - 1).clip(0)
        if self._order.minor and (tied := self._majors[pages] == majors).any():
            pages[tied] = (self._fences.searchsorted(sortable(majors[tied], minors[tied]), "right") - 1).clip(0)
        return pages

    def _read_in_parts(self, pages: Indices, size: int) -> Iterator[Records]:
        return (self._read(pages[first : first + size]) for first in range(0, len(pages), size))

    def _read(self, pages: Indices) -> Records:
        ids = self._directory[pages, 0].tolist()
        if len(ids) > _CACHED_PAGES // 4:
            return np.frombuffer(b"".join(self._table.read(ids)), self._dtype)
        missing = [blob_id for blob_id in ids if blob_id not in self._recent]
        self._recent |= zip(missing, self._table.read(missing), strict=True)
        self._recent |= {blob_id: self._recent.pop(blob_id) for blob_id in ids}
        while len(self._recent) > _CACHED_PAGES:
            del self._recent[next(iter(self._recent))]
        return np.frombuffer(b"".join(self._recent[blob_id] for blob_id in ids), self._dtype)


class Keys:
    """Finds a few ids among many ordered records, looking only where their major keys are."""

    def __init__(self, keys: Records, order: Order) -> None:
        self._major = order.major
        self._majors = distinct(keys[order.major])
        self._ids = distinct(keys["id"]) if order.minor else None

    def positions_in(self, ordered: Records) -> Indices:
        if not len(ordered):
            return np.empty(0, np.intp)
        majors = ordered[self._major]
        near = self._majors[self._majors.searchsorted(majors[0]) : self._majors.searchsorted(majors[-1], "right")]
        if not len(near):
            return np.empty(0, np.intp)
        majors = np.ascontiguousarray(majors)
        starts = majors.searchsorted(near)
        lengths = majors.searchsorted(near, "right") - starts
        positions: Indices = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
        return positions if self._ids is None else positions[among(ordered["id"][positions], self._ids)]

    def absent_from(self, ordered: Records) -> Mask:
        """Which of the records have none of these keys."""
        absent = np.ones(len(ordered), bool)
        absent[self.positions_in(ordered)] = False
        return absent
