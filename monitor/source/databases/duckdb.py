"""DuckDB, which runs in this process: on a database file, on files that are followed, or on data given for one look."""

import os
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
import sqlalchemy as sa

from monitor.errors import SourceError
from monitor.settings.urls import FILE_TABLE, FILES, GIVEN, DatabaseUrl
from monitor.source.databases.dialect import MAX_PAGE_ROWS, Dialect
from monitor.source.databases.duckdb_connection import Connection, connect, open_file, scratch_folder
from monitor.source.decoding.cells import Cells, Page
from monitor.source.files.folder import Folder
from monitor.source.relation import FILE, TIME_KINDS, Column, Kind, Relation, Selection
from monitor.source.transaction import Transaction
from monitor.times import SECOND

_KINDS = {
    r"BOOLEAN": Kind.BOOLEAN,
    r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT": Kind.INTEGER,
    r"FLOAT": Kind.REAL,
    r"DOUBLE": Kind.DOUBLE,
    r"(?s).*]|(STRUCT|MAP).*": Kind.ANY,
    r"DECIMAL.*|UBIGINT|U?HUGEINT": Kind.DECIMAL,
    r"BLOB": Kind.BYTES,
    r"DATE": Kind.DATE,
    r"TIMESTAMP.* WITH TIME ZONE|TIMESTAMPTZ.*": Kind.INSTANT,
    r"TIMESTAMP.*": Kind.LOCAL_TIME,
}
_AS_ARRAY = {
    Kind.BOOLEAN: "coalesce({}, false)",
    Kind.INTEGER: "coalesce({}::BIGINT, 0)",
    Kind.REAL: "coalesce({}::FLOAT, 'NaN')",
    Kind.DOUBLE: "coalesce({}::DOUBLE, 'NaN')",
} | dict.fromkeys(TIME_KINDS, "coalesce(epoch_us({}), 0)")
"""The epoch itself stands for no time."""
_AS_TEXT = {Kind.BYTES: "hex({})", Kind.ANY: "to_json({})::VARCHAR"}

_given: dict[str, Callable[[Connection], None]] = {}


@contextmanager
def given(data: object) -> Iterator[DatabaseUrl]:
    """A database whose table `file` has the rows of a path, a glob, or a pandas, Polars or Arrow frame, in order."""
    key = uuid.uuid4().hex
    if isinstance(data, str | os.PathLike):
        if not os.fspath(data):
            raise SourceError("the path is empty: name a file, a folder or a glob")
        folder = Folder(os.path.abspath(os.path.expanduser(data)))  # noqa: PTH100, PTH111
        _given[key] = partial(_show_files, folder, whole=True)
    else:
        _given[key] = partial(_show_frame, data)
    try:
        yield DatabaseUrl(sa.URL.create(GIVEN, database=key))
    finally:
        del _given[key]


def _show_files(folder: Folder, connection: Connection, *, whole: bool = False) -> None:
    connection.listing = folder.listing(connection.native)
    if whole and connection.listing.failures:
        raise SourceError(next(iter(connection.listing.failures.values())))
    connection.native.execute(f"CREATE OR REPLACE TEMP VIEW {FILE_TABLE} AS {connection.listing.query}")


def _show_frame(frame: object, connection: Connection) -> None:
    connection.native.register(FILE_TABLE, frame)


class DuckDB(Dialect):
    time_literals = "DATE '{}'", "TIMESTAMP '{}'", "TIMESTAMPTZ '{}'"
    type_kinds = _KINDS
    other_kind = Kind.TEXT

    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        place = url.database or ""
        settings = {name: values[-1] for name, values in url.normalized_query.items()}
        settings["temp_directory"] = scratch_folder()
        prepare = partial(_show_files, Folder(place, FILE)) if url.drivername == FILES else _given.get(place)
        in_memory = cache(partial(connect, **settings))

        def creator() -> Connection:
            if prepare or place == ":memory:":
                return Connection(in_memory().cursor(), prepare)
            return Connection(open_file(place, timeout / SECOND, **settings))

        # While a database file is open, its writer is locked out.
        return {"creator": creator, "poolclass": sa.NullPool}

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        if connection.prepare:
            connection.prepare(connection)

    def sever(self, connection: Any) -> None:
        connection.interrupt()

    def time_kind(self, session: Transaction, relation: Relation, column: Column) -> Kind:
        return Kind.TEXT

    def as_text(self, column: Column) -> str:
        return f"CAST({column.sql} AS VARCHAR)"

    def pages(
        self, session: Transaction, relation: Relation, columns: Sequence[Column], selection: Selection
    ) -> Generator[Page]:
        from arro3.core import RecordBatchReader

        sql = relation.select([part for column in columns for part in _sent(column)], selection.sql)
        with session.deadline():
            batches = iter(RecordBatchReader.from_arrow(session.driver_connection.native.sql(sql)))
        while True:
            with session.deadline():
                if (batch := next(batches, None)) is None:
                    return
            for first in range(0, batch.num_rows, MAX_PAGE_ROWS):
                arrays = iter(batch.slice(first, min(MAX_PAGE_ROWS, batch.num_rows - first)).columns)
                yield [_received(column.kind, arrays) for column in columns]


def _sent(column: Column) -> list[str]:
    """Without NULLs, which an array cannot hold."""
    if column.kind not in _AS_ARRAY:
        return [f"coalesce({_AS_TEXT.get(column.kind, '{}::VARCHAR').format(column.sql)}, '')"]
    values = _AS_ARRAY[column.kind].format(column.sql)
    return [values] if column.kind in (Kind.REAL, Kind.DOUBLE) else [values, f"({column.sql} IS NOT NULL)::TINYINT"]


def _received(kind: Kind, arrays: Iterator[Any]) -> Cells:
    if kind not in _AS_ARRAY:
        return Cells.of_texts(next(arrays).to_numpy().tolist(), kind)  # six times as fast as `to_pylist`
    values = next(arrays).to_numpy()
    present = None if kind in (Kind.REAL, Kind.DOUBLE) else next(arrays).to_numpy().view(np.bool_)
    return Cells.of_array(values.view("M8[us]") if kind in TIME_KINDS else values, kind, present)
