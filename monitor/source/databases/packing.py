"""Reading from a server that can pack many rows into one value, which spares Python an object for each cell."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from monitor.source.databases.dialect import MAX_PAGE_ROWS, Dialect
from monitor.source.databases.iso_text import digits_within
from monitor.source.databases.prefetch import prefetched
from monitor.source.decoding.cells import Page
from monitor.source.relation import Column, Kind, Relation, Selection
from monitor.source.transaction import Row, Transaction
from monitor.times import Span

PAGE_ROWS = 32_768


@dataclass(frozen=True)
class Projection:
    """The columns to be read, and where from."""

    session: Transaction
    relation: Relation
    columns: Sequence[Column]

    def select(self, condition: str) -> str:
        return self.relation.select([column.sql for column in self.columns], condition)


class PackingDialect(Dialect, ABC):
    """Tries one packed query. What overflows it is read in pages along an index, or else in one streamed pass."""

    @abstractmethod
    def packed(self, columns: Sequence[Column]) -> list[str]:
        """Aggregates that pack the columns."""

    @abstractmethod
    def unpack(self, columns: Sequence[Column], count: int, packed: Row) -> Page | None:
        """None if the server cut the values short."""

    @abstractmethod
    def streamed(self, projection: Projection, condition: str) -> Generator[Page]: ...

    @abstractmethod
    def literal_of(self, expression: str, kind: Kind) -> str:
        """An expression that spells the value of another as SQL, exactly: pages start from it."""

    @abstractmethod
    def is_in_index_order(self, session: Transaction, sql: str) -> bool:
        """Whether the server would answer a query that has ORDER BY without sorting."""

    def iso_text_within(self, column: Column, span: Span, zone: ZoneInfo) -> str:
        return digits_within(self.as_text(column), span, zone)

    def greatest(self, column: Column) -> str:
        return f"max({column.sql})"

    def pages(
        self, session: Transaction, relation: Relation, columns: Sequence[Column], selection: Selection
    ) -> Generator[Page]:
        projection = Projection(session, relation, columns)
        most = MAX_PAGE_ROWS if selection.is_sample else PAGE_ROWS
        count, _, page = self._page(projection, selection.column, selection.sql, most, in_order=False)
        if count >= most or (count and page is None):
            yield from self.many_pages(projection, selection)
        elif page:
            yield page

    def many_pages(self, projection: Projection, selection: Selection) -> Generator[Page]:
        return prefetched([self._along_index(projection, selection)], [projection.session])

    def has_index(self, session: Transaction, relation: Relation, column: Column) -> bool:
        return self.is_in_index_order(session, f"{relation.select([column.sql])} ORDER BY {column.sql} LIMIT 1")

    def _along_index(self, projection: Projection, selection: Selection) -> Generator[Page]:
        key, unindexed = selection.column, []
        for each in selection.ranges:
            condition = replace(selection, ranges=(each,), nulls=False).sql
            if self.is_in_index_order(projection.session, _first_rows(projection, key, condition, PAGE_ROWS, True)):
                yield from self._keyset_pages(projection, key, condition)
            else:
                unindexed.append(each)
        if rest := replace(selection, ranges=tuple(unindexed)):
            yield from self.streamed(projection, rest.sql)

    def _keyset_pages(self, projection: Projection, key: Column, condition: str) -> Generator[Page]:
        """A page may end amid equal keys, so the next starts at its last key and repeats a few rows."""
        remaining, previous = condition, None
        while True:
            count, last, page = self._page(projection, key, remaining, PAGE_ROWS, in_order=True)
            if count and page is None:
                yield from self.streamed(projection, remaining)
                return
            if count == PAGE_ROWS and last == previous:
                yield from self.streamed(projection, f"{condition} AND {key.sql} = {last}")
                remaining = f"{condition} AND {key.sql} > {last}"
                continue
            if page:
                yield page
            if count < PAGE_ROWS:
                return
            remaining, previous = f"{condition} AND {key.sql} >= {last}", last

    def _page(
        self, projection: Projection, key: Column, condition: str, most: int, in_order: bool
    ) -> tuple[int, str, Page | None]:
        """The number of rows, the last key if they are in order, and the rows."""
        last_key = self.literal_of(self.greatest(key), key.kind) if in_order else "''"
        figures = ", ".join(["count(*)", last_key, *self.packed(projection.columns)])
        sql = f"SELECT {figures} FROM ({_first_rows(projection, key, condition, most, in_order)}) one_page"
        [[count, last, *packed]] = projection.session.rows(sql)
        return count, last, self.unpack(projection.columns, count, packed) if count else None


def _first_rows(projection: Projection, key: Column, condition: str, most: int, in_order: bool) -> str:
    names = dict.fromkeys(column.sql for column in (*projection.columns, key))
    order = f" ORDER BY {key.sql}" if in_order else ""
    return f"{projection.relation.select(names, condition)}{order} LIMIT {most}"
