"""MariaDB and MySQL. Values cross the wire as text, with a zero byte after each."""

import re
from binascii import unhexlify
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib import import_module
from math import ceil
from typing import Any

import numpy as np
import sqlalchemy as sa

from monitor.errors import SourceError
from monitor.source.databases.crowded_lookback import Buckets
from monitor.source.databases.dialect import epoch_seconds
from monitor.source.databases.packing import PAGE_ROWS, PackingDialect, Projection
from monitor.source.decoding.cells import Cells, Page
from monitor.source.decoding.texts import Texts
from monitor.source.driver import shut_down_socket, unless_in_url
from monitor.source.relation import NUMBER_KINDS, TIME_KINDS, Column, Kind, Relation, Selection
from monitor.source.transaction import Row, Transaction
from monitor.times import SECOND

_KINDS_BY_TYPE_CODE = {
    **dict.fromkeys((1, 2, 3, 8, 9, 13, 16), Kind.INTEGER),  # with YEAR and BIT
    **dict.fromkeys((0, 246), Kind.DECIMAL),
    **dict.fromkeys((10, 14), Kind.DATE),
    4: Kind.REAL,
    7: Kind.INSTANT,
    12: Kind.LOCAL_TIME,
}
_DOUBLE, _FIXED_SCALES = 5, range(31)
_BITS = "hex(substr(st_aswkb(point({}, 0)), 6, 8))"
_NO_PLAN = re.compile("lacking privileges|command denied")
_ALL_ROWS = 2**64 - 1
"""A server's own `sql_select_limit` would cut a stream short without a word."""
_MAX_PACKED_BYTES = 64 * 2**20
_MAX_SECONDS = 365 * 86_400
_PATIENCE_SECONDS = 3600
"""How long the server waits for us to take more of a stream."""


