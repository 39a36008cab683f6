"""What differs between databases in SQL. This class is the plain way, which asks for nothing beyond standard SQL."""

import re
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

import numpy as np
import sqlalchemy as sa

from monitor.source.databases.crowded_lookback import Buckets, changed_buckets
from monitor.source.decoding.cells import Cells, Page
from monitor.source.decoding.instants import EARLIEST, EPOCH_END, EPOCH_NUMBERS, EPOCH_UNITS
from monitor.source.driver import Driver
from monitor.source.relation import Column, Kind, Relation, Selection
from monitor.source.transaction import Row, Transaction
from monitor.times import DAY, SECOND, Span

MAX_PAGE_ROWS = 131_072
_PAGE_ROWS = 16_384
_MAX_INDEX_NAME = 63
_KINDS_OF_VALUES = {int: Kind.INTEGER, float: Kind.DOUBLE, Decimal: Kind.DECIMAL, str: Kind.TEXT, date: Kind.DATE}


class Dialect(Driver):
    calendar = Span(EARLIEST - DAY, EPOCH_END + DAY)
    """The times that a column can safely be compared with."""
    time_slack = 0
    """How far a timestamp as it is read may lie from the same timestamp as it is compared."""
    time_literals: tuple[str, str, str] | None = None
    """Formats for a date, a timestamp without a zone, and an instant in UTC. Without them, SQLAlchemy spells each."""
    type_kinds: ClassVar[Mapping[str, Kind]] = {}
    """By a pattern for the type in a description. The first that matches counts."""
    other_kind = Kind.ANY

    # Names and types

    def quote(self, name: str) -> str:
        quoted = self.sqlalchemy.identifier_preparer.quote_identifier(name)
        # SQLAlchemy escapes % for statements with parameters, and these have none.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def table_names(self, inspector: sa.Inspector, schema: str | None) -> list[str]:
        """Of all that can be selected from."""
        return inspector.get_table_names(schema) + inspector.get_view_names(schema)

    def granted_columns(self, session: Transaction, relation: Relation) -> list[str]:
        """The names of those that the user may read of a table, where that can be told."""
        return []

    def describe(self, session: Transaction, relation: Relation) -> Sequence[Row]:
        """Each column's name, and then whatever `kinds` reads."""
        granted = self.granted_columns(session, relation) if relation.table else []
        return session.describe(relation.select([*map(self.quote, granted)] or ["*"], "1 = 0"))

    def kinds(self, session: Transaction, relation: Relation, description: Sequence[Row]) -> list[Kind]:
        return [self.kind_of(str(field[1])) for field in description]

    def kind_of(self, type_name: str) -> Kind:
        kinds = (kind for pattern, kind in self.type_kinds.items() if re.fullmatch(pattern, type_name))
        return next(kinds, self.other_kind)

    def time_kind(self, session: Transaction, relation: Relation, column: Column) -> Kind | None:
        """The kind of a time column that the description left open. None if the column is empty so far."""
        [[sample]] = session.rows(relation.select([f"max({column.sql})"]))
        if isinstance(sample, datetime):
            return Kind.INSTANT if sample.tzinfo else Kind.LOCAL_TIME
        return None if sample is None else _KINDS_OF_VALUES.get(type(sample), Kind.TEXT)

    # Conditions

    def time_literal(self, moment: date) -> str:
        if self.time_literals is None:
            return self._spelled(sa.literal(moment))
        day, local, instant = self.time_literals
        return (day if not isinstance(moment, datetime) else instant if moment.tzinfo else local).format(moment)

    def first_rows(self, query: str, rows: int) -> str:
        """A SELECT with LIMIT, TOP or FETCH FIRST. SQLAlchemy sees a dummy, since it would alter the user's SQL."""
        dummy = sa.select(sa.text("x")).select_from(sa.text("y")).limit(rows)
        before, after = re.split(r"x\s+FROM y", self._spelled(dummy))
        return before + query.removeprefix("SELECT ") + after

    def _spelled(self, clause: sa.ClauseElement) -> str:
        return str(clause.compile(dialect=self.sqlalchemy, compile_kwargs={"literal_binds": True}))

    def as_text(self, column: Column) -> str:
        return column.sql

    def sent_as_text(self, column: Column) -> str:
        """`as_text` for a value that is read, not compared. It may give the text's bytes."""
        return self.as_text(column)

    def iso_text_within(self, column: Column, span: Span, zone: ZoneInfo) -> str | None:
        """A condition that holds for all ISO text in the span, and for less than the whole of its days."""
        return None

    def surely_readable(self, column: Column) -> str | None:
        """A condition that only readable times meet, for a column that is not typed."""
        return None

    # Reading

    def pages(
        self, session: Transaction, relation: Relation, columns: Sequence[Column], selection: Selection
    ) -> Generator[Page]:
        """The selected rows, each at least once, in pages of at most `MAX_PAGE_ROWS`."""
        sql = relation.select(map(self.sent, columns), selection.sql)
        with closing(session.stream(sql, _PAGE_ROWS)) as fetches:
            for fetched in fetches:
                yield [self.cells(values, column.kind) for values, column in zip(fetched, columns, strict=True)]

    def sent(self, column: Column) -> str:
        """What a stream selects for the column."""
        return column.sql

    def cells(self, values: Sequence[Any], kind: Kind) -> Cells:
        """Of what was `sent`. Drivers widen a four-byte float to a double, which must be undone."""
        return Cells.of_array(np.array(values, float), kind) if kind is Kind.REAL else Cells.of_objects(values, kind)

    def has_index(self, session: Transaction, relation: Relation, column: Column) -> bool | None:
        """Whether an index gives the rows in the column's order. None where that cannot be told."""
        return None

    def scans_for(self, session: Transaction, relation: Relation, recent: Selection) -> bool:
        """Whether a poll for these rows is known to read all the others too."""
        return self.has_index(session, relation, recent.column) is False

    def index_statements(self, session: Transaction, relation: Relation, column: Column) -> list[str]:
        """What the table's owner would run to index the column. Nothing for a view."""
        *qualifiers, table = relation.table
        with session.deadline():
            if table in sa.inspect(session.connection).get_view_names(qualifiers[-1] if qualifiers else None):
                return []
        name = self.quote(re.sub(r"\W+", "_", f"{table}_{column.name}")[-_MAX_INDEX_NAME:])
        return [f"CREATE INDEX {name} ON {relation.from_sql} ({column.sql})"]

    def hides_rows(self, session: Transaction, relation: Relation) -> bool:
        """Whether row security is known to filter what the user sees. The session is of no further use."""
        return False

    def stored_last(self, session: Transaction, relation: Relation, rows: int) -> str | None:
        """A condition that finds about this many of the rows written last without a scan, if there is one."""
        return None

    def buckets(self, column: Column) -> Buckets | None:
        return None

    def unseen(
        self, session: Transaction, relation: Relation, older: Selection, newer: Selection, memo: object
    ) -> tuple[list[Selection], object]:
        """What may have changed since `memo` in a crowded lookback, and the next memo, or None if none would pay.

        `older` runs up to the latest time that was seen when the memo was made, and `newer` from there until now.
        """
        if (buckets := self.buckets(older.column)) is None:
            return [older | newer], None
        changed, memo = changed_buckets(session, relation, older | newer, buckets, memo)
        return [changed], memo


def epoch_seconds(number: str) -> str:
    """An expression for the seconds in an epoch number of any unit."""
    ends = {SECOND // unit: min(EPOCH_END // unit, EPOCH_NUMBERS.end) for unit in EPOCH_UNITS}
    cases = " ".join(f"WHEN {number} < {end} THEN {per_second}" for per_second, end in ends.items())
    return f"{number} / CASE {cases} ELSE 1 END"
