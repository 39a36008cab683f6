"""A model's predictions within one session, each beside its latest label, as SQL to select from."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import gcd
from zoneinfo import ZoneInfo

import numpy as np

from monitor.errors import SourceError
from monitor.records import Ints
from monitor.settings.schema import Model
from monitor.source.aggregate.clickhouse import ClickHouseEngine
from monitor.source.aggregate.engine import Engine, named
from monitor.source.aggregate.postgresql import PostgreSQLEngine
from monitor.source.aggregate.trino import TrinoEngine
from monitor.source.database import Database
from monitor.source.decoder import Roles
from monitor.source.feed import label_roles, prediction_roles
from monitor.source.instants import EPOCH_END, EPOCH_START
from monitor.source.reader import Reader, View
from monitor.source.relation import NUMBER_KINDS, TIME_KINDS, Column, Kind
from monitor.source.session import Session
from monitor.source.zones import from_wall_clock
from monitor.times import DAY, HOUR, NO_TIME, SECOND, Span

DATED = Span(EPOCH_START, EPOCH_END)

ENGINES: dict[str, type[Engine]] = {
    "postgresql": PostgreSQLEngine,
    "clickhousedb": ClickHouseEngine,
    "trino": TrinoEngine,
}


@dataclass(frozen=True)
class Time:
    """A time column, and how to read the seconds that the engine gives for it."""

    column: Column
    zone: ZoneInfo

    def instants(self, seconds: Sequence[float | None]) -> Ints:
        """NO_TIME for whatever is not between 1973 and 5138."""
        given = np.array(seconds, float) * SECOND
        dated = (given >= DATED.start) & (given < DATED.end)
        readings, instants = np.rint(given[dated]).astype(np.int64), np.full(len(given), NO_TIME)
        instants[dated] = from_wall_clock(readings, self.zone) if self._is_local else readings
        return instants

    def offset(self, instant: int) -> int:
        """In seconds, how far the column's clock is ahead of UTC."""
        return int(instant - from_wall_clock(np.array([instant]), self.zone)[0]) // SECOND if self._is_local else 0

    def step_within(self, period: int, instant: int) -> int:
        """In seconds, the longest step of the column's clock that never crosses the end of a period."""
        offsets = [self.offset(instant + days * DAY) for days in (-240, -120, 0, 120)]
        return gcd(period // SECOND, *offsets, HOUR // SECOND if len(set(offsets)) > 1 else 0)

    @property
    def _is_local(self) -> bool:
        return self.column.kind in (Kind.LOCAL_TIME, Kind.DATE)


@dataclass(frozen=True)
class Table:
    view: View
    roles: Roles
    prefix: str
    """Of the names that its columns take in `select`, which keep clear of the user's and of the other table's."""

    def column(self, name: str) -> Column:
        return replace(self.view.columns[name], sql=f"{self.prefix}{list(self.view.columns).index(name)}")

    def time(self, name: str) -> Time:
        return Time(self.column(name), self.view.zone)

    def select(self, *conditions: str) -> str:
        renamed = {self.column(name).sql: column.sql for name, column in self.view.columns.items()}
        return self.view.relation.select([named(renamed)], *conditions)

    def within(self, name: str, spans: Sequence[Span]) -> str:
        """Bare ranges of the column, so that the engine can use an index or prune partitions."""
        return self.view.select(name, spans).sql

    def extreme(self, engine: Engine, name: str, condition: str, *, latest: bool = False) -> int | None:
        """The earliest or latest time among some rows. Unlike `min`, this form lets ClickHouse stop at the first."""
        column = self.view.columns[name]
        ordered = f"{self.view.relation.select([f'{column.sql} AS aucmon_time'], condition)} ORDER BY {column.sql}"
        seconds = engine.seconds(replace(column, sql="aucmon_time"))
        found = self.view.session.rows(f"SELECT {seconds} FROM ({ordered}{' DESC' * latest} LIMIT 1) extreme")
        return int(self.time(name).instants(found[0])[0]) if found else None

    def among(self, other: "Table", condition: str) -> str:
        """A condition for the rows that share their id with those of the other table that meet `condition`."""
        own, theirs = ([table.view.columns[name].sql for name in table.roles.ids] for table in (self, other))
        return f"({', '.join(own)}) IN ({other.view.relation.select(theirs, condition)})"


@dataclass(frozen=True)
class Tables:
    engine: Engine
    predictions: Table
    labels: Table | None

    @property
    def session(self) -> Session:
        return self.predictions.view.session

    @property
    def predicted_at(self) -> Time:
        return self.predictions.time(self.predictions.roles.times[0])

    @property
    def labeled_at(self) -> Time | None:
        table = self.labels or self.predictions
        name = table.roles.labeled_at or table.roles.updated_at
        return table.time(name) if name else None

    @property
    def label(self) -> Column:
        """NULL for a prediction that has none. A label table without a label column gives 1."""
        table = self.labels or self.predictions
        column = table.column(table.roles.label) if table.roles.label else Column("", "1", Kind.INTEGER)
        column = self.as_key(column)
        # ClickHouse fills a row that found no partner with zeros rather than NULL.
        return replace(column, sql=f"CASE WHEN aucmon_rank = 1 THEN {column.sql} END") if self.labels else column

    def as_key(self, column: Column) -> Column:
        """The column in a form that any engine can group by and any driver can read."""
        spelled = column.kind in (Kind.TEXT, Kind.REAL)
        return replace(column, sql=self.session.dialect.as_text(column)) if spelled else column

    def within(self, spans: Sequence[Span]) -> str:
        return self.predictions.within(self.predictions.roles.times[0], spans)

    def joined(self, spans: Sequence[Span]) -> str:
        """What follows FROM for the predictions of some spans, and perhaps a few more, with their labels."""
        predictions, labels, within = self.predictions, self.labels, self.within(spans)
        own = f"({predictions.select(within)}) predictions"
        if labels is None:
            return own
        ids = [labels.column(name).sql for name in labels.roles.ids]
        ranking = [labels.column(name).sql for name in (*labels.roles.times, labels.roles.label) if name]
        order = ", ".join(f"{column} DESC NULLS LAST" for column in ranking or ids)
        rank = f"row_number() OVER (PARTITION BY {', '.join(ids)} ORDER BY {order})"
        ranked = f"SELECT *, {rank} AS aucmon_rank FROM ({labels.select(labels.among(predictions, within))}) wanted"
        pairs = zip(predictions.roles.ids, ids, strict=True)
        matching = " AND ".join(f"{predictions.column(name).sql} = {other}" for name, other in pairs)
        latest = f"(SELECT * FROM ({ranked}) ranked WHERE aucmon_rank = 1) labels"
        return f"{own} {self.engine.label_join} {latest} ON {matching}"

    def on(self, session: Session) -> "Tables":
        """The same tables in another session."""
        predictions = replace(self.predictions, view=replace(self.predictions.view, session=session))
        labels = self.labels and replace(self.labels, view=replace(self.labels.view, session=session))
        return Tables(self.engine, predictions, labels)


class Source:
    """One model's hold on the engine."""

    def __init__(self, model: Model) -> None:
        source, labels = model.source, model.label_source
        self._engine = ENGINES[source.url.backend]()
        self._database = database = Database(source.url, source.timeout)
        # Rows are taken as they are, so an id is needed only to find a label.
        roles = prediction_roles(model) if labels else replace(prediction_roles(model), ids=())
        self._readers = [(Reader(database, source, roles.keys, roles.times, source.timezone), roles)]
        self.has_dated_label_table = bool(labels and label_roles(labels).times)
        if labels:
            roles, zone = label_roles(labels), labels.timezone or source.timezone
            self._readers.append((Reader(database, labels, roles.keys, roles.times, zone), roles))

    @contextmanager
    def tables(self) -> Iterator[Tables]:
        labels = None
        for reader, roles in self._readers[1:]:
            with reader.view() as view:
                labels = _table(view, roles, "aucmon_l")
        reader, roles = self._readers[0]
        with reader.view() as view:
            for statement in self._engine.first_statements:
                view.session.rows(statement)
            yield Tables(self._engine, _table(view, roles, "aucmon_p"), labels).on(view.session)

    def oldest(self, *, labels: bool = False) -> int | None:
        reader, roles = self._readers[labels]
        with reader.view() as view:
            return view.oldest(roles.times[0])

    def close(self) -> None:
        self._database.close()


def _table(view: View, roles: Roles, prefix: str) -> Table:
    numbers = [*roles.scores, *filter(None, [roles.weight])]
    _require(view.columns, roles.times, TIME_KINDS | NUMBER_KINDS, "a timestamp, a date or an epoch number")
    _require(view.columns, numbers, NUMBER_KINDS, "a number")
    return Table(view, roles, prefix)


def _require(columns: Mapping[str, Column], names: Sequence[str], kinds: Collection[Kind], what: str) -> None:
    for name in names:
        if columns[name].kind not in kinds:
            raise SourceError(f"mode: aggregate needs the column {name} to be {what}: cast it in a query, or use rows")
