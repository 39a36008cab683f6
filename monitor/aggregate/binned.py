"""Tallies of scores that were binned elsewhere, perhaps on several grids. No bin is ever split on a guess."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Indices, allowing_nan
from monitor.stats.grid import Grid
from monitor.stats.learning import Grids, Learner
from monitor.stats.tally import NEGATIVE, POSITIVE, Scores, Tally, weights_in

POSITIVE_BINS = 1024
"""If no wide bin holds more than a share s of the positives, AUC is within s / 2, and KS and recall within s."""
_BINS_FOR_A_CROWD = 64


@dataclass
class BinnedScores(Scores):
    """Each entry's rows lie somewhere from its value up to its upper edge."""

    uppers: Floats = field(kw_only=True)


class BinnedTally(Tally):
    """Merges the bins that an entry straddles, which widens the error bounds by just what is not known."""

    def add(self, scores: Scores, part: slice, kinds: Indices, groups: Indices | None = None) -> None:
        if isinstance(scores, BinnedScores):
            bins, uppers = scores.bins(self.grid)[part], scores.uppers[part]
            if (straddling := uppers > self.grid.upper.take(bins)).any():
                self._merge(bins[straddling], self.grid.edges.searchsorted(uppers[straddling]))
        super().add(scores, part, kinds, groups)

    def _merge(self, firsts: Indices, lasts: Indices) -> None:
        opened = np.bincount(firsts, minlength=len(self.grid)) - np.bincount(lasts, minlength=len(self.grid))
        kept = np.flatnonzero(opened.cumsum()[:-1] == 0)
        self._move(self.counts.occupied(), Grid([self.grid.edges[kept]]))


class BinnedLearner(Learner):
    """Can only choose among the edges of the grid that the scores were binned on."""

    def __init__(self, given: Grid, demanding: Iterable[int] = ()) -> None:
        super().__init__(demanding)
        self._given = given

    def grids(self, thresholds: Floats) -> Grids:
        edges = self._given.edges
        nearest = edges.take(edges.searchsorted(super().grids(thresholds).coarse.edges), mode="clip")
        return Grids(self._given, exact=False, coarse=Grid([nearest], finer=self._given))


@allowing_nan
def pieces_needed(tally: Tally, groups: Indices) -> Indices:
    """Into how many pieces each bin should be cut for the sake of some groups; at most 1 if it may stay."""
    pieces = np.zeros(len(tally.grid))
    for group in groups.tolist():
        used, amounts = tally.counts.of(slice(group, group + 1))
        rows, weights = amounts[0, 0], weights_in(amounts)[0][0]
        fair_shares = np.nan_to_num(weights / weights.sum(axis=-1, keepdims=True)) * POSITIVE_BINS
        load = fair_shares[POSITIVE] * (~tally.grid.is_point[used] & (rows[POSITIVE] + rows[NEGATIVE] > 1))
        # A grid can fall short with no bin that is heavy by the usual measure. Its heaviest are the next best guess.
        heavy = load > min(1.5, 0.7 * load.max(initial=0))
        # One positive cannot be cut, but it can be parted from the negatives beside it.
        useful = np.minimum(load, 2 * rows[POSITIVE] + fair_shares[NEGATIVE])
        pieces[used] = np.maximum(pieces[used], heavy * np.ceil(useful).clip(2))
    used, (weights,), _ = tally.layers(slice(1))
    for_crowds = np.nan_to_num(np.ceil(weights.sum(axis=0) / weights.sum() * _BINS_FOR_A_CROWD))
    pieces[used] = np.maximum(pieces[used], for_crowds)
    needed: Indices = pieces.astype(np.intp) * ~tally.grid.is_point
    return needed
