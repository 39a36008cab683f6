"""SQLite, where any column may hold any type and times are text or numbers."""

import sqlite3
import threading
import uuid
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from monitor.errors import SourceError
from monitor.source.databases import sqlite_scan as scan
from monitor.source.databases.crowded_lookback import Buckets
from monitor.source.databases.dialect import Dialect, epoch_seconds
from monitor.source.decoding.cells import Page
from monitor.source.decoding.instants import EPOCH_END, EPOCH_NUMBERS
from monitor.source.decoding.zones import wall_clock_bounds
from monitor.source.relation import Column, Kind, Relation, Selection
from monitor.source.transaction import Transaction
from monitor.times import DAY, SECOND, Span

_JULIAN_DAY_OF_EPOCH = 2440587.5
_STEPS_BETWEEN_CHECKS = 1_000_000
_ROWS_READ_UNDER_LOCK = 10_000
"""So few take little time, and the queries of a poll keep one snapshot."""
_ROUNDING = 1000
"""julianday() keeps milliseconds."""


class _Connection(sqlite3.Connection):
    """SQLite forgets an interrupt that comes just before a statement starts. This flag stays set."""

    def __init__(self, path: Path, **options: Any) -> None:
        super().__init__(f"{path.absolute().as_uri()}?mode=ro", uri=True, **options)
        self.file = path.stat().st_ino
        self.text_factory = lambda stored: stored.decode("utf-8", "backslashreplace")
        self.stopped = threading.Event()
        self.set_progress_handler(self.stopped.is_set, _STEPS_BETWEEN_CHECKS)


class SQLite(Dialect):
    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        path = Path(url.database or "")

        def connect() -> sqlite3.Connection:
            if not path.is_file():
                raise SourceError(f"there is no SQLite file {path}: correct the url")
            seconds = min(timeout / SECOND, 2**31 // 1000)
            return _Connection(path, timeout=seconds, isolation_level=None, check_same_thread=False)

        # A pooled connection would go on reading a file that has been replaced.
        return {"creator": connect, "poolclass": sa.NullPool}

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        connection.execute("BEGIN")
        try:
            connection.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname not in ("SQLITE_READONLY_DIRECTORY", "SQLITE_CANTOPEN"):
                raise
            raise SourceError(
                "the SQLite file is in WAL mode, and its -wal and -shm files can be neither opened nor made: "
                "keep a connection open in the program that writes it, or let aucmon write to its folder"
            ) from None

    def sever(self, connection: Any) -> None:
        connection.stopped.set()

    def quote(self, name: str) -> str:
        # In double quotes, the name of a column that has been dropped would be read as a string.
        return "`" + name.replace("`", "``") + "`"

    def time_kind(self, session: Transaction, relation: Relation, column: Column) -> Kind:
        return Kind.ANY

    def iso_text_within(self, column: Column, span: Span, zone: ZoneInfo) -> str:
        """julianday() takes text without an offset as UTC, and gives NULL for a few spellings that are readable."""
        name = column.sql

        def within(start: int, end: int) -> str:
            first, last = (instant / DAY + _JULIAN_DAY_OF_EPOCH for instant in (start - _ROUNDING, end + _ROUNDING))
            return f"julianday({name}) BETWEEN {first} AND {last}"

        end = wall_clock_bounds(span.end, zone)[1] if span.end < EPOCH_END else span.end
        exact, local = within(*span), within(wall_clock_bounds(span.start, zone)[0], end)
        if local != exact:
            exact = f"CASE WHEN {name} GLOB '*:*[-+Zz]*' THEN {exact} ELSE {local} END"
        return f"coalesce({exact}, 1)"

    def surely_readable(self, column: Column) -> str:
        name = column.sql
        first, end = EPOCH_NUMBERS
        return f"""CASE typeof({name})
            WHEN 'text' THEN {name} BETWEEN '1974-' AND '9998-' AND length({name}) < 40 AND julianday({name})
                AND (length({name}) = 10 OR substr({name}, 14, 1) = ':' AND substr({name}, 12, 2) < '24')
                AND (substr({name}, 9, 2) < '29' OR date(substr({name}, 1, 10), '+0 days') = substr({name}, 1, 10))
            ELSE {name} >= {first} AND {name} < {end} END"""

    def pages(
        self, session: Transaction, relation: Relation, columns: Sequence[Column], selection: Selection
    ) -> Generator[Page]:
        """Without WAL a reader keeps every writer out, so the rows are copied aside, which is quick, and read there."""
        if session.rows("PRAGMA journal_mode")[0][0] == "wal":
            # Only a load or an audit asks for the rows without a time.
            if selection.nulls and not selection.only and scan.is_large_scan(session, relation, columns, selection.sql):
                return scan.on_two_connections(session, relation, columns, selection.sql)
            return super().pages(session, relation, columns, selection)
        copy = Relation(f"temp.aucmon_{uuid.uuid4().hex}")
        copied = [replace(column, sql=f"c{place}") for place, column in enumerate(columns)]
        # The plus takes away a column's affinity, which would convert some of the values.
        values = [f"+{column.sql} AS {twin.sql}" for column, twin in zip(columns, copied, strict=True)]
        session.rows(f"CREATE TABLE {copy.from_sql} AS {relation.select(values, selection.sql)}")
        if session.rows(copy.select(["1"], f"rowid > {_ROWS_READ_UNDER_LOCK}") + " LIMIT 1"):
            session.rows("COMMIT")
            session.rows("BEGIN")
            session.is_one_snapshot = False
            return scan.pages([session], copy, copied, "true")
        return super().pages(session, copy, copied, Selection.everything(copied[0]))

    def has_index(self, session: Transaction, relation: Relation, column: Column) -> bool:
        plan = session.rows(f"EXPLAIN QUERY PLAN {relation.select([column.sql])} ORDER BY {column.sql} LIMIT 1")
        return not any("TEMP B-TREE" in step[-1] for step in plan)

    def stored_last(self, session: Transaction, relation: Relation, rows: int) -> str | None:
        last = f"_rowid_ > (SELECT max(_rowid_) FROM {relation.from_sql}) - {rows}"
        return last if scan.has_rowid(session, relation) else None

    def buckets(self, column: Column) -> Buckets:
        name = column.sql
        is_text = f"typeof({name}) = 'text'"
        second = f"CAST({epoch_seconds(name)} AS INTEGER)"
        fraction = f"CASE WHEN {name} < 1e11 THEN {name} * 1000 ELSE {name} END % 1000000"
        return Buckets(
            f"CASE WHEN {is_text} THEN substr({name}, 1, 19) ELSE {second} END",
            f"CASE WHEN {is_text} THEN CAST(substr({name}, 21, 6) AS INTEGER) ELSE {fraction} END",
            "quote({})".format,
        )
