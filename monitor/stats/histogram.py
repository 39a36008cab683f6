"""One group's histogram, cut loose from its tally so that it can be published."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan
from monitor.stats.tally import NEGATIVE, POSITIVE, Tally


class Histogram(NamedTuple):
    """The occupied bins in rising order of score, higher meaning positive."""

    lower: Floats
    upper: Floats
    """Each bin's edges; the outermost may be infinite."""
    wide: Mask
    weights: Floats
    """[kind, bin]"""
    effective_rows: float

    @classmethod
    def of(cls, tally: Tally, group: int = 0) -> "Histogram":
        used, weights, squared_weights = tally.layers(slice(group, group + 1))
        effective_rows = float(weights.sum() ** 2 / (squared_weights.sum() or 1))
        grid = tally.grid
        return cls(grid.lower[used], grid.upper[used], ~grid.is_point[used], weights[0], effective_rows)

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
