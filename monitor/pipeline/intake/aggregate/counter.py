"""Has the engine count periods, on grids that it learns as it goes."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from monitor.pipeline.intake.aggregate.delays import delay_bounds
from monitor.pipeline.intake.aggregate.grids import EngineGrids
from monitor.pipeline.intake.aggregate.period import Period, periods_in
from monitor.pipeline.intake.base import Traffic
from monitor.pipeline.names import Names
from monitor.records import Layout
from monitor.settings.schema import Model
from monitor.source.aggregate import histograms
from monitor.source.aggregate.batches import Batches, occupied
from monitor.source.aggregate.tables import Tables
from monitor.times import FOREVER, NO_TIME, Span, union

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
        return occupied(tables, spans, self._request.period)

    def count(self, tables: Tables, grids: EngineGrids, spans: list[Span]) -> Generator[Counted]:
        """Each of some whole periods once, in batches."""
        for tries_left in reversed(range(_TRIES_AT_EXACTNESS)):
            edges, inexact = grids.edges, []
            count = partial(histograms.count, request=self._request, edges=edges)
            with closing(self._batches.count(tables, spans, count)) as batches:
                for done, found in batches:
                    periods = [
                        period
                        for period in (self._periods(found, grids) if found else ())
                        if any(span.start <= period.start < span.end for span in done)
                    ]
                    if tries_left and any(_lacks_points(period, grids) for period in periods):
                        inexact += done
                    else:
                        yield Counted(done, periods)
            if not (spans := union(inexact)):
                return
            grids.learn(tables, spans)

    def _periods(self, found: histograms.Histograms, grids: EngineGrids) -> list[Period]:
        self._traffic.rows_read += int(found.amounts[:, 0, 0].sum())
        self._traffic.examples |= found.keys.examples
        self._names.learn(found.keys, self._request.layout)
        return list(periods_in(found, self._request.layout, grids.edges, self._request.delays))


def _lacks_points(period: Period, grids: EngineGrids) -> bool:
    usable = (period.groups["flaw"] == 0).repeat(period.details["cells"])
    return grids.lack_points(period.bins[usable].astype(int), period.amounts[usable, :, 0])
