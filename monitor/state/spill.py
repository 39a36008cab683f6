"""Sorts any number of records in bounded memory, through a temporary file."""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple, Self

import numpy as np

from monitor.arrays import Indices, Ints
from monitor.errors import StateError
from monitor.records.layout import Records
from monitor.records.operations import join
from monitor.state.ordering import Order, sortable

RUN_BYTES = 8 << 20
CHUNK_BYTES = 4 << 20
_STRIDE = 256


class _Run(NamedTuple):
    offset: int
    length: int
    majors: Ints
    minors: Ints
    """The key of every `_STRIDE`th record."""


class Spill:
    """Add records, then iterate, any number of times, over ordered chunks that never split a key."""

    def __init__(self, dtype: np.dtype[np.void], order: Order) -> None:
        self.rows = 0
        self._dtype = dtype
        self._order = order
        self._pending = [np.empty(0, dtype)]
        self._runs: list[_Run] = []
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()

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
        step = max(1, CHUNK_BYTES // spills[0]._dtype.itemsize // _STRIDE)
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
            self._file = self._file or tempfile.TemporaryFile(prefix="aucmon-")  # noqa: SIM115 - closed on exit
            offset = self._file.seek(0, 2)
            self._file.write(run.view(np.uint8).data)
            self._file.flush()
        self._runs.append(_Run(offset, len(run), *self._order.keys(run[::_STRIDE].copy())))

    def _chunks(self, majors: Ints, minors: Ints) -> Iterator[Records]:
        """The records before the first of some keys, between each two, and after the last."""
        cuts, keys = sortable(majors, minors), list(zip(majors.tolist(), minors.tolist(), strict=True))
        blocks = np.array([sortable(run.majors, run.minors).searchsorted(cuts) for run in self._runs], np.intp)
        taken = np.zeros(len(self._runs), np.intp)
        lengths = np.array([run.length for run in self._runs], np.intp)
        for index in range(len(keys) + 1):
            ends = np.minimum(blocks[:, index] * _STRIDE, lengths) if self._runs and index < len(keys) else lengths
            parts = [np.empty(0, self._dtype)]
            for number in np.flatnonzero(ends > taken):
                part = self._read(self._runs[number], int(taken[number]), int(ends[number]))
                parts.append(part[: self._order.position(part, *keys[index])] if index < len(keys) else part)
                taken[number] += len(parts[-1])
            yield self._order.sort(join(parts))

    def _read(self, run: _Run, start: int, end: int) -> Records:
        assert self._file is not None
        with using_a_temporary_file():
            self._file.seek(run.offset + start * self._dtype.itemsize)
            return np.frombuffer(self._file.read((end - start) * self._dtype.itemsize), self._dtype)


@contextmanager
def using_a_temporary_file() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", error)
        raise StateError(
            f"a temporary file cannot be used ({cause}): set TMPDIR to a folder with 100 bytes free per row"
        ) from None
