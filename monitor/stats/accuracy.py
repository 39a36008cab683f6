"""The accuracy that a tally is held to. One that falls short is given a new grid and counted again."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, allowing_nan
from monitor.stats.curves import CurveFigures
from monitor.stats.histogram import Histogram
from monitor.stats.summary import Summary

_CROWD_SHARE, _CROWD_ROWS = 0.05, 100


@dataclass(frozen=True)
class Promise:
    auc_bound: float
    from_rows: int
    """The AUC bound holds given this many rows of each class."""
    closeness: float
    """KS and the curves' figures are within this plus 3/n, n being the rarer class's rows."""

    @allowing_nan
    def shortfall(self, summary: Summary, histogram: Histogram, curves: CurveFigures | None) -> Floats:
        """By group, the largest ratio of an error bound to what is promised for it."""
        close = self.closeness + 3 / summary.rarest
        # A handful of rows is owed nothing, but all of them in one bin would still make a useless figure.
        auc_bound = np.where(summary.rarest >= self.from_rows, self.auc_bound, self.auc_bound + 0.5 / summary.rarest)
        ratios: Floats = np.fmax(np.fmax(summary.auc_bound / auc_bound, summary.ks_bound / close), 0)
        ratios[0] = max(ratios[0], _crowding(histogram), 0 if curves is None else float(curves.bound / close[0]))
        return ratios


PUBLISHED = Promise(auc_bound=0.00095, from_rows=100, closeness=0.003)
INTERNAL = Promise(auc_bound=0.004, from_rows=20, closeness=0.02)
"""For what alerts compare with and the page draws: far finer than the least change that matters."""


def _crowding(histogram: Histogram) -> float:
    """Figures that need no labels have no class to be in doubt between, but still need the scores told apart."""
    if histogram.effective_rows < _CROWD_ROWS:
        return 0
    weights = histogram.weights.sum(axis=0)
    return float((weights * histogram.wide).max() / weights.sum() / _CROWD_SHARE)
