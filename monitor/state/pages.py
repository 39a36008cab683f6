"""Records in order, cut into small blobs whose directory is in memory.

Reading or rewriting a record costs one page however many there are, and a scan moves whole pages into NumPy.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from math import ceil

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from monitor.arrays import Indices, Ints, Mask, among, distinct, starts_of_runs
from monitor.records.layout import Records
from monitor.records.operations import join, pick
from monitor.state.blobs import Blob, BlobTable
from monitor.state.ordering import Order, sortable
from monitor.state.read_ahead import read_ahead
from monitor.times import Span

PAGE_BYTES = 16_000
_PAGES_AT_ONCE = 256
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
        self._recent = lru_cache(_CACHED_PAGES)(lambda blob_id: table.read([blob_id])[0])

    def pages_in(self, start: int, end: int) -> range:
        """Those that may hold a major key in [start, end)."""
        first, past = self._majors.searchsorted((start, end)).tolist()
        return range(max(0, first - 1), past)

    def scan(self, start: int, end: int, stride: int = 1) -> Iterator[Records]:
        """The records whose major key is in [start, end), in order. A stride skips pages, but never the last."""
        pages = np.array(self.pages_in(start, end)[::-stride][::-1], np.intp)
        parts = map(self._read, _in_parts(pages))
        for records in read_ahead(parts) if len(pages) > 4 * _PAGES_AT_ONCE else parts:
            low, high = (self._order.position(records, major, _LOWEST) for major in (start, end))
            if low < high:
                yield records[low:high]

    def find(self, keys: Records) -> Records:
        """The records of the keys' ids, in the pages where the keys belong."""
        found = [np.empty(0, self._dtype)]
        if len(keys) and len(self._directory):
            keys = self._order.sort(keys)
            pages, majors, wanted = self._pages_of(keys), keys[self._order.major], Keys(keys, self._order)
            first = starts_of_runs(pages)
            bounds = np.stack([self._directory[pages[first], 0], majors[first], majors[np.roll(first, -1)]], axis=1)
            found += [pick(near, wanted.positions_in(near)) for near in map(self._between, _in_parts(bounds))]
        return join(found)

    def append(self, ordered: Records) -> None:
        """Add records whose keys come after all that are here."""
        if len(ordered):
            with self._table.store.writing() as connection:
                self._rewrite(connection, np.empty(0, np.intp), ordered)

    def edit(self, removed: Records, added: Records) -> None:
        """Remove what `find(removed)` gives, then add. A few pages go in each transaction, so this is not atomic."""
        added = self._order.sort(added)
        if not len(self._directory):
            self.append(added)
            return
        unwanted, homes = Keys(removed, self._order), self._pages_of(added)
        for some, held in self._last_first(distinct(np.concatenate([self._pages_of(removed), homes]))):
            arriving = added[homes.searchsorted(some[0]) : homes.searchsorted(some[-1], "right")]
            records = self._order.sort(join([pick(held, unwanted.absent_from(held)), arriving]))
            with self._table.store.writing() as connection:
                self._rewrite(connection, some, records)

    def drop(self, span: Span, along: Callable[[sa.Connection, Records], None]) -> Iterator[Records]:
        """Remove a span's records, and give what each transaction removed. `along` runs within each."""
        pages = self.pages_in(*span) if self._order.major == "time" else range(len(self._directory))
        for some, held in self._last_first(np.array(pages, np.intp)):
            inside = (held["time"] >= span.start) & (held["time"] < span.end)
            if len(dropped := pick(held, inside)):
                with self._table.store.writing() as connection:
                    self._rewrite(connection, some, pick(held, ~inside))
                    along(connection, dropped)
                yield dropped

    def _last_first(self, pages: Indices) -> Iterator[tuple[Indices, Records]]:
        """In parts. Rewriting one leaves the positions of those still to come as they are."""
        return ((some, self._read(some)) for some in reversed(_in_parts(pages)))

    def _cut(self, ordered: Records, start: int, end: int) -> list[int]:
        """Where the pages of some records start."""
        # A page may grow past its size before it splits, so that scattered inserts leave no slivers.
        if end - start <= 1.5 * self._capacity:
            return [start] if start < end else []
        size = ceil((end - start) / ceil((end - start) / self._capacity))
        return [start + offset for offset in self._order.cut_points(ordered[start:end], size)]

    def _rewrite(self, connection: sa.Connection, old_pages: Indices, records: Records) -> None:
        """Put records in the place of some pages, or after all. Neighbouring pages are cut anew as one."""
        directory, data, size = self._directory, records.view(np.uint8).data, self._dtype.itemsize
        after_gaps = directory[old_pages[1:][np.diff(old_pages) > 1]].tolist()
        fences = [self._order.position(records, major, minor) for _, major, minor in after_gaps]
        starts = [start for piece in pairwise([0, *fences, len(records)]) for start in self._cut(records, *piece)]
        majors, minors = (keys.tolist() for keys in self._order.keys(pick(records, np.array(starts, np.intp))))
        pages = zip(majors, minors, pairwise([*starts, len(records)]), strict=True)
        written = [Blob(major, minor, data[start * size : end * size]) for major, minor, (start, end) in pages]
        ids = self._table.write(connection, written, directory[old_pages, 0].tolist())
        first, past = (old_pages[0], old_pages[-1] + 1) if len(old_pages) else (len(directory), len(directory))
        entries = np.array([ids, majors, minors], np.int64).T
        entries = np.concatenate([np.delete(directory[first:past], old_pages - first, axis=0), entries])
        entries = entries[np.lexsort((entries[:, 2], entries[:, 1]))]
        self._set_directory(np.concatenate([directory[:first], entries, directory[past:]]))

    def _set_directory(self, directory: Ints) -> None:
        self._directory = directory
        self._majors = np.ascontiguousarray(directory[:, 1])
        self._fences: NDArray[np.bytes_] | None = None

    def _pages_of(self, keys: Records) -> Indices:
        majors, minors = self._order.keys(keys)
        pages = (self._majors.searchsorted(majors, "right") - 1).clip(0)
        if self._order.minor and (tied := self._majors[pages] == majors).any():
            if self._fences is None:
                self._fences = sortable(self._majors, self._directory[:, 2])
            pages[tied] = (self._fences.searchsorted(sortable(majors[tied], minors[tied]), "right") - 1).clip(0)
        return pages

    def _between(self, bounds: Ints) -> Records:
        """From rows of a page's id, a lowest and a highest major key, the records that lie within those."""
        wanted, size = {blob_id: keys for blob_id, *keys in bounds.tolist()}, self._dtype.itemsize
        pieces = dict.fromkeys(wanted, b"")
        for blob_id, data in self._table.each(list(wanted)):
            majors, (low, high) = np.frombuffer(data, self._dtype)[self._order.major].copy().data, wanted[blob_id]
            pieces[blob_id] = data[bisect_left(majors, low) * size : bisect_right(majors, high) * size]
        return np.frombuffer(b"".join(pieces.values()), self._dtype)

    def _read(self, pages: Indices) -> Records:
        ids = self._directory[pages, 0].tolist()
        data = self._table.read(ids) if len(ids) > _CACHED_PAGES // 8 else map(self._recent, ids)
        return np.frombuffer(b"".join(data), self._dtype)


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
        positions = positions_of(near, np.ascontiguousarray(majors)) if len(near) else near
        return positions if self._ids is None else positions[among(ordered["id"][positions], self._ids)]

    def absent_from(self, ordered: Records) -> Mask:
        """Which of the records have none of these keys."""
        absent = np.ones(len(ordered), bool)
        absent[self.positions_in(ordered)] = False
        return absent


def _in_parts(pages: Ints) -> list[Ints]:
    return [pages[first : first + _PAGES_AT_ONCE] for first in range(0, len(pages), _PAGES_AT_ONCE)]


def positions_of(wanted: Ints, ordered: Ints) -> Indices:
    """Of every occurrence of some distinct values."""
    starts = ordered.searchsorted(wanted)
    lengths = ordered.searchsorted(wanted, "right") - starts
    positions: Indices = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    return positions
