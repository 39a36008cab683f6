"""Has the engine count periods, on grids that it learns as it goes."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import NamedTuple

from monitor.aggregate.delays import delay_bounds
from monitor.aggregate.grids import EngineGrids
from monitor.aggregate.period import Period, periods_in
from monitor.aggregate.sql import histograms
from monitor.aggregate.sql.batches import Batches
from monitor.aggregate.sql.tables import Tables
from monitor.records.layout import Layout
from monitor.records.names import Names
from monitor.settings.schema import Model
from monitor.sync.base import Traffic
from monitor.times import FOREVER, NO_TIME, Span, intersection, union

_TRIES_AT_EXACTNESS = 3


class Counted(NamedTuple):
    spans: list[Span]
    periods: list[Period]
    """Those in the spans that have rows."""


class PeriodCounter:
    def __init__(self, model: Model, layout: Layout, direction: int, names: Names, traffic: Traffic) -> None:
        self._request = histograms.Request(layout, model.source.period, direction, delay_bounds(model))
        self._batches = Batches(model.source.period)
        self._names = names
        self._traffic = traffic

    def whole_periods(self, spans: Sequence[Span]) -> list[Span]:
        """The periods that start in the spans."""
        period = self._request.period
        return union(
            Span(*(at if at in (NO_TIME, FOREVER) else -(-at // period) * period for at in span)) for span in spans
        )

    def with_rows(self, tables: Tables, spans: Sequence[Span]) -> list[Span]:
        """The spans from the first period that has rows to the last."""
        period = self._request.period
        first, last = tables.outer_period(spans, period), tables.outer_period(spans, period, latest=True)
        return [] if first is None or last is None else intersection(spans, [Span(first, last + period)])

    def count(self, tables: Tables, grids: EngineGrids, spans: list[Span]) -> Generator[Counted]:
        """Each of some whole periods once, in batches."""
        for tries_left in reversed(range(_TRIES_AT_EXACTNESS)):
            inexact = []
            count = partial(histograms.count, request=self._request, edges=grids.edges)
            with closing(self._batches.count(tables, spans, count)) as batches:
                for done, found in batches:
                    periods = [
                        period
                        for period in (self._periods(found, grids) if found else ())
                        if any(span.start <= period.start < span.end for span in done)
                    ]
                    if tries_left and any(map(grids.lack_points, periods)):
                        inexact.append(done)
                    else:
                        yield Counted(done, periods)
            if not (spans := union(chain.from_iterable(inexact))):
                return
            for batch in inexact:
                grids.learn(tables, batch, every_row=True)

    def _periods(self, found: histograms.Histograms, grids: EngineGrids) -> list[Period]:
        self._traffic.rows_read += found.rows
        self._traffic.examples |= found.keys.examples
        self._names.learn(found.keys, self._request.layout)
        return list(periods_in(found, self._request.layout, grids.edges, self._request.delays))
