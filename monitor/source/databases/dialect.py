"""What differs between databases in SQL. This class is the plain way, which asks for nothing beyond standard SQL."""

import re
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from monitor.source.databases.buckets import Buckets, changed_buckets
from monitor.source.decoding.cells import Cells, Page
from monitor.source.decoding.instants import EARLIEST, EPOCH_END
from monitor.source.driver import Driver
from monitor.source.relation import Column, Kind, Relation, Selection
from monitor.source.transaction import Row, Transaction
from monitor.times import DAY, Span

_PAGE_ROWS = 16_384
_KINDS_OF_VALUES = {int: Kind.INTEGER, float: Kind.DOUBLE, Decimal: Kind.DECIMAL, str: Kind.TEXT, date: Kind.DATE}


class Dialect(Driver):
    calendar = Span(EARLIEST - DAY, EPOCH_END + DAY)
    """The times that a column can safely be compared with."""

    # Names and types

    def quote(self, name: str) -> str:
        quoted = self.sqlalchemy.identifier_preparer.quote_identifier(name)
        # SQLAlchemy escapes % for statements with parameters, and these have none.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def describe(self, session: Transaction, relation: Relation) -> Sequence[Row]:
        """Each column's name, and then whatever `kinds` reads."""
        return session.describe(relation.select("*", "1 = 0"))

    def kinds(self, session: Transaction, relation: Relation, description: Sequence[Row]) -> list[Kind]:
        return [Kind.ANY] * len(description)

    def time_kind(self, session: Transaction, relation: Relation, column: Column) -> Kind | None:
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
        self, session: Transaction, relation: Relation, columns: Sequence[Column], selection: Selection
    ) -> Generator[Page]:
        """The selected rows, each at least once, in pages of at most 131,072."""
        sql = relation.select([column.sql for column in columns], selection.sql)
        with closing(session.stream(sql, _PAGE_ROWS)) as fetches:
            for fetched in fetches:
                yield [Cells.of_objects(values, column.kind) for values, column in zip(fetched, columns, strict=True)]

    def has_index(self, session: Transaction, relation: Relation, column: Column) -> bool | None:
        """Whether ranges of the column are read without a scan. None where that cannot be told."""
        return None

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


def kind_of_type(name: str, kinds: Mapping[str, Kind]) -> Kind:
    """By the first pattern that the type's name matches."""
    return next((kind for pattern, kind in kinds.items() if re.fullmatch(pattern, name)), Kind.TEXT)
