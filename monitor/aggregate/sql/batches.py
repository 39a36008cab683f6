"""Counts many periods a few at a time, so that no query outlasts the timeout and no answer fills memory."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from typing import TypeAlias

from monitor.aggregate.sql.histograms import Histograms
from monitor.aggregate.sql.tables import DATED, Tables
from monitor.source.databases.prefetch import prefetched
from monitor.source.failures import SourceTimeoutError
from monitor.times import FOREVER, NO_TIME, SECOND, UNDATED, Span, difference

Count: TypeAlias = Callable[[Tables, list[Span]], Histograms | None]
Counted: TypeAlias = tuple[list[Span], Histograms | None]

_CELLS_PER_QUERY = 250_000
_SHARE_OF_TIMEOUT = 0.25
_GROWTH = 8


class Batches:
    """Learns how many periods make a batch from those that it has seen."""

    def __init__(self, period: int) -> None:
        self._period = period
        self._periods = 1
        self._most_periods = FOREVER
        self._remaining: list[Span] = []
        self._lock = threading.Lock()

    def count(self, tables: Tables, spans: Sequence[Span], count: Count) -> Generator[Counted]:
        """Spans that add up to the given ones, in any order, each with what `count` found there."""
        if any(span.start == NO_TIME for span in spans):
            yield [UNDATED], count(tables, [Span(NO_TIME, DATED.start)])
        self._remaining = difference(spans, [UNDATED])
        if sum(span.length for span in self._remaining) <= self._periods * self._period:
            yield from self._work(tables, count)
            return
        with tables.session.with_others(tables.engine.connections - 1, *tables.engine.first_statements) as sessions:
            yield from prefetched([self._work(tables.on(session), count) for session in sessions], sessions)

    def _work(self, tables: Tables, count: Count) -> Generator[Counted]:
        in_a_gap = False
        while remaining := self._remaining:
            if in_a_gap or remaining[0].start < DATED.start:
                yield self._take_before(tables.outer_period(remaining, self._period)), None
            if batch := self._take():
                found = self._count_and_set_pace(tables, batch, count)
                in_a_gap = found is None
                yield batch, found

    def _take(self) -> list[Span]:
        with self._lock:
            batch, room = [], min(self._periods, self._most_periods) * self._period
            for span in self._remaining:
                if room > 0:
                    batch.append(Span(span.start, min(span.end, span.start + room)))
                room -= span.length
            self._remaining = difference(self._remaining, batch)
            return batch

    def _take_before(self, instant: int | None) -> list[Span]:
        """Passes over spans known to be empty; None for all."""
        with self._lock:
            before = self._remaining
            self._remaining = [] if instant is None else difference(before, [Span(NO_TIME, instant)])
            return difference(before, self._remaining)

    def _count_and_set_pace(self, tables: Tables, batch: list[Span], count: Count) -> Histograms | None:
        started = time.monotonic()
        try:
            found = count(tables, batch)
        except SourceTimeoutError:
            # Where traffic jumps, the quiet periods before it would set the same pace at every try.
            self._most_periods = max(1, sum(span.length for span in batch) // self._period // _GROWTH)
            raise
        if found:
            load = max(
                found.rows / tables.engine.rows_per_query,
                sum(map(len, found.bins)) / _CELLS_PER_QUERY,
                (time.monotonic() - started) * SECOND / (_SHARE_OF_TIMEOUT * tables.session.timeout),
            )
            # By the periods that had rows, or a batch that was mostly empty would make the next far too large.
            fitting = int(len(set(found.keys.records["time"].tolist())) / load)
            self._periods = max(1, min(_GROWTH * self._periods, fitting))
        return found
