"""What differs between databases. This class is the plain way, which asks for nothing beyond standard SQL."""

import re
import socket
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from monitor.source.databases.buckets import Buckets, changed_buckets
from monitor.source.decoding.cells import Cells, Page
from monitor.source.relation import Column, Kind, Relation, Selection
from monitor.source.session import Row, Session
from monitor.times import Span

_PAGE_ROWS = 16_384
_KINDS_OF_VALUES = {int: Kind.INTEGER, float: Kind.DOUBLE, Decimal: Kind.DECIMAL, str: Kind.TEXT, date: Kind.DATE}


class Dialect:
    rows_per_fetch = 512
    """Few enough that the rows are gone before the garbage collector looks at them."""

    def __init__(self, sqlalchemy_dialect: sa.Dialect) -> None:
        self.sqlalchemy = sqlalchemy_dialect

    # Connections

    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        return {}

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        """Starts a read-only snapshot in which the server enforces the timeout. Fails if the connection is dead."""
        self.sqlalchemy.do_ping(connection)

    def cursor(self, connection: Any, streaming: bool = False) -> Any:
        return connection.cursor()

    def close_stream(self, cursor: Any) -> None:
        cursor.close()

    def cancel(self, engine: sa.Engine, connection: Any) -> None:
        """Asks the server, from another thread, to end the connection's query."""
        for name in ("cancel", "interrupt"):
            if hasattr(connection, name):
                getattr(connection, name)()

    def sever(self, connection: Any) -> None:
        """Ends, from another thread, a wait for a server that does not answer."""
        connection.close()

    # Names and types

    def quote(self, name: str) -> str:
        quoted = self.sqlalchemy.identifier_preparer.quote_identifier(name)
        # SQLAlchemy escapes % for statements with parameters, and these have none.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def describe(self, session: Session, relation: Relation) -> Sequence[Row]:
        """Each column's name, and then whatever `kinds` reads."""
        return session.describe(relation.select("*", "1 = 0"))

    def kinds(self, session: Session, relation: Relation, description: Sequence[Row]) -> list[Kind]:
        return [Kind.ANY] * len(description)

    def time_kind(self, session: Session, relation: Relation, column: Column) -> Kind | None:
        """The kind of a time column that the description left open. None if the column is empty so far."""
        [[sample]] = session.rows(relation.select([f"max({column.sql})"]))
        if isinstance(sample, datetime):
            return Kind.INSTANT if sample.tzinfo else Kind.LOCAL_TIME
        return None if sample is None else _KINDS_OF_VALUES.get(type(sample), Kind.TEXT)

    # Conditions

    def time_literal(self, moment: date) -> str:
        return str(sa.literal(moment).compile(dialect=self.sqlalchemy, compile_kwargs={"literal_binds": True}))

    def as_text(self, column: Column) -> str:
        return column.sql

    def fifth_letter(self, column: Column) -> str | None:
        """An expression for it, which tells ISO text from epoch digits."""
        return None

    def iso_text_within(self, column: Column, span: Span, zone: ZoneInfo) -> str | None:
        """A condition that holds for all ISO text in the span, and for less than the whole of its days."""
        return None

    def surely_readable(self, column: Column) -> str | None:
        """A condition that only readable times meet, for a column that is not typed."""
        return None

    # Reading

    def pages(
        self, session: Session, relation: Relation, columns: Sequence[Column], selection: Selection
    ) -> Generator[Page]:
        """The selected rows, each at least once, in pages of at most 131,072."""
        sql = relation.select([column.sql for column in columns], selection.sql)
        with closing(session.stream(sql, _PAGE_ROWS)) as fetches:
            for fetched in fetches:
                yield [Cells.of_objects(values, column.kind) for values, column in zip(fetched, columns, strict=True)]

    def has_index(self, session: Session, relation: Relation, column: Column) -> bool | None:
        """Whether ranges of the column are read without a scan. None where that cannot be told."""
        return None

    def stored_last(self, session: Session, relation: Relation, rows: int) -> str | None:
        """A condition that finds about this many of the rows written last without a scan, if there is one."""
        return None

    def buckets(self, column: Column) -> Buckets | None:
        return None

    def unseen(
        self, session: Session, relation: Relation, older: Selection, newer: Selection, memo: object
    ) -> tuple[list[Selection], object]:
        """What may have changed since `memo` in a crowded lookback, and the next memo, or None if none would pay.

        `older` runs up to the latest time that was seen when the memo was made, and `newer` from there until now.
        """
        if (buckets := self.buckets(older.column)) is None:
            return [older | newer], None
        changed, memo = changed_buckets(session, relation, older | newer, buckets, memo)
        return [changed], memo


def shut_down_socket(descriptor: int) -> None:
    """Wakes whichever thread waits on the socket, and leaves closing it to its owner."""
    with socket.socket(fileno=socket.dup(descriptor)) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)


def kind_of_type(name: str, kinds: Mapping[str, Kind]) -> Kind:
    """By the first pattern that the type's name matches."""
    return next((kind for pattern, kind in kinds.items() if re.fullmatch(pattern, name)), Kind.TEXT)


def unless_in_url(url: sa.URL, **defaults: object) -> dict[str, object]:
    """The connection arguments that the URL's own options leave open."""
    return {name: value for name, value in defaults.items() if name not in url.query}
