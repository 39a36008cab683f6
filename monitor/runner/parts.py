"""A ledger as each of the models in it sees it."""

import sqlite3
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from monitor.arrays import distinct, starts_of_runs
from monitor.evaluate.windows.chunks import RecordStore
from monitor.records.fields import MEMBER
from monitor.records.layout import Records, text_code
from monitor.records.members import NAMELESS, by_member, check_member_count
from monitor.records.operations import join, pick, sort_by
from monitor.state.spill import using_a_temporary_file
from monitor.sync.merging import differing
from monitor.sync.model_state import ModelState
from monitor.times import ALWAYS, HOUR, Span

_CHUNK_BYTES = 4_000_000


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
        self._file.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE pieces (member, hour, data);"
            "CREATE INDEX places ON pieces (member, hour)"
        )
        self._names: dict[int, str] = {}
        for chunk in records.scan(ALWAYS):
            for code, own in by_member(chunk):
                self._name(code)
                self._part(code).add(own)

    def of(self, name: str) -> RecordStore:
        """Also of a member that has no rows."""
        return self.by_name.get(name) or self._part(text_code(name[len(self._state.name) + 1 :]))

    def change(self, old: Records, new: Records) -> Iterator[tuple[str, Records, Records]]:
        # A change holds all records of its ids, also those of members that only share an id.
        olds, news = (dict(by_member(pick(one, differing(one, other)))) for one, other in ((old, new), (new, old)))
        for code in olds | news:
            name, both = self._name(code), (olds.get(code, old[:0]), news.get(code, new[:0]))
            self._part(code).replace(*both)
            yield name, *both

    def _name(self, code: int) -> str:
        if code not in self._names:
            check_member_count(len(self._names) + 1)
            values = {text_code(NAMELESS): NAMELESS} | self._state.names.of(MEMBER.name)
            # A PostgreSQL state cannot hold a NUL.
            value = values.get(code, f"({code:x})").replace("\0", "\\0")
            self._names[code] = name = f"{self._state.name}/{value}"
            self.by_name[name] = self._part(code)
        return self._names[code]

    def _part(self, code: int) -> "_Part":
        return _Part(self._file, code, self._state.stored.layout.dtype)


def parts_of(state: ModelState[Any], records: RecordStore) -> Whole:
    return (Split if state.model.is_fleet else Whole)(state, records)


class _Part:
    """One member's records, in pieces that each lie within an hour."""

    def __init__(self, file: sqlite3.Connection, code: int, dtype: np.dtype[np.void]) -> None:
        self._file, self._code, self._dtype = file, code, dtype

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        pieces = self._file.execute(
            "SELECT data FROM pieces WHERE member = ? AND hour BETWEEN ? AND ? ORDER BY hour",
            (self._code, span.start // HOUR, (span.end - 1) // HOUR),
        )
        while chunk := _next_chunk(pieces):
            records = sort_by(np.frombuffer(chunk, self._dtype), "time")
            if len(records := records[slice(*records["time"].searchsorted(span))]):
                yield records

    @using_a_temporary_file()
    def add(self, ordered: Records) -> None:
        hours, data, size = ordered["time"] // HOUR, ordered.tobytes(), self._dtype.itemsize
        starts = np.flatnonzero(starts_of_runs(hours))
        pieces = zip(hours[starts].tolist(), pairwise([*(starts * size).tolist(), len(data)]), strict=True)
        self._file.executemany(
            "INSERT INTO pieces VALUES (?, ?, ?)",
            ((self._code, hour, data[start:end]) for hour, (start, end) in pieces),
        )

    @using_a_temporary_file()
    def replace(self, old: Records, new: Records) -> None:
        hours = ", ".join(map(str, distinct(np.append(old["time"], new["time"]) // HOUR).tolist()))
        changed = f"FROM pieces WHERE member = {self._code} AND hour IN ({hours})"
        held = np.frombuffer(b"".join(data for (data,) in self._file.execute(f"SELECT data {changed}")), self._dtype)
        self._file.execute(f"DELETE {changed}")
        self.add(sort_by(join([pick(held, differing(held, old)), new]), "time"))


def _next_chunk(pieces: sqlite3.Cursor) -> bytearray:
    chunk = bytearray()
    for (data,) in pieces:
        chunk += data
        if len(chunk) > _CHUNK_BYTES:
            break
    return chunk
