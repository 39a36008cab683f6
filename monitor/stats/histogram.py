"""One group's histogram, cut loose from its tally so that it can be published."""

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan
from monitor.stats.tally import NEGATIVE, POSITIVE, Tally, as_probabilities, money_in, weights_in

_DECILES = np.arange(11) / 10


@allowing_nan
def in_top(weights: Floats, shares: Floats) -> Floats:
    """By [share, bin], how much of each bin is among the highest-scored rows. Rows that tie there go in evenly."""
    running = weights.cumsum(axis=-1)[..., None, :]
    parts: Floats = np.fmin(
        np.fmax((running - (1 - shares[:, None]) * running[..., -1:]) / weights[..., None, :], 0), 1
    )
    return parts


class Histogram:
    """The occupied bins in rising order of score, higher meaning positive. Many are kept, so it holds little."""

    def __init__(self, tally: Tally) -> None:
        self._grid, self._impossible = tally.grid, tally.extras.impossible
        used, amounts = tally.counts.of(slice(1))
        self._used = used.astype(np.min_scalar_type(len(tally.grid)))
        weights, squares = weights_in(amounts[:, 0])
        self._weights: Floats = weights.astype(tally.counts.dtype, copy=False)
        self._squares = squares if tally.weighted else self._weights
        self.effective_rows = float(weights.sum() ** 2 / (squares.sum() or 1))
        self.money = money_in(amounts[:, 0]) if tally.extras.money else None

    @property
    def weights(self) -> Floats:
        """[kind, bin]"""
        return self._weights.astype(float, copy=False)

    @property
    def squared_weights(self) -> Floats:
        return self._squares.astype(float, copy=False)

    @property
    def lower(self) -> Floats:
        """Each bin's edge; the outermost may be infinite."""
        return self._grid.lower.take(self._used)

    @property
    def wide(self) -> Mask:
        wide: Mask = ~self._grid.is_point.take(self._used)
        return wide

    @property
    def scores(self) -> Floats:
        """Each bin's typical score."""
        return self._grid.typical.take(self._used)

    @property
    def probabilities(self) -> Floats:
        return as_probabilities(self.scores, self._impossible)

    @allowing_nan
    def calibration_error(self) -> float:
        """The mean gap between the observed and the expected rate, over the deciles of the labeled rows."""
        weights, running = self.weights, np.zeros((2, 1 + len(self._used)))
        labeled = weights[NEGATIVE] + weights[POSITIVE]
        np.cumsum([labeled, weights[POSITIVE] - labeled * self.probabilities], axis=1, out=running[:, 1:])
        excess = np.interp(_DECILES * running[0, -1], *running)
        return float(np.abs(excess[1:] - excess[:-1]).sum() / running[0, -1])

    @allowing_nan
    def regrouped(self, cuts: Floats, weights: Floats | None = None) -> Floats:
        """Its own or other weights by [kind, bin between cuts]. A bin that a cut splits is shared out by width."""
        weights = self.weights if weights is None else weights
        below = np.zeros((len(weights), len(cuts) + 2))
        if len(self._used):
            running = weights.cumsum(axis=1)
            places = np.maximum(self._used.searchsorted(self._grid.lower.searchsorted(cuts)) - 1, 0)
            lower, upper = (edges.take(self._used[places]) for edges in (self._grid.lower, self._grid.upper))
            beyond = np.minimum(np.fmax((upper - cuts) / (upper - lower), 0), 1)
            beyond[upper == np.inf] = 1
            below[:, 1:-1], below[:, -1] = running[:, places] - beyond * weights[:, places], running[:, -1]
        return np.maximum(below[:, 1:] - below[:, :-1], 0)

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
        ends = self._grid.upper[self._used[last]]
        cuts: Floats = ends[np.isfinite(ends)]
        return cuts
