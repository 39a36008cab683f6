"""One group's histogram, cut loose from its tally so that it can be published."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan
from monitor.stats.tally import NEGATIVE, POSITIVE, Tally, money_in, weights_in


@allowing_nan
def in_top(weights: Floats, shares: Floats) -> Floats:
    """By [share, bin], how much of each bin is among the highest-scored rows. Rows that tie there go in evenly."""
    running = weights.cumsum(axis=-1)[..., None, :]
    parts: Floats = np.fmin(
        np.fmax((running - (1 - shares[:, None]) * running[..., -1:]) / weights[..., None, :], 0), 1
    )
    return parts


class Histogram(NamedTuple):
    """The occupied bins in rising order of score, higher meaning positive."""

    lower: Floats
    upper: Floats
    """Each bin's edges; the outermost may be infinite."""
    wide: Mask
    weights: Floats
    """[kind, bin]"""
    effective_rows: float
    squared_weights: Floats
    money: Floats | None
    scores: Floats
    probabilities: Floats
    """Each bin's typical score, and what that says if the scores are probabilities."""

    @classmethod
    def of(cls, tally: Tally, group: int = 0) -> "Histogram":
        used, amounts = tally.counts.of(slice(group, group + 1))
        weights, squares = weights_in(amounts[:, 0])
        effective_rows = float(weights.sum() ** 2 / (squares.sum() or 1))
        money = money_in(amounts[:, 0]) if tally.extras.money else None
        bins = tally.grid.lower[used], tally.grid.upper[used], ~tally.grid.is_point[used]
        return cls(*bins, weights, effective_rows, squares, money, tally.grid.typical[used], tally.probabilities(used))

    @allowing_nan
    def calibration_error(self) -> float:
        """The mean gap between the observed and the expected rate, over the deciles of the labeled rows."""
        labeled = self.weights[NEGATIVE] + self.weights[POSITIVE]
        excess = self.weights[POSITIVE] - labeled * self.probabilities
        running = in_top(labeled, np.arange(11) / 10) @ excess
        return float(np.abs(np.diff(running)).sum() / labeled.sum())

    @allowing_nan
    def regrouped(self, cuts: Floats) -> Floats:
        """The weights by [kind, bin between cuts]. A bin that straddles a cut is shared out by its width."""
        if not len(self.lower):
            return np.zeros((len(self.weights), len(cuts) + 1))
        running = self.weights.cumsum(axis=1)
        bins = (self.lower.searchsorted(cuts) - 1).clip(0)
        beyond = np.fmax((self.upper[bins] - cuts) / (self.upper[bins] - self.lower[bins]), 0).clip(max=1)
        beyond[np.isinf(self.upper[bins])] = 1
        below = running[:, bins] - beyond * self.weights[:, bins]
        weights: Floats = np.diff(below, prepend=0, append=running[:, -1:]).clip(0)
        return weights

    def quantile_cuts(self, count: int, *, balanced: bool = False) -> Floats:
        """Edges that part the rows into `count` groups of equal weight, or into fewer where scores tie.

        `balanced` weighs the two classes alike, so that a rare one is resolved too.
        """
        classes = self.weights[[NEGATIVE, POSITIVE]]
        weights = classes / classes.sum(axis=1, keepdims=True).clip(1e-300) if balanced else self.weights
        running: Floats = weights.sum(axis=0).cumsum()
        if not len(running):
            return running
        last = np.unique(running.searchsorted(np.arange(1, count) / count * running[-1] * (1 - 1e-12)))
        ends = self.upper[last]
        cuts: Floats = ends[np.isfinite(ends)]
        return cuts
