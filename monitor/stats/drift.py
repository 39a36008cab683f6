"""What can be said before labels come: how far the scores have moved, and what AUC they suggest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, allowing_nan, dot
from monitor.stats.histogram import Histogram
from monitor.stats.tally import NEGATIVE, POSITIVE

_CALIBRATION_BINS = 64


class Drift(NamedTuple):
    """A window's scores against the baseline's."""

    psi: Floats
    chi_square: Floats
    degrees: Floats
    estimated_auc: Floats
    estimated_auc_variance: Floats
    baseline_estimate: Floats
    """The same estimate for the baseline's own scores, which shares its biases."""


NO_DRIFT = Drift(*np.full((len(Drift._fields), 1), np.nan))


def across_scores(drifts: Sequence[Drift]) -> Drift:
    """For a multiclass model: the drift of the score that moved most, and the mean of the estimates."""
    if len(drifts) == 1:
        return drifts[0]
    return max(drifts, key=lambda drift: float(drift.psi[0]))._replace(
        estimated_auc=np.mean([drift.estimated_auc for drift in drifts], axis=0),
        estimated_auc_variance=np.sqrt([drift.estimated_auc_variance for drift in drifts]).mean(axis=0) ** 2,
        baseline_estimate=np.mean([drift.baseline_estimate for drift in drifts], axis=0),
    )


class ScoreBaseline:
    """The baseline's deciles and calibration."""

    @allowing_nan
    def __init__(self, baseline: Histogram) -> None:
        self.deciles = baseline.quantile_cuts(10)
        self.calibration_cuts = baseline.quantile_cuts(_CALIBRATION_BINS, balanced=True)
        both = self.deciles, self.calibration_cuts
        self._all_cuts = np.union1d(*both)
        self._starts = [np.append(0, self._all_cuts.searchsorted(cuts) + 1) for cuts in both]
        self._rows = np.float64(baseline.effective_rows)  # with no rows the figures are NaN, where a float would raise
        self._shares = _smoothed(baseline.regrouped(self.deciles).sum(axis=0), self._rows)
        weights = baseline.regrouped(self.calibration_cuts)
        labeled = weights[NEGATIVE] + weights[POSITIVE]
        known = np.flatnonzero(labeled)
        self.positive_rates = np.full(len(labeled), np.nan)
        if len(known):
            self.positive_rates = np.interp(np.arange(len(labeled)), known, weights[POSITIVE, known] / labeled[known])
        self._own_estimate, self._own_spread = self._estimate(weights.sum(axis=0))

    def compare(self, window: Histogram) -> Drift:
        weights = window.regrouped(self._all_cuts, window.weights.sum(axis=0, keepdims=True))
        by_decile, by_rate = (np.add.reduceat(weights, starts, axis=1) for starts in self._starts)
        return self.compare_weights(by_decile, by_rate, np.array([window.effective_rows]))

    @allowing_nan
    def compare_weights(self, by_decile: Floats, by_rate: Floats, rows: Floats) -> Drift:
        """Compare windows given as weights by [window, bin], between `deciles` and between `calibration_cuts`."""
        shares = _smoothed(by_decile, rows[:, None])
        observed = by_decile / by_decile.sum(axis=1, keepdims=True)
        pooled = (observed * rows[:, None] + self._shares * self._rows) / (rows[:, None] + self._rows)
        estimate, spread = self._estimate(by_rate)
        return Drift(
            psi=dot(shares - self._shares, np.log(shares / self._shares)),
            chi_square=((observed - self._shares) ** 2 / pooled).sum(axis=1) / (1 / rows + 1 / self._rows),
            degrees=np.full(len(rows), max(1.0, len(self.deciles))),
            estimated_auc=estimate,
            # A small window that lacks the rare high scores has both a low estimate and a low spread.
            estimated_auc_variance=np.maximum(spread, self._own_spread) / rows + self._own_spread / self._rows,
            baseline_estimate=np.full(len(rows), self._own_estimate),
        )

    def _estimate(self, weights: Floats) -> tuple[Floats, Floats]:
        """The estimated AUC, and its variance times the number of rows."""
        estimate, influence = expected_auc(weights, self.positive_rates)
        return estimate, dot(weights, influence**2) * weights.sum(axis=-1)


def expected_auc(weights: Floats, positive_rates: Floats) -> tuple[Floats, Floats]:
    """The AUC if each bin's rows were positive at its rate, and how a unit of weight in each bin would change it."""
    positive, negative = weights * positive_rates, weights * (1 - positive_rates)
    positives, negatives = positive.sum(axis=-1, keepdims=True), negative.sum(axis=-1, keepdims=True)
    outranks = (negative.cumsum(axis=-1) - negative / 2) / negatives
    outranked_by = 1 - (positive.cumsum(axis=-1) - positive / 2) / positives
    auc = dot(positive / positives, outranks)
    influence = positive_rates * (outranks - auc[..., None]) / positives
    return auc, influence + (1 - positive_rates) * (outranked_by - auc[..., None]) / negatives


def _smoothed(weights: Floats, rows: Floats | float) -> Floats:
    """Shares after adding half a row to each bin, which keeps PSI finite."""
    shares: Floats = (weights / weights.sum(axis=-1, keepdims=True) * rows + 0.5) / (rows + weights.shape[-1] / 2)
    return shares
