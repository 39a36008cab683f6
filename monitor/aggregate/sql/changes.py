"""Finds the periods in which rows have been written, from the same time columns and cursors that rows mode polls."""

from dataclasses import replace
from typing import NamedTuple

from monitor.aggregate.sql.engine import Engine
from monitor.aggregate.sql.tables import DATED, Table, Tables
from monitor.source.conditions import grain
from monitor.source.cursors import Cursors, Mark
from monitor.source.relation import Column
from monitor.times import DAY, FOREVER, HOUR, NO_TIME, SECOND, Span, union

_STEPS = (1, 60, 900)
"""In seconds. Each divides every zone's offset."""
_MOST_STEPS = 4 * HOUR // SECOND


class _Tally(NamedTuple):
    """Of the rows in one step of a time column. Times are in the engine's seconds."""

    step: float
    latest: float
    rows: int
    check: float


class Changes:
    def __init__(self, tables: Tables, period: int, lookback: int, kept: list[Span]) -> None:
        self._tables = tables
        self._period = period
        self._lookback = lookback
        self._kept = union(span.within(Span(DATED.start, FOREVER)) for span in kept)
        self._watched = [
            (f"{table.prefix}:{name}", table, name)
            for table in filter(None, (tables.predictions, tables.labels))
            for name in table.roles.times
        ]

    def begin(self, now: int) -> Cursors:
        """Cursors from which `since` finds whatever is written from here on, for a load that is about to start."""
        cursors = Cursors()
        for key, table, name in self._watched:
            mark = Mark(self._latest(table, name, now), now)
            cursors.marks[key] = replace(mark, memo=self._look(table, name, mark, now)[1].memo)
        return cursors

    def since(self, cursors: Cursors, now: int) -> tuple[list[Span], Cursors]:
        """The periods to count again, and the cursors for when that is done."""
        moved, periods = Cursors(), []
        for key, table, name in self._watched:
            written, moved.marks[key] = self._look(table, name, cursors.marks.get(key, Mark(None, now)), now)
            if written:
                periods += self._periods_of(table, name, written, now)
        return union(periods), moved

    def _latest(self, table: Table, name: str, now: int) -> int | None:
        """It is nearly always recent, and looking there first spares a scan of the column."""
        floor = self._kept[-1].start
        for start in max(floor, now - HOUR), max(floor, now - DAY), floor:
            latest = table.extreme(self._tables.engine, name, Span(start, now + 1), self._relevant(table), latest=True)
            if latest is not None:
                return min(latest, now)
        return None

    def _look(self, table: Table, name: str, mark: Mark, now: int) -> tuple[list[Span], Mark]:
        """The stretches of a column whose tallies are new. Without tallies, a change would count for all `lookback`."""
        time = table.time(name)
        start = mark.start(now, self._kept[-1].start, self._lookback, time.zone, grain(time.column))
        start = max(start, DATED.start)
        step = next((step for step in _STEPS if now - start <= _MOST_STEPS * step * SECOND), _STEPS[-1])
        if mark.high is None or start < mark.high:
            start -= start % (step * SECOND)
        rows = table.select(table.within(name, [Span(start, FOREVER)]), self._relevant(table))
        sql = _tallies(self._tables.engine, time.column, rows, step)
        tallies = [_Tally(*row) for row in self._tables.session.rows(sql)]
        known = mark.memo if isinstance(mark.memo, frozenset) else frozenset()
        starts = time.instants([tally.step for tally in tallies if tally not in known]).tolist()
        latest = time.instants([tally.latest for tally in tallies])
        seen = int(latest.max(initial=NO_TIME, where=latest <= now))
        written = union(Span(start, start + step * SECOND) for start in starts if start != NO_TIME)
        return written, mark.after_poll(None if seen == NO_TIME else seen, now, frozenset(tallies))

    def _periods_of(self, table: Table, name: str, written: list[Span], now: int) -> list[Span]:
        tables, period, predictions = self._tables, self._period, self._tables.predictions
        if table is predictions and name == table.roles.predicted_at:
            return [Span(start // period * period, -(-end // period) * period) for start, end in written]
        condition = table.within(name, written)
        if table is not predictions:
            condition = predictions.among(tables.engine, table, condition)
        rows = predictions.select(tables.within(self._kept), condition)
        time = tables.predicted_at
        step = tables.engine.rounded_down(time.column, time.step_within(period, now))
        steps = f"SELECT DISTINCT {step.sql} AS v_step FROM ({rows}) written"
        found = tables.session.rows(f"SELECT {tables.engine.seconds(replace(step, sql='v_step'))} FROM ({steps}) steps")
        starts = time.instants([seconds for [seconds] in found]) // period * period
        return [Span(start, start + period) for start in starts.tolist() if start >= DATED.start]

    def _relevant(self, table: Table) -> str:
        """Lets the engine pass over the partitions of predictions that are not kept."""
        return self._tables.within(self._kept) if table is self._tables.predictions else "1 = 1"


def _tallies(engine: Engine, column: Column, rows: str, step: int) -> str:
    rounded = engine.rounded_down(column, step)
    # The fractions tell a row that came from one that left. Whole numbers add up the same in any order.
    fraction = f"floor(({engine.seconds(column)} - {engine.seconds(rounded)}) * 1000000)"
    figures = f"{rounded.sql} AS v_step, max({column.sql}) AS v_latest, count(*) AS v_rows, sum({fraction}) AS v_check"
    seconds = engine.seconds(replace(rounded, sql="v_step")), engine.seconds(replace(column, sql="v_latest"))
    return f"SELECT {', '.join(seconds)}, v_rows, v_check FROM (SELECT {figures} FROM ({rows}) recent GROUP BY 1) steps"