class MySQL(PackingDialect):
    time_literals = "'{}'", "'{}'", "'{:%Y-%m-%d %H:%M:%S.%f}'"

    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        seconds = min(ceil(timeout / SECOND), _MAX_SECONDS - 2)
        # The read timeout is for a server that accepts a connection and never greets it.
        return {"connect_args": unless_in_url(url, connect_timeout=seconds, read_timeout=seconds + 2)}

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        with closing(connection.cursor()) as cursor:
            cursor.execute(
                f"SET SESSION time_zone = '+00:00', group_concat_max_len = {_MAX_PACKED_BYTES}, "
                f"sql_select_limit = {_ALL_ROWS}, net_write_timeout = {_PATIENCE_SECONDS}, {self._time_limit(timeout)}"
            )
            # For the session, because a statement that commits would escape a read-only transaction.
            cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute("START TRANSACTION")

    def cursor(self, connection: Any, streaming: bool = False) -> Any:
        if streaming and self.sqlalchemy.supports_server_side_cursors and self.sqlalchemy.driver != "mariadbconnector":
            return connection.cursor(import_module(f"{self.sqlalchemy.loaded_dbapi.__name__}.cursors").SSCursor)
        return connection.cursor()

    def close_stream(self, cursor: Any) -> None:
        # PyMySQL would go on reading a broken stream, here and again when it is collected.
        if (result := getattr(cursor, "_result", None)) is not None and hasattr(result, "unbuffered_active"):
            result.unbuffered_active = False
        cursor.close()

    def cancel(self, engine: sa.Engine, connection: Any) -> None:
        with closing(engine.raw_connection()) as other:
            try:
                other.cursor().execute(f"KILL {connection.thread_id():d}")
            finally:
                other.invalidate()

    def sever(self, connection: Any) -> None:
        shut_down_socket(getattr(connection, "_sock", connection).fileno())

    def granted_columns(self, session: Transaction, relation: Relation) -> list[str]:
        fields = session.rows(f"SHOW FULL COLUMNS FROM {relation.from_sql}")
        return [name for name, *_, privileges, _ in fields if "select" in privileges]

    def kinds(self, session: Transaction, relation: Relation, description: Sequence[Row]) -> list[Kind]:
        """The description does not tell bytes from text, but the character set does, even of no rows."""
        names = [self.quote(field[0]) for field in description]
        asked = ", ".join(f"charset(no_rows.{name})" for name in names)
        # An outer join makes a row of NULLs. So would max(), but MySQL refuses it a geometry or a vector.
        # Without the limit, the server moves the condition into the join and tests it on every row.
        no_rows = relation.select(names, "1 = 0") + " LIMIT 1"
        [charsets] = session.rows(f"SELECT {asked} FROM (SELECT 1) one_row LEFT JOIN ({no_rows}) no_rows ON true")
        return [_kind(field, charset) for field, charset in zip(description, charsets, strict=True)]

    def literal_of(self, expression: str, kind: Kind) -> str:
        # How quotes are escaped depends on sql_mode, and hexadecimal needs none.
        if kind is Kind.BYTES:
            return f"concat('0x', hex({expression}))"
        text = expression if kind is Kind.TEXT else _text(Column("", expression, kind))
        return f"concat('_utf8mb4 0x', hex(convert({text} USING utf8mb4)))"

    def packed(self, columns: Sequence[Column]) -> list[str]:
        return [f"group_concat({self._row(columns)} SEPARATOR '')"]

    def unpack(self, columns: Sequence[Column], count: int, packed: Row) -> Page | None:
        joined = packed[0] or b""
        return self._cells(columns, joined) if joined.count(0) == count * len(columns) else None

    def streamed(self, projection: Projection, condition: str) -> Generator[Page]:
        session, columns = projection.session, projection.columns
        # The server's limit would count the whole stream, so the session's own deadline has to do.
        session.rows(f"SET SESSION {self._time_limit(0)}")
        with closing(session.stream(projection.relation.select([self._row(columns)], condition), PAGE_ROWS)) as fetches:
            for [rows] in fetches:
                # A row that does not fit into a packet comes as NULL.
                if (page := self.unpack(columns, len(rows), [b"".join(filter(None, rows))])) is None:
                    raise SourceError("a row is larger than the server's max_allowed_packet: leave out the long column")
                yield page
        session.rows(f"SET SESSION {self._time_limit(session.timeout)}")

    def is_in_index_order(self, session: Transaction, sql: str) -> bool:
        plan = _plan(session, sql)
        return bool(plan) and not any("filesort" in str(step[-1]) or "DERIVED" in str(step[1]) for step in plan)

    def many_pages(self, projection: Projection, selection: Selection) -> Generator[Page]:
        """Where the server would scan the table anyway, the primary key's order spares it a lookup for each row."""
        session, relation = projection.session, projection.relation
        if relation.table:
            indexes = session.rows(f"SHOW KEYS FROM {relation.from_sql} WHERE Key_name = 'PRIMARY'")
            keys = [column for column in relation.columns if [column.name] == [index[4] for index in indexes]]
            if keys and keys[0].kind is Kind.INTEGER:
                plan = _plan(session, projection.select(selection.sql))
                if plan and "ALL" in plan[0][3:5]:  # MySQL has one more column than MariaDB before the step's type
                    selection = replace(Selection.everything(keys[0]), nulls=False, only=selection.sql)
        return super().many_pages(projection, selection)

    def index_statements(self, session: Transaction, relation: Relation, column: Column) -> list[str]:
        statements = super().index_statements(session, relation, column)
        # An index on a TEXT column holds only prefixes, and cannot give the rows in order.
        narrowing = f"ALTER TABLE {relation.from_sql} MODIFY {column.sql} VARCHAR(64)"
        return [narrowing, *statements] if statements and column.kind is Kind.TEXT else statements

    def buckets(self, column: Column) -> Buckets:
        name, literal_of = column.sql, partial(self.literal_of, kind=column.kind)
        if column.kind in TIME_KINDS:
            return Buckets(f"to_seconds({name})", f"microsecond({name})", literal_of)
        key = f"floor({epoch_seconds(name)})" if column.kind in NUMBER_KINDS else f"left({name}, 19)"
        return Buckets(key, f"crc32({name})", literal_of)

    @property
    def _is_mariadb(self) -> bool:
        return getattr(self.sqlalchemy, "is_mariadb", False)

    def _is_sent_as_bits(self, column: Column) -> bool:
        """Spelling a float takes the server longer than the rest of its row. A point's coordinates are plain bytes."""
        return self._is_mariadb and column.kind in (Kind.REAL, Kind.DOUBLE)

    def _row(self, columns: Sequence[Column]) -> str:
        """An expression for one row's bytes."""
        texts = (_BITS.format(each.sql) if self._is_sent_as_bits(each) else _text(each) for each in columns)
        filled = ", ".join(f"ifnull({text}, '')" for text in texts)
        return f"cast(concat_ws(0x00, {filled}, '') AS binary)"

    def _cells(self, columns: Sequence[Column], joined: bytes) -> Page:
        """A generator, so that the thread that queries leaves this work to the reader and keeps the server busy."""
        texts = Texts.split(joined)
        for at, column in enumerate(columns):
            read = _from_bits if self._is_sent_as_bits(column) else Cells.of_texts
            yield read(texts[at : -1 : len(columns)], column.kind)

    def _time_limit(self, timeout: int) -> str:
        if self._is_mariadb:
            return f"max_statement_time = {min(timeout / SECOND, _MAX_SECONDS)}"
        return f"max_execution_time = {min(ceil(timeout / 1000), 2**32 - 1)}"


def _plan(session: Transaction, sql: str) -> list[Row]:
    """Empty if the user may read a view but not see how it is made."""
    try:
        return session.rows(f"EXPLAIN FORMAT=TRADITIONAL {sql}")  # MySQL 9's default is a tree
    except SourceError as error:
        if _NO_PLAN.search(str(error)):
            return []
        raise


def _kind(field: Row, charset: str) -> Kind:
    if field[1] == _DOUBLE:
        # A DOUBLE(5, 2) stores 1.14 as 1.1400000000000001, and only its text is as it was written.
        return Kind.DECIMAL if field[5] in _FIXED_SCALES else Kind.DOUBLE
    return _KINDS_BY_TYPE_CODE.get(field[1], Kind.BYTES if charset == "binary" else Kind.TEXT)


def _from_bits(texts: Texts, kind: Kind) -> Cells:
    numbers = np.full(len(texts), np.nan)
    for rows, letters in texts.by_length():
        numbers[rows] = np.frombuffer(unhexlify(letters.tobytes()), "<f8")
    return Cells.of_array(numbers, kind)


def _text(column: Column) -> str:
    match column.kind:
        case Kind.INTEGER:
            return f"{column.sql} + 0"  # a BIT as a number, and no ZEROFILL
        case Kind.REAL:
            return f"{column.sql} + 0e0"  # a FLOAT's own text has only six digits
        case Kind.BYTES:
            return f"hex({column.sql})"
        case Kind.TEXT:
            return f"replace(convert({column.sql} USING utf8mb4), _utf8mb4 0x00, '')"
    return column.sql
