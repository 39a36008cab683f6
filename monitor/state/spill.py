"""Sorts any number of records in bounded memory, through a temporary file."""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from io import BufferedRandom
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.arrays import Indices, Ints
from monitor.errors import StateError
from monitor.records.layout import Records
from monitor.records.operations import join
from monitor.state.ordering import Order, sortable

RUN_BYTES = 8 << 20
CHUNK_BYTES = 4 << 20
_STRIDE = 128


class _Run(NamedTuple):
    offset: int
    length: int
    majors: Ints
    minors: Ints
    """The key of every `_STRIDE`th record."""


class Spill(ExitStack):
    """Add records, then iterate, any number of times, over ordered chunks that never split a key."""

    def __init__(self, dtype: np.dtype[np.void], order: Order) -> None:
        super().__init__()
        self.rows = 0
        self._dtype = dtype
        self._order = order
        self._pending = [np.empty(0, dtype)]
        self._runs: list[_Run] = []

    @cached_property
    def _file(self) -> BufferedRandom:
        return self.enter_context(tempfile.TemporaryFile(prefix="aucmon-"))

    def add(self, records: Records) -> None:
        if not len(records):
            return
        self.rows += len(records)
        self._pending.append(records)
        if sum(part.nbytes for part in self._pending) >= RUN_BYTES:
            self._flush()

    def __iter__(self) -> Iterator[Records]:
        return (chunk for (chunk,) in Spill.in_step([self]))

    @staticmethod
    def in_step(spills: Sequence["Spill"]) -> Iterator[tuple[Records, ...]]:
        """Walk spills of one order together: each step has every spill's records for one range of keys."""
        if not any(spill._runs for spill in spills):
            if any(spill.rows for spill in spills):
                yield tuple(spill._sort_pending() for spill in spills)
            return
        for spill in spills:
            spill._flush()
        runs = [run for spill in spills for run in spill._runs]
        majors, minors = np.concatenate([run.majors for run in runs]), np.concatenate([run.minors for run in runs])
        # A few strides from each run, or the number of reads would grow with the square of the rows.
        step = max(4 * len(runs), CHUNK_BYTES // spills[0]._dtype.itemsize // _STRIDE)
        cuts: Indices = np.lexsort((minors, majors))[step::step]
        for chunks in zip(*(spill._chunks(majors[cuts], minors[cuts]) for spill in spills), strict=True):
            if any(map(len, chunks)):
                yield chunks

    def _sort_pending(self) -> Records:
        # Two connections deliver an ordered table's pages out of turn, and those need only be lined up.
        self._pending.sort(key=lambda part: part[self._order.major][:1].tolist())
        self._pending = [join(self._pending)]
        self._pending = [self._order.sort(self._pending[0])]
        return self._pending[0]

    def _flush(self) -> None:
        run, self._pending = self._sort_pending(), [np.empty(0, self._dtype)]
        if not len(run):
            return
        with using_a_temporary_file():
            offset = self._file.seek(0, 2)
            self._file.write(run.view(np.uint8).data)
            self._file.flush()
        self._runs.append(_Run(offset, len(run), *self._order.keys(run[::_STRIDE].copy())))

    def _chunks(self, majors: Ints, minors: Ints) -> Iterator[Records]:
        """The records before the first of some keys, between each two, and after the last."""
        cuts, size = sortable(majors, minors), self._dtype.itemsize
        # Each run is read in whole strides. What that brings from past a key waits for the next chunk.
        offsets = np.empty((len(cuts) + 2, len(self._runs)), np.intp)
        for number, run in enumerate(self._runs):
            ends = np.minimum(sortable(run.majors, run.minors).searchsorted(cuts) * _STRIDE, run.length)
            offsets[:, number] = run.offset + size * np.r_[0, ends, run.length]
        waiting = np.empty(0, self._dtype)
        for index, (starts, stops) in enumerate(pairwise(offsets)):
            records = self._order.sort(self._read(waiting, starts, stops - starts))
            end = self._order.position(records, majors[index], minors[index]) if index < len(cuts) else len(records)
            waiting = records[end:]
            yield records[:end]

    def _read(self, first: Records, offsets: Indices, sizes: Indices) -> Records:
        """Some records, followed by those in some stretches of the file."""
        data, at = np.empty(first.nbytes + sizes.sum(), np.uint8), first.nbytes
        data[:at] = first.view(np.uint8)
        with using_a_temporary_file():
            for offset, size in zip(offsets[sizes > 0].tolist(), sizes[sizes > 0].tolist(), strict=True):
                self._file.raw.seek(offset)
                at += self._file.raw.readinto(data.data[at : at + size]) or 0
        return data.view(self._dtype)


@contextmanager
def using_a_temporary_file() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", error)
        raise StateError(
            f"a temporary file cannot be used ({cause}): set TMPDIR to a folder with 100 bytes free per row"
        ) from None
