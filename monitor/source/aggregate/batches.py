"""Counts many periods a few at a time, so that no query outlasts the timeout and no answer fills memory."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from typing import TypeAlias

from monitor.errors import SourceError
from monitor.source.aggregate.histograms import Histograms
from monitor.source.aggregate.tables import DATED, Tables
from monitor.source.prefetch import prefetched
from monitor.times import NO_TIME, UNDATED, Span, difference, union

Counted: TypeAlias = tuple[list[Span], Histograms | None]

_CELLS_PER_QUERY = 250_000
_GROWTH = 8


class Batches:
    """Learns how many periods make a batch from those that it has seen."""

    def __init__(self, period: int) -> None:
        self._period = period
        self._periods = 4
        self._remaining: list[Span] = []
        self._lock = threading.Lock()

    def count(
        self, tables: Tables, spans: Sequence[Span], count: Callable[[Tables, list[Span]], Histograms | None]
    ) -> Generator[Counted]:
        """Spans that add up to the given ones, in any order, each with what `count` found there."""
        if any(span.start == NO_TIME for span in spans):
            yield [UNDATED], count(tables, [Span(NO_TIME, DATED.start)])
        self._remaining = difference(spans, [UNDATED])
        if sum(span.length for span in self._remaining) <= self._periods * self._period:
            yield from self._work(tables, count)
            return
        with ExitStack() as stack:
            sessions = [tables.session]
            for _ in range(tables.engine.connections - 1):
                with suppress(SourceError):  # a role that may connect only once counts on that one connection
                    sessions.append(
                        stack.enter_context(tables.session.sibling().opened(*tables.engine.first_statements))
                    )
            yield from prefetched([self._work(tables.on(session), count) for session in sessions], sessions)

    def _work(self, tables: Tables, count: Callable[[Tables, list[Span]], Histograms | None]) -> Generator[Counted]:
        while remaining := self._remaining:
            if remaining[0].start < DATED.start:
                yield self._take_before(_outer_period(tables, remaining, self._period)), None
            if not (batch := self._take()):
                return
            yield batch, (found := count(tables, batch))
            if found:
                self._set_pace(found, tables.engine.rows_per_query)
            elif remaining := self._remaining:
                yield self._take_before(_outer_period(tables, remaining, self._period)), None

    def _take(self) -> list[Span]:
        with self._lock:
            batch, room = [], self._periods * self._period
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

    def _set_pace(self, found: Histograms, rows_per_query: int) -> None:
        # By the periods that had rows, or a batch that was mostly empty would make the next far too large.
        periods = len(set(found.keys.records["time"].tolist()))
        fitting = periods * min(rows_per_query / found.amounts[:, 0, 0].sum(), _CELLS_PER_QUERY / len(found.bins))
        self._periods = max(1, min(_GROWTH * self._periods, int(fitting)))


def occupied(tables: Tables, spans: Sequence[Span], period: int) -> list[Span]:
    """The spans from the first period that has rows to the last."""
    first, last = (_outer_period(tables, spans, period, latest=latest) for latest in (False, True))
    return [] if first is None or last is None else union(span.within(Span(first, last + period)) for span in spans)


def _outer_period(tables: Tables, spans: Sequence[Span], period: int, *, latest: bool = False) -> int | None:
    table, within = tables.predictions, tables.within([span.within(DATED) for span in spans])
    instant = table.extreme(tables.engine, table.roles.times[0], within, latest=latest)
    return None if instant is None else instant // period * period
