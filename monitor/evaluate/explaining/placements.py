"""Splits a change in AUC exactly over rows.

Each labeled row is placed against the mean of the two sides' distributions of the other class. The change in AUC is
then the sum of the two classes' changes in mean placement, so it splits over any slicing of the rows.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Indices, Mask, allowing_nan, distinct
from monitor.stats.drift import expected_auc
from monitor.stats.ranks import share
from monitor.stats.summary import Ranking, ranking
from monitor.stats.tally import NEGATIVE, POSITIVE, UNLABELED

BASELINE, WINDOW = 0, 1
_BINS, _BANDS = 64, 10
_MOST_LEVELS = 2**15
"""Of the score. Where there are more, neighbours tie, which moves the AUC by next to nothing."""


class Rows(NamedTuple):
    """One score's rows, or cells that each stand for some. Higher scores mean positive."""

    scores: Floats
    kinds: Indices
    weights: Floats
    squares: Floats
    """Of the weights."""
    versions: Indices

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Placed:
    """A baseline's rows followed by a window's. Masks and codes have an entry for each."""

    @allowing_nan
    def __init__(self, baseline: Rows, window: Rows) -> None:
        rows = Rows.joined([baseline, window])
        self.sides = np.repeat([BASELINE, WINDOW], [len(baseline.kinds), len(window.kinds)])
        self.given = rows
        self._cells = 4 * self.sides + rows.kinds
        levels, places = np.unique(_on_one_scale(rows), return_inverse=True)
        self._size = max(1, min(len(levels), _MOST_LEVELS))
        self._levels = places * self._size // max(1, len(levels))

        # Both classes weigh alike in the choice of bins, so that the rare one is resolved too.
        by_level = self._counted(self._levels, self._size, rows.weights)
        balanced = np.nan_to_num(by_level / by_level.sum(axis=-1, keepdims=True))[:, :2].sum(axis=(0, 1))
        self.bins = ((balanced.cumsum() - balanced / 2) * _BINS / 4).astype(np.intp).clip(max=_BINS - 1)[self._levels]
        by_bin = self._counted(self.bins, _BINS, rows.weights)
        coverage = by_bin[:, :2].sum(axis=1) / by_bin.sum(axis=1)
        kept = share(coverage[::-1], coverage)[self.sides, self.bins] * (rows.kinds < UNLABELED)
        self.weights, self.squares = rows.weights * kept, rows.squares * kept**2
        """With the same share of labels on both sides, at each score."""

        shares = self._counted(self._levels, self._size, self.weights)[:, :2]
        shares = np.nan_to_num(shares / shares.sum(axis=-1, keepdims=True)).mean(axis=0)
        below = shares.cumsum(axis=-1) - shares / 2
        self.placements = np.where(
            rows.kinds == POSITIVE, below[NEGATIVE, self._levels], 1 - below[POSITIVE, self._levels]
        )

    @cached_property
    def percentiles(self) -> Indices:
        """Of each row's score, among all the rows."""
        rows = np.bincount(self._levels)
        percentiles: Indices = ((rows.cumsum() - rows) * 100 // len(self._levels))[self._levels]
        return percentiles

    @allowing_nan
    def ranking(self, which: Mask | bool = True, *, alike: bool = True) -> Ranking:
        """By side."""
        amounts = (self.weights, self.squares) if alike else (self.given.weights, self.given.squares)
        weights, squares = (self._counted(self._levels, self._size, amount * which) for amount in amounts)
        return ranking(weights, squares, np.zeros(1), np.zeros((1, self._size)))

    @allowing_nan
    def within_and_mix(self, slices: Indices, size: int) -> Floats:
        """[within or mix, slice]: what each adds to the change by ranking differently, and by its size."""
        weights, sums = (
            self._counted(slices, size, amount)[:, :2] for amount in (self.weights, self.weights * self.placements)
        )
        whole = weights.sum(axis=-1, keepdims=True)
        shares, means = weights / whole, sums / weights
        others = ((sums.sum(axis=-1, keepdims=True) - sums) / (whole - weights))[BASELINE]
        # A slice that the baseline lacks was expected to do as the other rows did.
        before = np.where(weights[BASELINE] > 0, means[BASELINE], others)
        parts = shares[WINDOW] * (means[WINDOW] - before), (shares[WINDOW] - shares[BASELINE]) * (before - others)
        both: Floats = np.nan_to_num(parts, posinf=0, neginf=0).sum(axis=1)
        return both

    @allowing_nan
    def population(self, slices: Indices | int = 0, size: int = 1) -> float:
        """The change that the window's rows would show if each score still meant, in its slice, what it did."""
        counted = self._counted(slices * _BINS + self.bins, size * _BINS, self.weights).reshape(2, -1, size, _BINS)
        rows, positives = counted[:, :2].sum(axis=1), counted[BASELINE, POSITIVE]
        overall = positives.sum(axis=0) / rows[BASELINE].sum(axis=0)
        if not len(known := np.flatnonzero(np.isfinite(overall))):
            return 0
        rates = np.where(rows[BASELINE] > 0, positives / rows[BASELINE], np.interp(range(_BINS), known, overall[known]))
        expected, _ = expected_auc(rows.sum(axis=1), np.nan_to_num((rows * rates).sum(axis=1) / rows.sum(axis=1)))
        return float(np.nan_to_num(expected[WINDOW] - expected[BASELINE]))

    @allowing_nan
    def movement(self, which: Mask) -> float:
        """In standard errors, how far some rows' share has moved within each label and each side's deciles."""
        every = self._counted(self._bands, _BANDS, self.weights)
        squares, own = (self._counted(self._bands, _BANDS, amounts) for amounts in (self.squares, self.weights * which))
        share = own.sum(axis=0) / every.sum(axis=0)
        terms = np.diff(own / every, axis=0)[0] ** 2 / (share * (1 - share) * (squares / every**2).sum(axis=0))
        freedom = max(1, np.isfinite(terms).sum())
        # Wilson and Hilferty's cube root makes a chi-square normal.
        variance = 2 / (9 * freedom)
        return float((np.cbrt(terms[np.isfinite(terms)].sum() / freedom) - 1 + variance) / np.sqrt(variance))

    @cached_property
    def _bands(self) -> Indices:
        weights = self._counted(self._levels, self._size, self.given.weights).sum(axis=1)
        percentiles = (weights.cumsum(axis=1) - weights / 2) / weights.sum(axis=1, keepdims=True)
        bands: Indices = (percentiles * _BANDS).astype(np.intp).clip(max=_BANDS - 1)[self.sides, self._levels]
        return bands

    def _counted(self, codes: Indices, size: int, amounts: Floats) -> Floats:
        """[side, kind, code]"""
        counted = np.asarray(np.bincount(self._cells * size + codes, amounts, 8 * size), float)
        return counted.reshape(2, 4, size)[:, : UNLABELED + 1]


def _on_one_scale(rows: Rows) -> Floats:
    """Versions may have different score scales, so several of them are put on their own percentiles."""
    if len(versions := distinct(rows.versions)) < 2:
        return rows.scores
    percentiles = np.empty(len(rows.scores))
    for version in versions:
        _, levels = np.unique(rows.scores[own := rows.versions == version], return_inverse=True)
        weights = np.bincount(levels, rows.weights[own])
        percentiles[own] = ((weights.cumsum() - weights / 2) / weights.sum())[levels]
    return percentiles
