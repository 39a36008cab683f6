"""The grids that the engine bins on, one for each score.

A grid is refined rather than replaced, so a period counted earlier still fits together with those counted since.
That spares recounting whatever no failing window holds, and lets periods that the source has purged live on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.aggregate.binned import POSITIVE_BINS, pieces_needed
from monitor.aggregate.period import Period
from monitor.aggregate.sql.sampling import Quantiles, Sample, distinct_scores
from monitor.aggregate.sql.scores import Score
from monitor.aggregate.sql.tables import Tables
from monitor.arrays import Floats, Indices
from monitor.evaluate.windows.chunks import RecordReader
from monitor.evaluate.windows.view import View
from monitor.json_types import Json
from monitor.records.layout import Flaw
from monitor.state.documents import shaped
from monitor.stats.grid import Grid
from monitor.stats.learning import Sketch, cuts_and_points
from monitor.stats.tally import IGNORED, NEGATIVE, POSITIVE, PROBABILITY_SLACK, UNLABELED
from monitor.times import DAY, Span

# Every bin costs a cell in every group of every period. Fewer for the positives often leave average precision in
# too much doubt, and a recount costs more than they save.
_CUTS = {POSITIVE: POSITIVE_BINS, NEGATIVE: 64, UNLABELED: 64, IGNORED: 16}
_QUANTILES = 4096
_QUANTILES_PER_CUT = 4
_MOST_QUANTILES_SENT = 131_072
_MOST_POINTS = 1024
_MOST_EDGES = 8192
"""Spelled out, they fit into ClickHouse's default limit for a query's text."""


class _Saved(NamedTuple):
    edges: list[list[float]]
    exact: list[bool]
    thinned_at: int


class EngineGrids:
    def __init__(self, reader: RecordReader, period: int, saved: Json) -> None:
        self._reader = reader
        self._period = period
        floor = min(0, reader.direction)
        # With edges at both ends of the range of probabilities, the bins tell whether any score lies outside it.
        slack = np.array([0, PROBABILITY_SLACK])
        ends = floor - slack, np.nextafter(floor + 1 + slack, np.inf)
        self._required = np.concatenate([reader.threshold_scores, *ends])
        scores = len(reader.layout.scores)
        stored = shaped(saved, _Saved) if saved else _Saved([[]] * scores, [True] * scores, 0)
        self.grids = [Grid([self._required, np.array(edges)]) for edges in stored.edges]
        self._exact, self._thinned_at = stored.exact, stored.thinned_at

    @property
    def edges(self) -> list[Floats]:
        return [grid.edges for grid in self.grids]

    def to_json(self) -> Json:
        return {"edges": [edges.tolist() for edges in self.edges], "exact": self._exact, "thinned_at": self._thinned_at}

    def lack_points(self, period: Period) -> bool:
        """Whether a score that has had few values so far has a new one in a period that was counted on these grids."""
        usable = (period.groups["flaw"] == Flaw.NONE).repeat(period.details["cells"])
        bins, rows = period.bins[usable], period.amounts[usable, :, 0]
        return any(
            exact and not self.grids[index].is_point[bins[rows[:, index] > 0, index]].all()
            for index, exact in enumerate(self._exact)
        )

    def learn(self, tables: Tables, spans: Sequence[Span], *, every_row: bool = False) -> None:
        """Give each value a point while a score has few, and from then on take quantiles of each class.

        `every_row` finds the values that a sample misses, so the spans must be few enough for one query.
        """
        if not any(self._exact):
            return
        sample = Sample(tables, spans, self._period)
        for index in np.flatnonzero(self._exact).tolist():
            score, grid = Score(tables, index, self._reader.direction), self.grids[index]
            by_label = sample.by_label(score, self._reader.layout, _QUANTILES)
            points = np.unique(np.concatenate([grid.lower[grid.is_point], *(found.values for found in by_label)]))
            if len(points) <= _MOST_POINTS:
                points = np.union1d(points, distinct_scores(score, spans if every_row else sample.spans, _MOST_POINTS))
            if len(points) <= _MOST_POINTS:
                self.grids[index] = Grid([self._required], [points])
                continue
            kinds = self._reader.kinds_by_label[index]
            parts = [
                _cut([found for found in by_label if kinds[found.group] == kind], count)
                for kind, count in _CUTS.items()
            ]
            self.grids[index], self._exact[index] = _with(self._required, parts), False

    def pieces_for(self, views: Sequence[View]) -> list[Indices]:
        """For each score, into how many pieces each bin should be cut so that the views keep their promises."""
        pieces = [np.zeros(len(grid), np.intp) for grid in self.grids]
        for view in views:
            for wanted, grid, tally in zip(pieces, self.grids, view.tallies, strict=True):
                bins = grid.locate(tally.grid.lower)
                # A bin that was merged for an older period's sake needs that period counted again, not more cuts.
                same = grid.upper[bins] == tally.grid.upper
                np.maximum.at(wanted, bins[same], pieces_needed(tally, np.array(sorted(view.demanding)))[same])
        return pieces

    def crowding(self, period: Period, pieces: Sequence[Indices]) -> float:
        """A period's rows in the bins that are to be cut, each counted by the cuts that its bin needs."""
        lower, _ = period.bounds()
        return sum(
            float((wanted[grid.locate(lower[:, index])] - 1).clip(0) @ period.amounts[:, index, 0])
            for index, (grid, wanted) in enumerate(zip(self.grids, pieces, strict=True))
        )

    def refine(self, tables: Tables, spans: Sequence[Span], crowded: Span, pieces: Sequence[Indices], now: int) -> None:
        """Cut each bin into so many pieces, at quantiles of what it holds in the spans.

        Scores may have crowded together for so short a time that an even sample of the spans would miss it.
        """
        sample = Sample(tables, spans, self._period, including=[crowded])
        for index, wanted in enumerate(pieces):
            if not len(bins := np.flatnonzero(wanted > 1)):
                continue
            edges, score = self.grids[index].edges, Score(tables, index, self._reader.direction)
            most_cuts = min(int(wanted.max()), _MOST_QUANTILES_SENT // _QUANTILES_PER_CUT // len(bins))
            by_bin = sample.by_bin(score, edges, bins, most_cuts * _QUANTILES_PER_CUT)
            parts = [_cut([found], min(most_cuts, int(wanted[found.group]))) for found in by_bin]
            refined = _with(edges, parts)
            # Thinning makes room where scores keep moving. Done often, it would have groups take bins from each other.
            if len(refined.edges) > _MOST_EDGES and abs(now - self._thinned_at) > DAY:
                around = edges.take(np.concatenate([bins - 1, bins]), mode="clip")
                refined, self._thinned_at = _with(np.concatenate([self._required, around, edges[::2]]), parts), now
            if len(refined.edges) <= _MOST_EDGES:
                self.grids[index] = refined


def _cut(groups: Sequence[Quantiles], count: int) -> tuple[Floats, Floats]:
    sketch = Sketch()
    for group in groups:
        sketch.add(group.values, np.full(len(group.values), group.rows / len(group.values)))
    values, masses = sketch.distribution()
    cuts, points = cuts_and_points(values, masses, count)
    # Among few rows each one is heavy, but a point costs two edges and only a tie repays them.
    one_row = 1 + max((group.rows / len(group.values) for group in groups), default=0)
    return cuts, np.intersect1d(points, values[masses > one_row])


def _with(edges: Floats, parts: Sequence[tuple[Floats, Floats]]) -> Grid:
    return Grid([edges, *(cuts for cuts, _ in parts)], [points for _, points in parts])
