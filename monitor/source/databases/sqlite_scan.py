"""Scans a SQLite table by ranges of rowids. The driver's cost is by the cell, so each column comes as one text.

A range in which a column mixes types is read cell by cell, so no value is ever converted.
"""

import threading
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from monitor.errors import SourceError
from monitor.source.databases.packing import PAGE_ROWS
from monitor.source.databases.prefetch import prefetched
from monitor.source.decoding.cells import Cells, Page
from monitor.source.decoding.texts import Texts
from monitor.source.relation import Column, Kind, Relation
from monitor.source.transaction import Transaction

_SEPARATOR = "\x1f"
_MAGNITUDES = sorted(range(-9, 7), key=abs)
"""Powers of 64, the usual ones first. There are sixteen, so four bits tell them apart."""
_UNITS = np.array([64.0**power / 2**62 for power in sorted(_MAGNITUDES, key=lambda power: power % 16)])


def _as_integer(power: int, sign: str) -> str:
    """SQLite spells floats slowly and inexactly. Scaled to 57 bits or more, one has room for its magnitude."""
    top = f"(1.0{' * 64' * power}{' / 64' * -power})"  # a long literal may be parsed to a neighboring float
    ends = f"-{top} AND -{top} / 64" if sign == "-" else f"{top} / 64 AND {top}"
    return f"WHEN {{0}} BETWEEN {ends} THEN CAST({{0}} * ({2**62} / {top}) AS INTEGER) + {power % 16}"


# Numbers sort before all text, and text before all blobs. Comparing is quicker than typeof().
_PACKED = {
    "integer": "WHEN {0} < '' THEN {0}",
    "real": " ".join(_as_integer(power, sign) for power in _MAGNITUDES for sign in "+-") + " WHEN {0} = 0 THEN 0",
    "text": "WHEN {0} BETWEEN '' AND x'' THEN {0}",
    "blob": "WHEN {0} >= x'' THEN hex({0})",
    "null": "",
}


def has_rowid(session: Transaction, relation: Relation) -> bool:
    """A view may pretend to have one, and a column may hide it."""
    name = "".join(relation.table[-1:]).replace("'", "''")
    is_table = f"SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage AND name = '{name}' COLLATE NOCASE"
    with suppress(SourceError):
        found = name and session.rows(f"SELECT _rowid_ FROM {relation.from_sql} WHERE 0 UNION ALL {is_table} LIMIT 1")
        return bool(found) and all(column.name.lower() != "_rowid_" for column in relation.columns)
    return False


def is_large_scan(session: Transaction, relation: Relation, columns: Sequence[Column], condition: str) -> bool:
    if not has_rowid(session, relation) or _end_of_range(session, relation, "true") is None:
        return False
    plan = session.rows(f"EXPLAIN QUERY PLAN {relation.select([column.sql for column in columns], condition)}")
    return str(plan[0][-1]).startswith("SCAN")


def on_two_connections(
    session: Transaction, relation: Relation, columns: Sequence[Column], condition: str
) -> Generator[Page]:
    """The second shares the first one's snapshot if nothing was written from before it began until after."""
    before = session.rows("PRAGMA data_version")
    with session.with_others(1) as sessions:
        session.rows("COMMIT")
        session.rows("BEGIN")
        session.is_one_snapshot &= session.rows("PRAGMA data_version") == before
        is_shared = session.is_one_snapshot and session.driver_connection.file == sessions[-1].driver_connection.file
        yield from pages(sessions if is_shared else [session], relation, columns, condition)


def pages(
    sessions: Sequence[Transaction], relation: Relation, columns: Sequence[Column], condition: str
) -> Generator[Page]:
    unread, taking = ["true"], threading.Lock()

    def scan(session: Transaction) -> Generator[Page]:
        while True:
            with taking:
                if not unread:
                    return
                in_range = unread.pop()
                if (end := _end_of_range(session, relation, in_range)) is not None:
                    in_range += f" AND _rowid_ < {end}"
                    unread.append(f"_rowid_ >= {end}")
            if page := _page(session, relation, columns, in_range, condition):
                yield page

    return prefetched([scan(session) for session in sessions], sessions)


def _end_of_range(session: Transaction, relation: Relation, start: str) -> int | None:
    rows = session.rows(f"SELECT _rowid_ FROM {relation.from_sql} WHERE {start} ORDER BY 1 LIMIT 1 OFFSET {PAGE_ROWS}")
    return int(rows[0][0]) if rows else None


def _page(
    session: Transaction, relation: Relation, columns: Sequence[Column], in_range: str, condition: str
) -> list[Cells]:
    whole = replace(relation, where=None)
    # A range that starts with a selected row seldom has others, and the reader drops those at less cost.
    if session.rows(whole.select([condition], in_range) + " ORDER BY _rowid_ LIMIT 1") == [(1,)]:
        condition = "true"
    # Without the column's affinity and collation, which would change how it compares.
    values = [f"(+{column.sql} COLLATE BINARY)" for column in columns]
    firsts = (whole.select([each], in_range, f"{each} IS NOT NULL") for each in values)
    [types] = session.rows("SELECT " + ", ".join(f"typeof(({first}))" for first in firsts))
    packed = (
        f"group_concat(CASE {_PACKED[stored].format(each)} WHEN {each} IS NULL THEN '' "
        f"ELSE '{_SEPARATOR}' END, '{_SEPARATOR}')"
        for each, stored in zip(values, types, strict=True)
    )
    [[count, *texts]] = session.rows(relation.select(["count(*)", *packed], in_range, condition))
    page = [cells for each in zip(texts, types, strict=True) if (cells := _unpack(*each)) and cells.size == count]
    if len(page) == len(columns):
        return page
    rows = session.rows(relation.select(values, in_range, condition)) if count else []
    return [Cells.of_objects(each, Kind.ANY) for each in zip(*rows, strict=True)]


def _unpack(joined: str | None, stored: str) -> Cells | None:
    """A value of another type was sent as a separator, so it makes one cell too many."""
    texts = Texts.split((joined or "").encode(), _SEPARATOR)
    if stored not in ("integer", "real"):
        return Cells.of_texts(texts, Kind.BYTES if stored == "blob" else Kind.ANY)
    if (numbers := texts.integers()) is None:
        return None
    values = (numbers & -16) * _UNITS.take(numbers & 15) if stored == "real" else numbers
    return Cells.of_array(values, Kind.ANY, texts.lengths > 0)
