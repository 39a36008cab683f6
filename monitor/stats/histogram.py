"""One group's histogram, cut loose from its tally so that it can be published."""

from typing import NamedTuple

import numpy as np

from monitor.stats.arrays import Flags, Floats
from monitor.stats.tally import NEGATIVE, POSITIVE, Tally


class Histogram(NamedTuple):
    """The occupied bins in rising order of score, higher meaning positive."""

    lower: Floats
    """Each bin's lower edge; that of the first may be -inf."""
    wide: Flags
    weights: Floats
    """[kind, bin]"""
    effective_rows: float

    @classmethod
    def of(cls, tally: Tally, group: int = 0) -> "Histogram":
        used, weights, squared_weights = tally.layers(slice(group, group + 1))
        effective_rows = float(weights.sum() ** 2 / (squared_weights.sum() or 1))
        return cls(tally.grid.lower[used], ~tally.grid.is_point[used], weights[0], effective_rows)

    def regrouped(self, cuts: Floats) -> Floats:
        """The weights by [kind, coarser bin]. A bin that straddles a cut goes to the side of its lower edge."""
        running = np.zeros((len(self.weights), len(self.lower) + 1))
        self.weights.cumsum(axis=1, out=running[:, 1:])
        return np.diff(running[:, np.concatenate([[0], self.lower.searchsorted(cuts), [-1]])])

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
        past_points = np.nextafter(self.lower, np.inf)
        ends = np.where(self.wide, np.append(self.lower[1:], np.inf), past_points)[last]
        cuts: Floats = ends[np.isfinite(ends)]
        return cuts
