"""How much more a figure varies between the baseline's own periods than independent rows would make it.

Fraud comes in bursts and traffic changes by hour and weekday, so a textbook variance is too small. Each figure is, to
first order, a sum of one influence per row. Summing those by period first gives the variance as observed, and
summing their squares gives it in theory. The ratio needs no figure per period, so it works at any volume.
"""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan
from monitor.stats.drift import expected_auc
from monitor.stats.tally import KINDS, NEGATIVE, POSITIVE, Tally


class Widening(NamedTuple):
    """The factor, never below 1, by which each figure's variance is multiplied."""

    auc: Floats | float = 1.0
    ks: Floats | float = 1.0
    balance: Floats | float = 1.0
    precision: Floats | float = 1.0
    gap: Floats | float = 1.0
    scores: Floats | float = 1.0
    estimated_auc: Floats | float = 1.0
    calibration: Floats | float = 1.0


class Dispersion:
    @allowing_nan
    def __init__(self, periods: Tally) -> None:
        """`periods` has one group for each of the baseline's consecutive periods."""
        used, weights, squared_weights = periods.layers()
        self._occupied: Mask = weights.sum(axis=(1, 2)) > 0
        if len(used):
            flagged = used >= periods.grid.locate(periods.thresholds)[:, None]
            fields = _influences(weights.sum(axis=0), flagged, periods.grid.typical[used], periods.probabilities(used))
            influences = np.concatenate(fields).reshape(-1, KINDS * len(used))
            self._starts = np.cumsum([0, *map(len, fields[:-1])])
            self._by_period = influences @ weights.reshape(len(weights), -1).T
            self._in_theory = influences**2 @ squared_weights.sum(axis=0).ravel()

    @allowing_nan
    def widening(self, periods_per_block: int) -> Widening:
        """The larger of what single periods and blocks of them show."""
        if not self._occupied.any():
            return Widening()
        observed = [self._observed(size) / self._in_theory for size in {1, max(1, periods_per_block)}]
        factors = np.nan_to_num(observed, nan=1, posinf=1).max(axis=0, initial=1)
        return Widening(*np.maximum.reduceat(factors, self._starts).tolist())

    def _observed(self, size: int) -> Floats:
        starts = np.arange(0, len(self._occupied), size)
        blocks = np.logical_or.reduceat(self._occupied, starts).sum()
        variance: Floats = (np.add.reduceat(self._by_period, starts, axis=1) ** 2).sum(axis=1) * blocks / (blocks - 1)
        return variance


def _influences(weights: Floats, flagged: Mask, scores: Floats, probabilities: Floats) -> list[Floats]:
    """For each field of `Widening`, the influence of one row by [figure, kind, bin]."""
    negative, positive = weights[NEGATIVE], weights[POSITIVE]
    everything = weights.sum(axis=0)

    def by_class(of_negative: Floats | float, of_positive: Floats | float) -> Floats:
        table = np.zeros((1, KINDS, len(everything)))
        table[0, NEGATIVE], table[0, POSITIVE] = of_negative, of_positive
        return table

    def class_means(of_negative: Floats, of_positive: Floats) -> Floats:
        """For the sum of a mean over the negatives and one over the positives."""
        return by_class(_centred(of_negative, negative), _centred(of_positive, positive))

    def positive_share(among: Floats) -> Floats:
        share = positive @ among / ((positive + negative) @ among)
        return by_class(-share * among, (1 - share) * among)

    def for_every_kind(influence: Floats) -> Floats:
        return np.tile(influence, (1, KINDS, 1))

    ks_gaps = np.abs(negative.cumsum() / negative.sum() - positive.cumsum() / positive.sum())
    past_ks = (np.arange(len(everything)) > ks_gaps.argmax()).astype(float)
    expected = probabilities * positive.sum() / ((positive + negative) @ probabilities)
    return [
        class_means(-_midranks(positive), _midranks(negative)),
        class_means(-past_ks, past_ks),
        positive_share(np.ones(len(everything))),
        np.concatenate([by_class(0, 0), *(positive_share(among.astype(float)) for among in flagged)]),
        class_means(-scores, scores),
        for_every_kind(_centred(_midranks(everything), everything)),
        for_every_kind(expected_auc(everything, np.nan_to_num(positive / (positive + negative)))[1]),
        by_class(-expected, 1 - expected),
    ]


def _midranks(weights: Floats) -> Floats:
    ranks: Floats = (weights.cumsum() - weights / 2) / weights.sum()
    return ranks


def _centred(values: Floats, weights: Floats) -> Floats:
    centred: Floats = (values - values @ weights / weights.sum()) / weights.sum()
    return centred
