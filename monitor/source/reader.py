"""A configured table or query, with its columns looked up once and kept."""

from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from monitor.errors import SourceError
from monitor.settings import sources
from monitor.settings.columns import SCORE, VERSION
from monitor.source.catalog import describe, find_columns, stacked
from monitor.source.conditions import select_spans
from monitor.source.database import Database
from monitor.source.decoding.cells import Cells
from monitor.source.decoding.instants import EARLIEST, read_instants
from monitor.source.failures import SchemaError
from monitor.source.numbering import NUMBER, TIME, completed
from monitor.source.relation import TEXT_KINDS, Column, Kind, Relation, Selection
from monitor.source.session import Session
from monitor.times import FOREVER, Span

_LABELING = {"columns.labeled_at": 1, "columns.updated_at": 2, "columns.label": 3}


@dataclass(frozen=True)
class OpenRelation:
    """The relation within one session. Columns go by their names in the config."""

    session: Session
    relation: Relation
    columns: Mapping[str, Column]
    zone: ZoneInfo
    empty: Collection[str] = ()
    """Time columns whose kind is unknown because they hold only NULL."""

    def select(self, name: str, spans: Sequence[Span], epoch_text_end: int = FOREVER) -> Selection:
        column = self.columns[name]
        if name in self.empty:
            return replace(Selection.everything(column), nulls=any(span.start < EARLIEST for span in spans))
        return select_spans(self.session.dialect, column, spans, self.zone, epoch_text_end)

    def pages(self, selection: Selection) -> Generator[dict[str, Cells]]:
        if selection:
            columns = list(self.columns.values())
            with closing(self.session.dialect.pages(self.session, self.relation, columns, selection)) as pages:
                for page in pages:
                    yield dict(zip(self.columns, page, strict=True))

    def unseen(self, name: str, older: Span, newer: Span, memo: object) -> tuple[list[Selection], object]:
        """`Dialect.unseen` for spans of time."""
        selections = self.select(name, [older]), self.select(name, [newer])
        return self.session.dialect.unseen(self.session, self.relation, *selections, memo)

    def oldest(self, name: str) -> int | None:
        """The column's oldest readable time, whatever `where` says."""
        column = self.columns[name]
        whole = replace(self, relation=replace(self.relation, where=None), columns={name: column})
        # Under the column's own name, ClickHouse would take the minimum for the column in the condition too.
        oldest, least = FOREVER, replace(column, sql="aucmon_least")
        is_text = column.kind in TEXT_KINDS
        for condition in whole.select(name, [Span(EARLIEST, FOREVER)]).ranges:
            query = whole.relation.select([f"min({column.sql}) AS {least.sql}"], condition)
            # Without a limit, SQLite moves the outer condition inside, and then walks the whole index for the minimum.
            lowest = Relation(
                f"({self.session.dialect.first_rows(query, 1) if column.kind is Kind.ANY else query}) lowest"
            )
            oldest = min(
                oldest, replace(whole, relation=lowest, columns={name: least})._least(name, Selection.everything(least))
            )
            if is_text and oldest < FOREVER:
                break
        # The lowest text need not be the earliest time, nor readable.
        if oldest == FOREVER or is_text:
            oldest = min(oldest, whole._least(name, whole.select(name, [Span(EARLIEST, oldest)])))
        return None if oldest == FOREVER else oldest

    def _least(self, name: str, selection: Selection) -> int:
        times = (read_instants(page[name], self.zone) for page in self.pages(selection))
        return min((int(each.min(initial=FOREVER, where=each >= EARLIEST)) for each in times), default=FOREVER)


class Reader:
    """`keys` has the config key of each column to read, and `times` names those that hold times."""

    def __init__(
        self, database: Database, named: sources.Relation, keys: Mapping[str, str], times: Sequence[str], zone: ZoneInfo
    ) -> None:
        self._database = database
        self._named = named
        self._keys = keys
        self._times = times
        self._zone = zone
        self._known: tuple[Relation, dict[str, Column]] | None = None

    @contextmanager
    def open(self, afresh: bool = False) -> Iterator[OpenRelation]:
        known, self._known = None if afresh else self._known, None
        relation, columns = known or self._look_up()
        try:
            with self._database.session() as session:
                yield OpenRelation(
                    session, relation, columns, self._zone, self._learn_time_kinds(session, relation, columns)
                )
        except SchemaError:
            if known:
                self._look_up()  # says what is missing better than the database does
            raise
        self._known = relation, columns

    def close(self) -> None:
        self._database.close()

    def _look_up(self) -> tuple[Relation, dict[str, Column]]:
        relation, by_version = describe(self._database, self._named), self._named.score_by_version
        if lacking := self._keys.keys() & {NUMBER, TIME}:
            # Numbered before they are stacked, so that a row has the same id in each version.
            keys = {name: key for name, key in self._keys.items() if name not in {*lacking, SCORE, VERSION}}
            read = find_columns(relation, keys := keys | dict.fromkeys(by_version.values(), "columns.score_by_version"))
            ranked = sorted(read, key=lambda name: (name != self._times[0], _LABELING.get(keys[name], 0)))
            in_order = bool(self._named.url and self._named.url.is_given)
            relation = completed(relation, [read[name] for name in ranked], lacking, in_order=in_order)
        columns = find_columns(relation := stacked(relation, by_version), self._keys)
        for name in self._times:
            if columns[name].kind in (Kind.BOOLEAN, Kind.BYTES, Kind.UUID):
                raise SourceError(f"the column {name} cannot hold a time: name a timestamp as {self._keys[name]}")
        return relation, columns

    def _learn_time_kinds(self, session: Session, relation: Relation, columns: dict[str, Column]) -> list[str]:
        """Fills in `columns`, and returns the names of those that cannot tell yet."""
        empty = []
        for name in self._times:
            if columns[name].kind is Kind.ANY:
                if kind := session.dialect.time_kind(session, relation, columns[name]):
                    columns[name] = replace(columns[name], kind=kind)
                else:
                    empty.append(name)
        return empty
