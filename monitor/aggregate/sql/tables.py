"""A model's predictions within one session, each beside its latest label, as SQL to select from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import gcd
from zoneinfo import ZoneInfo

import numpy as np

from monitor.aggregate.sql.engine import Engine, named
from monitor.arrays import Ints
from monitor.source.databases.dialect import Dialect
from monitor.source.decoding.decoder import Roles
from monitor.source.decoding.instants import EPOCH_END, EPOCH_START
from monitor.source.decoding.zones import from_wall_clock
from monitor.source.reader import OpenRelation
from monitor.source.relation import NUMBER_KINDS, Column, Kind
from monitor.source.session import Session
from monitor.times import DAY, HOUR, NO_TIME, SECOND, Span, to_datetime

DATED = Span(EPOCH_START, EPOCH_END)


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
    opened: OpenRelation
    roles: Roles
    prefix: str
    """Of the names that its columns take in `select`, which keep clear of the user's and of the other table's."""

    @property
    def ids(self) -> list[Column]:
        return [self.column(name) for name in self.roles.ids]

    def column(self, name: str) -> Column:
        return replace(self.opened.columns[name], sql=f"{self.prefix}{list(self.opened.columns).index(name)}")

    def time(self, name: str) -> Time:
        return Time(self.column(name), self.opened.zone)

    def select(self, *conditions: str) -> str:
        renamed = {self.column(name).sql: column.sql for name, column in self.opened.columns.items()}
        return self.opened.relation.select([named(renamed)], *conditions)

    def within(self, name: str, spans: Sequence[Span]) -> str:
        """Bare ranges of the column, so that the engine can use an index or prune partitions."""
        return self.opened.select(name, spans).sql

    def extreme(self, engine: Engine, name: str, span: Span, *conditions: str, latest: bool = False) -> int | None:
        """The earliest or latest time in a span. Unlike `min`, this form lets ClickHouse stop at the first row."""
        column, order = self.opened.columns[name], "DESC" if latest else "ASC"
        seconds = engine.seconds(replace(column, sql="aucmon_time"))
        found: list[float] = []
        # A range that ended any later would be left open, and so take in 'infinity' and the year 9999.
        searched = Span(EPOCH_START, min(EPOCH_END, self.opened.session.dialect.calendar.end - DAY) - DAY)
        # Each unit of epoch numbers has a range of its own, and they are in order only within it.
        for in_range in self.opened.select(name, [span.within(searched)]).ranges:
            rows = self.opened.relation.select([f"{column.sql} AS aucmon_time"], in_range, *conditions)
            sql = f"SELECT {seconds} FROM ({rows} ORDER BY {column.sql} {order} LIMIT 1) extreme"
            found += [value for [value] in self.opened.session.rows(sql)]
        times: list[int] = [time for time in self.time(name).instants(found).tolist() if time != NO_TIME]
        return max(times, default=None) if latest else min(times, default=None)

    def among(self, engine: Engine, other: "Table", condition: str) -> str:
        """A condition for the rows that share their id with those of the other table that meet `condition`."""
        ids = ([table.opened.columns[name] for name in table.roles.ids] for table in (self, other))
        own, theirs = zip(*_comparable(self.opened.session.dialect, *ids), strict=True)
        return f"({', '.join(own)}) {engine.is_in} ({other.opened.relation.select(theirs, condition)})"


@dataclass(frozen=True)
class Tables:
    engine: Engine
    predictions: Table
    labels: Table | None

    @property
    def session(self) -> Session:
        return self.predictions.opened.session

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

    @property
    def stand_in(self) -> Column | None:
        """0 where a label's time is a stand-in, such as 1970, and otherwise NULL."""
        table = self.labels or self.predictions
        if not (table.roles.label and table.roles.labeled_at):
            return None
        time, first_day = table.column(table.roles.labeled_at), to_datetime(DATED.start).date()
        too_early = "<= 0" if time.kind in NUMBER_KINDS else f"< {self.session.dialect.time_literal(first_day)}"
        return Column("", f"CASE WHEN {time.sql} {too_early} THEN 0 END", Kind.INTEGER)

    def as_key(self, column: Column) -> Column:
        """The column in a form that any engine can group by and any driver can read."""
        spelled = column.kind in (Kind.TEXT, Kind.REAL)
        return replace(column, sql=self.session.dialect.sent_as_text(column)) if spelled else column

    def within(self, spans: Sequence[Span]) -> str:
        return self.predictions.within(self.predictions.roles.times[0], spans)

    def outer_period(self, spans: Sequence[Span], period: int, *, latest: bool = False) -> int | None:
        """The start of the first or last period that has rows, from the start of some spans to their end."""
        if not spans:
            return None
        table, whole = self.predictions, Span(spans[0].start, spans[-1].end)
        instant = table.extreme(self.engine, table.roles.times[0], whole, latest=latest)
        return None if instant is None else instant // period * period

    def joined(self, spans: Sequence[Span]) -> str:
        """What follows FROM for the predictions of some spans, and perhaps a few more, with their labels."""
        predictions, labels, within = self.predictions, self.labels, self.within(spans)
        own = f"({predictions.select(within)}) predictions"
        if labels is None:
            return own
        ids = [column.sql for column in labels.ids]
        ranking = [labels.column(name).sql for name in (*labels.roles.times, labels.roles.label) if name]
        order = ", ".join(f"{column} DESC NULLS LAST" for column in ranking or ids)
        rank = f"row_number() OVER (PARTITION BY {', '.join(ids)} ORDER BY {order})"
        wanted = labels.select(labels.among(self.engine, predictions, within))
        ranked = f"SELECT *, {rank} AS aucmon_rank FROM ({wanted}) wanted"
        pairs = _comparable(self.session.dialect, predictions.ids, labels.ids)
        matching = " AND ".join(f"{left} = {right}" for left, right in pairs)
        latest = f"(SELECT * FROM ({ranked}) ranked WHERE aucmon_rank = 1) labels"
        return f"{own} {self.engine.label_join} {latest} ON {matching}"

    def on(self, session: Session) -> "Tables":
        """The same tables in another session."""
        predictions = replace(self.predictions, opened=replace(self.predictions.opened, session=session))
        labels = self.labels and replace(self.labels, opened=replace(self.labels.opened, session=session))
        return Tables(self.engine, predictions, labels)


def _comparable(dialect: Dialect, lefts: Sequence[Column], rights: Sequence[Column]) -> Iterator[tuple[str, str]]:
    """Ids of different types match by their text, as in rows mode. Others stay bare, for the sake of their indexes."""
    for left, right in zip(lefts, rights, strict=True):
        alike = left.kind is right.kind or {left.kind, right.kind} <= NUMBER_KINDS
        yield (left.sql, right.sql) if alike else (dialect.as_text(left), dialect.as_text(right))
