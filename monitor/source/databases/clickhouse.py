"""ClickHouse, through clickhouse-connect. It has no transactions, so each query sees the data anew."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from itertools import chain, islice
from math import ceil
from typing import Any

import numpy as np
import sqlalchemy as sa

from monitor.source.databases.dialect import Dialect
from monitor.source.decoding.cells import Cells
from monitor.source.driver import unless_in_url
from monitor.source.relation import Column, Kind, Relation
from monitor.source.transaction import Row, Transaction
from monitor.times import NO_TIME, SECOND, Span, to_instant

_KINDS = {
    r"Bool": Kind.BOOLEAN,
    r"U?Int\d+": Kind.INTEGER,
    r"Float32": Kind.REAL,
    r"Float64": Kind.DOUBLE,
    r"Decimal.*": Kind.DECIMAL,
    r"UUID": Kind.UUID,
    r"Date(32)?": Kind.DATE,
    r"DateTime.*": Kind.INSTANT,
}
_TIME = "toDateTime64('{:%Y-%m-%d %H:%M:%S.%f}', 6, 'UTC')"
_WRAPPERS = re.compile(r"(Nullable|LowCardinality)\(|SimpleAggregateFunction\(\w+, |\)+$")


@contextmanager
def _in_the_servers_words() -> Iterator[None]:
    """Without the query that it quotes, or the driver's preamble, which would pass for a failure to connect."""
    try:
        yield
    except Exception as error:
        if said := re.search(r"DB::Exception: (.+?)(?: [Ii]n scope |: [Ww]hile | \(version |\n|$)", str(error)):
            raise RuntimeError(said[1]) from None
        raise


class _Cursor:
    """The driver's own buffers a result whole, and alters `%%` in the user's SQL."""

    def __init__(self, connection: Any, streaming: bool) -> None:
        self.description: Sequence[str] = ()
        self._streaming = streaming
        self._client = connection.client
        self._rows: Iterator[Row] = iter(())
        self._open = ExitStack()
        connection.query_id = str(uuid.uuid4())
        # The server's limit would count the whole of a stream, so the session's own deadline has to do.
        limits = {} if streaming else {"max_execution_time": connection.timeout_seconds}
        known = self._client.server_settings
        # A user who is read-only already may change no setting.
        self._settings = {name: value for name, value in {**limits, "readonly": 2}.items() if not known[name].readonly}
        self._settings["query_id"] = connection.query_id

    @_in_the_servers_words()
    def execute(self, sql: str) -> None:
        if self._streaming:
            stream = self._open.enter_context(self._client.query_row_block_stream(sql, settings=self._settings))
            result, self._rows = stream.source, chain.from_iterable(stream)
        else:
            result = self._client.query(sql, settings=self._settings)
            self._rows = iter(result.result_rows)
        self.description = result.column_names

    @_in_the_servers_words()
    def fetchmany(self, size: int | None) -> list[Row]:
        return list(islice(self._rows, size))

    def fetchall(self) -> list[Row]:
        return self.fetchmany(None)

    def close(self) -> None:
        self._open.close()


class ClickHouse(Dialect):
    time_literals = "toDate32('{}')", _TIME, _TIME
    type_kinds = _KINDS
    other_kind = Kind.TEXT
    calendar = Span(to_instant(datetime(1971, 1, 1, tzinfo=UTC)), to_instant(datetime(2106, 1, 1, tzinfo=UTC)))
    """To prune partitions the server puts a literal through the partition key, where any other time wraps around."""

    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        if url.query.get("interface") == "chdb":
            return {}
        seconds = ceil(timeout / SECOND)
        # Without a session on the server, a query that was given up blocks no later one.
        defaults = {"connect_timeout": seconds, "send_receive_timeout": seconds + 2, "autogenerate_session_id": False}
        return {"connect_args": unless_in_url(url, client_name="aucmon", **defaults)}

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        connection.timeout_seconds = ceil(timeout / SECOND)

    def cursor(self, connection: Any, streaming: bool = False) -> Any:
        return _Cursor(connection, streaming)

    def cancel(self, engine: sa.Engine, connection: Any) -> None:
        with closing(engine.raw_connection()) as other:
            other.cursor().execute(f"KILL QUERY WHERE query_id = '{connection.query_id}'")

    def sever(self, connection: Any) -> None:
        """The driver keeps its socket to itself, and gives up by its own timeout."""

    def quote(self, name: str) -> str:
        return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'

    def describe(self, session: Transaction, relation: Relation) -> Sequence[Row]:
        """An empty result does not always come with its columns, and `*` leaves out MATERIALIZED and ALIAS ones."""
        described = f"TABLE {relation.from_sql}" if relation.table else f"({relation.select('*')})"
        return [field for field in session.rows(f"DESCRIBE {described}") if field[2] != "EPHEMERAL"]

    def kind_of(self, type_name: str) -> Kind:
        return super().kind_of(_WRAPPERS.sub("", type_name))

    def as_text(self, column: Column) -> str:
        return f"toString({column.sql})"

    def sent(self, column: Column) -> str:
        if column.kind is Kind.INSTANT:
            return f"ifNull(toUnixTimestamp64Micro(toDateTime64({column.sql}, 6)), {NO_TIME})"
        return self.as_text(column) if column.kind is Kind.TEXT else column.sql

    def cells(self, values: Sequence[Any], kind: Kind) -> Cells:
        if kind is Kind.INSTANT:
            instants = np.array(values, np.int64)
            return Cells.of_array(instants.view("M8[us]"), kind, instants != NO_TIME)
        return super().cells(values, kind)
