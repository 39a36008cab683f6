"""A ledger as each of the models in it sees it."""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np

from monitor.arrays import distinct
from monitor.evaluate.windows.chunks import RecordStore
from monitor.records.fields import MEMBER
from monitor.records.layout import Records, text_code
from monitor.records.members import NAMELESS, by_member, check_member_count
from monitor.records.operations import join, pick
from monitor.state.ordering import Order
from monitor.state.spill import using_a_temporary_file
from monitor.sync.merging import differing
from monitor.sync.model_state import ModelState
from monitor.times import ALWAYS, Span

_ORDER = Order("time")
_PIECE_ROWS = 360
_PIECES_AT_ONCE = 256
_CHUNKS_AT_ONCE = 4


class _File(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()


class Whole:
    """The ledger of one model."""

    def __init__(self, state: ModelState[Any], records: RecordStore) -> None:
        self.by_name: dict[str, RecordStore] = {state.name: records}
        self._state = state

    def of(self, name: str) -> RecordStore:
        return self.by_name[name]

    def change(self, old: Records, new: Records) -> Iterator[tuple[str, Records, Records]]:
        """Follow a change that the ledger has just had, and say what it is to each model."""
        yield self._state.name, old, new


class Split(Whole):
    """A fleet's ledger is in order of time, so its members read a copy that is in order of member.

    The copy is SQLite's nameless temporary file, which takes little memory and cannot outlast the process.
    """

    def __init__(self, state: ModelState[Any], records: RecordStore) -> None:
        self.by_name, self._state = {}, state
        self._file = sqlite3.connect("", factory=_File, check_same_thread=False)
        self._file.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; CREATE TABLE pieces (data)")
        self._parts: dict[int, tuple[str, _Part]] = {}
        chunks = records.scan(ALWAYS)
        while some := list(islice(chunks, _CHUNKS_AT_ONCE)):
            for code, own in by_member(join(some)):
                self._named(code)[1].replace(own[:0], own)

    def of(self, name: str) -> RecordStore:
        """Also of a member that has no rows."""
        return self.by_name.get(name) or self._new_part()

    def change(self, old: Records, new: Records) -> Iterator[tuple[str, Records, Records]]:
        # A change holds all records of its ids, also those of members that only share an id.
        olds, news = (dict(by_member(pick(one, differing(one, other)))) for one, other in ((old, new), (new, old)))
        for code in olds | news:
            (name, part), both = self._named(code), (olds.get(code, old[:0]), news.get(code, new[:0]))
            part.replace(*both)
            yield name, *both

    def _named(self, code: int) -> tuple[str, "_Part"]:
        if code not in self._parts:
            check_member_count(len(self._parts) + 1)
            values = {text_code(NAMELESS): NAMELESS} | self._state.names.of(MEMBER.name)
            # A PostgreSQL state cannot hold a NUL.
            value = values.get(code, f"({code:x})").replace("\0", "\\0")
            name, part = self._parts[code] = f"{self._state.name}/{value}", self._new_part()
            self.by_name[name] = part
        return self._parts[code]

    def _new_part(self) -> "_Part":
        return _Part(self._file, self._state.stored.layout.dtype)


def parts_of(state: ModelState[Any], records: RecordStore) -> Whole:
    return (Split if state.model.is_fleet else Whole)(state, records)


class _Part:
    """One member's records in order of time, cut into pieces. Those of one time are in one piece."""

    def __init__(self, file: sqlite3.Connection, dtype: np.dtype[np.void]) -> None:
        self._file, self._dtype = file, dtype
        self._lasts: list[int] = []
        """The last time in each piece."""
        self._rows: list[int | None] = []

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        rows = self._rows[bisect_left(self._lasts, span.start) : bisect_left(self._lasts, span.end - 1) + 1]
        stride = max(1, len(rows) // _PIECES_AT_ONCE) if sample else 1
        rows = rows[::-stride][::-1]
        for first in range(0, len(rows), _PIECES_AT_ONCE):
            records = self._read(rows[first : first + _PIECES_AT_ONCE])
            if len(records := records[_ORDER.position(records, span.start, 0) : _ORDER.position(records, span.end, 0)]):
                yield records

    @using_a_temporary_file()
    def replace(self, old: Records, new: Records) -> None:
        """A record's home is the first piece that ends no earlier, or else the last piece."""
        fences = np.array(self._lasts[:-1], np.int64)
        homes = distinct(fences.searchsorted(np.concatenate([old["time"], new["time"]])))
        held = self._read(rows := [row for home in homes.tolist() for row in self._rows[home : home + 1]])
        self._file.executemany("DELETE FROM pieces WHERE rowid = ?", zip(rows))
        records = _ORDER.sort(join([pick(held, differing(held, old)), new]))
        ends = records["time"].searchsorted(fences[homes[:-1]], "right").tolist()
        for home, (start, end) in reversed(list(zip(homes.tolist(), pairwise([0, *ends, len(records)]), strict=True))):
            pieces = _cut(records[start:end])
            self._lasts[home : home + 1] = [int(piece["time"][-1]) for piece in pieces]
            self._rows[home : home + 1] = [
                self._file.execute("INSERT INTO pieces VALUES (?)", [piece.view(np.uint8).data]).lastrowid
                for piece in pieces
            ]

    def _read(self, rows: list[int | None]) -> Records:
        found = dict(
            self._file.execute(f"SELECT rowid, data FROM pieces WHERE rowid IN ({','.join('?' * len(rows))})", rows)
        )
        return np.frombuffer(b"".join(map(found.__getitem__, rows)), self._dtype)


def _cut(ordered: Records) -> list[Records]:
    """A piece may grow to twice its size before it splits, so that scattered inserts leave no slivers."""
    if len(ordered) <= 2 * _PIECE_ROWS:
        return [ordered] if len(ordered) else []
    return [ordered[start:end] for start, end in pairwise([*_ORDER.cut_points(ordered, _PIECE_ROWS), len(ordered)])]
