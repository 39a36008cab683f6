"""Reads records that are histogram cells, each standing for the rows of one group in one bin."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from monitor.aggregate.binned import BinnedLearner, BinnedScores, BinnedTally
from monitor.aggregate.sql.histograms import SUMS
from monitor.arrays import Floats, Indices, Ints, allowing_nan
from monitor.evaluate.windows.chunks import Chunk, RecordReader
from monitor.records.fields import AMOUNT
from monitor.records.layout import Layout, Records
from monitor.settings.spec import ModelSpec
from monitor.stats.grid import Grid
from monitor.stats.learning import Learner
from monitor.stats.tally import POSITIVE, PROBABILITY_SLACK, Scores, Sum, weighed


def amount_layers(layout: Layout) -> int:
    """Rows, any weights and squared weights, and any money."""
    return 1 + 2 * layout.weighted + (AMOUNT in layout.fields)


@cache
def cell_dtype(layout: Layout) -> np.dtype[np.void]:
    """A prediction's record, whose `time` is the period's start and whose `score` is the bin's lower edge, and more."""
    each_score = (len(layout.scores),)
    fields: list[Any] = [field for field in layout.dtype.descr if field[0] not in ("weight", "amount")]
    fields[:0] = [
        ("upper", "<f8", each_score),
        ("amounts", "<f8", (*each_score, amount_layers(layout))),
        # The group's means of: how far a score, and its square, exceed those of `typical`; the two logarithms.
        ("means", "<f8", (*each_score, SUMS)),
        ("last_predicted", "<i8"),
        ("last_labeled", "<i8"),
    ]
    return np.dtype([*fields, ("likeliest", "u1")], align=True)


def typical(lower: Floats, upper: Floats) -> Floats:
    """The point of each bin that is nearest zero, which no outer edge can make huge."""
    nearest: Floats = np.maximum(lower, np.minimum(upper, 0))
    return nearest


class CellReader(RecordReader):
    tally_type = BinnedTally
    regrid_rounds = 1
    """A second would choose among the same edges."""

    def __init__(self, model: ModelSpec, layout: Layout, grids: Sequence[Grid]) -> None:
        super().__init__(model, layout)
        self._grids = grids

    def learners(self, demanding: Iterable[int] = ()) -> list[Learner]:
        return [BinnedLearner(grid, demanding) for grid in self._grids]

    def rejected(self, records: Records) -> tuple[Records, Floats]:
        rejected = self.label_classes.rejected(records)
        return rejected, rejected["amounts"][:, 0, 0]

    def label_times(self, records: Records) -> Ints:
        return np.ascontiguousarray(records["last_labeled"])

    def _chunk(self, records: Records, signs: Floats | None) -> Chunk:
        return CellChunk(self, records, signs)


class CellChunk(Chunk):
    def __init__(self, reader: RecordReader, records: Records, signs: Floats | None) -> None:
        self._amounts = records["amounts"] * (1 if signs is None else signs[:, None, None])
        super().__init__(reader, records, self._amounts[:, 0, 0])

    @property
    def arrivals(self) -> Ints:
        times = self.records["last_predicted"][self._amounts[:, 0, 0] > 0]
        return np.sort(times[np.diff(times, prepend=0) != 0])

    @cached_property
    def scores(self) -> list[Scores]:
        return [self._scores(index) for index in range(len(self.kinds))]

    @cached_property
    def _likeliest(self) -> Indices:
        return self.records["likeliest"].astype(np.intp)

    @allowing_nan
    def _scores(self, index: int) -> Scores:
        """Sums are exact over a whole group, and near enough over a part of one, which only references take."""
        lower, upper = (np.ascontiguousarray(self.records[name][:, index]) for name in ("score", "upper"))
        rows, *layers = np.ascontiguousarray(self._amounts[:, index].T)
        excess, excess_of_square, logarithm, of_complement = self.records["means"][:, index].T
        positive, nearest = self.kinds[index] == POSITIVE, typical(lower, upper)
        floor = min(0, self._reader.direction)
        truth = positive + floor
        sums = np.empty((len(Sum), len(rows)))
        sums[Sum.SCORE] = nearest + excess
        sums[Sum.SQUARED_SCORE] = nearest**2 + excess_of_square
        sums[Sum.SQUARED_ERROR] = sums[Sum.SQUARED_SCORE] + truth * (truth - 2 * sums[Sum.SCORE])
        sums[Sum.LOG_LOSS] = np.where(positive, -logarithm, -of_complement)
        sums[Sum.IMPROBABLE] = (lower < floor - PROBABILITY_SLACK) | (lower > floor + 1 + PROBABILITY_SLACK)
        money = layers.pop() if AMOUNT in self._reader.layout.fields else None
        weights, squared_weights = layers or (None, None)
        amounts = rows, weights, squared_weights, money
        return BinnedScores(lower, weighed(sums, rows, weights).view, *amounts, self._choices(index), uppers=upper)
