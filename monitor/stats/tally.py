"""Per-class score histograms that rows can enter and leave in any order."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Indices, Mask, allowing_nan, distinct
from monitor.stats.counts import KINDS as KINDS
from monitor.stats.counts import Counts, Entries, Shape, no_counts
from monitor.stats.grid import Grid

NEGATIVE, POSITIVE, UNLABELED, IGNORED = range(KINDS)

MAX_POINTS = 2048
"""Up to this many distinct scores each get a bin of their own, and every figure is exact."""

# Subtracting a float leaves about 1e-16 of it behind, which must stay negligible beside what remains. This is for
# sums of squares; the plain sums shrink by its root.
_TOLERABLE_SHRINKAGE = 1e9
PROBABILITY_SLACK = 1e-6
"""A probability that was worked out in four-byte floats may lie this far outside [0, 1]."""
_IS_OF_KIND = np.eye(KINDS)
_IN_THE_TOTAL = np.zeros((1, 1), np.intp)
_WEIGHTED_LAYERS = 4
_EPSILON = float(np.finfo(float).eps)


class Sum(IntEnum):
    """The running sums kept beside the bins. A tally may keep the first few only."""

    SCORE = 0
    SQUARED_SCORE = 1
    SQUARED_ERROR = 2
    LOG_LOSS = 3
    IMPROBABLE = 4
    """Rows whose score lies outside [0, 1]."""


class Extras(NamedTuple):
    """What a model asks of a tally beyond its bins."""

    impossible: float = 0
    """The score that means a probability of 0."""
    top_shares: tuple[float, ...] = ()
    money: bool = False
    choices: int = 0
    """If not 0, rows are also counted by which of so many classes was chosen for them."""
    decided: bool = False
    """Whether that choice is a logged decision, which then stands after the thresholds as one more."""


NO_EXTRAS = Extras()


@allowing_nan
def row_sums(scores: Floats, probabilities: Floats, positive: Mask) -> Floats:
    """What each row adds to each `Sum`, before its weight."""
    sums = np.empty((len(Sum), len(scores)))
    clipped = probabilities.clip(0, 1)
    of_the_truth = np.abs(clipped - ~positive)
    sums[Sum.SCORE] = scores
    np.square(scores, out=sums[Sum.SQUARED_SCORE])
    np.square(1 - of_the_truth, out=sums[Sum.SQUARED_ERROR])
    np.negative(np.log(of_the_truth.clip(_EPSILON, 1 - _EPSILON)), out=sums[Sum.LOG_LOSS])
    sums[Sum.IMPROBABLE] = np.abs(clipped - probabilities) > PROBABILITY_SLACK
    return sums


@allowing_nan
def weighed(sums: Floats, rows: Floats | None, weights: Floats | None) -> Floats:
    """In place. Improbable scores are counted in whole rows, so that none are left once they have gone."""
    if (mass := rows if weights is None else weights) is not None:
        sums[: Sum.IMPROBABLE] *= mass
    if rows is not None:
        sums[Sum.IMPROBABLE] *= rows
    return sums


@dataclass
class Scores:
    """A batch of scores, higher meaning positive. An entry may stand for several rows, or take rows away."""

    values: Floats
    summands: Callable[[], Floats]
    """Gives `sums`, which many tallies never ask for."""
    rows: Floats | None = None
    """None where each entry adds one row."""
    weights: Floats | None = None
    squared_weights: Floats | None = None
    money: Floats | None = None
    """Each entry's amount times its weight."""
    choices: Indices | None = None
    """How many places after this score's own class the chosen one is, in a circle; one more than fits if unknown."""
    _bins: dict[Grid, Indices] = field(default_factory=dict)

    def bins(self, grid: Grid) -> Indices:
        if grid not in self._bins:
            finer = grid.finer
            self._bins[grid] = grid.from_finer.take(self.bins(finer)) if finer else grid.locate(self.values)
        return self._bins[grid]

    @cached_property
    def sums(self) -> Floats:
        """[Sum, entry]"""
        return self.summands()

    @cached_property
    def negated(self) -> "Scores":
        """The same entries, leaving."""
        rows = np.full(len(self.values), -1.0) if self.rows is None else -self.rows
        weights, squares, money = (
            None if amount is None else -amount for amount in (self.weights, self.squared_weights, self.money)
        )
        return Scores(
            self.values, partial(_negated, self.summands), rows, weights, squares, money, self.choices, self._bins
        )

    @cached_property
    def amounts(self) -> list[Floats | None]:
        """What each entry adds to each layer of a tally."""
        money = [] if self.money is None else [self.money]
        if self.weights is None:
            return [self.rows, *money]
        weighty = (self.weights != 0) * (1.0 if self.rows is None else self.rows)
        return [self.rows, weighty, self.weights, self.squared_weights, *money]

    def mass(self, part: slice) -> Floats:
        mass = self.rows if self.weights is None else self.weights
        return np.ones(len(self.values[part])) if mass is None else mass[part]


def _negated(summands: Callable[[], Floats]) -> Floats:
    return -summands()


class Tally:
    """Histograms indexed by [group, kind, bin]. A row may be in several groups, such as the total and its segment."""

    extras = NO_EXTRAS
    chosen: Counts | None = None
    """With `Scores.choices` as its bins."""

    def __init__(
        self,
        grid: Grid,
        thresholds: Floats,
        extras: Extras = NO_EXTRAS,
        *,
        groups: int = 1,
        weighted: bool = False,
        sums: int = 2,
        exact: bool,
    ) -> None:
        """An `exact` tally gives each new score a bin of its own, until there are too many."""
        self.grid = grid
        self.thresholds = thresholds
        self.exact = exact
        self.extras = extras
        # Rows, then those that weigh anything, weights and squared weights, then money. Floats count exactly to 2**53.
        shape = Shape((_WEIGHTED_LAYERS if weighted else 1) + extras.money, groups, len(grid))
        self.counts = no_counts(shape)
        if extras.choices:
            self.chosen = no_counts(shape._replace(bins=extras.choices + 1))
        self.sums = np.full((sums, groups, KINDS), np.nan)
        """Kept for group 0 alone."""
        self.sums[:, 0] = 0
        # The most that has gone into the sums of squared scores, of money, and of squared weights by [group, kind].
        self._score_peak = self._money_peak = 0.0
        self._weight_peaks = np.zeros((groups, KINDS))

    @property
    def weighted(self) -> bool:
        return self.counts.shape.layers >= _WEIGHTED_LAYERS

    def probabilities(self, bins: Indices) -> Floats:
        return as_probabilities(self.grid.typical.take(bins), self.extras.impossible)

    def layers(self, groups: slice = slice(None)) -> tuple[Indices, Floats, Floats]:
        """The bins in use, and their weights and squared weights by [group, kind, bin in use]."""
        used, amounts = self.counts.of(groups)
        return used, *weights_in(amounts)

    @allowing_nan
    def add(self, scores: Scores, part: slice, kinds: Indices, groups: Indices | None = None) -> None:
        """Count `part` of a batch. `groups` is [membership, entry]; without it every entry is in group 0."""
        bins = scores.bins(self.grid)[part]
        if self.exact and not self.grid.is_point[bins].all():
            self._single_out(scores.values[part])
            bins = scores.bins(self.grid)[part]
        amounts = [1.0 if amount is None else amount[part] for amount in scores.amounts[: self.counts.shape.layers]]
        memberships = _IN_THE_TOTAL if groups is None else groups
        self.counts = self.counts.plus(Entries(memberships, kinds, bins, amounts))
        if self.chosen and scores.choices is not None:
            self.chosen = self.chosen.plus(Entries(memberships, kinds, scores.choices[part], amounts))
        if self.extras.money:
            self._money_peak = np.abs(amounts[-1]).max(initial=self._money_peak)
        if self.weighted:
            for cells in memberships * KINDS + kinds:
                np.maximum.at(self._weight_peaks.reshape(-1), cells, np.abs(amounts[_WEIGHTED_LAYERS - 1]))
        if len(self.sums):
            self.sums[:, 0] += _by_kind(scores.sums[: len(self.sums), part], kinds)
            self._score_peak = max(self._score_peak, float(self.sums[Sum.SQUARED_SCORE, 0].sum()))

    @allowing_nan
    def lost_precision(self) -> bool:
        """Whether values that have left were so much larger than the rest that the sums must be counted afresh."""
        if self.extras.money and not self._money_peak <= _TOLERABLE_SHRINKAGE * self.counts.totals()[-1].sum():
            return True
        if self.weighted:
            _, weighty, _, squared_weights, *_ = self.counts.totals()
            if ((self._weight_peaks > _TOLERABLE_SHRINKAGE * squared_weights) & (weighty > 0)).any():
                return True
        return (
            len(self.sums) > 0 and not self._score_peak <= _TOLERABLE_SHRINKAGE * self.sums[Sum.SQUARED_SCORE, 0].sum()
        )

    def copy(self) -> "Tally":
        twin = copy(self)
        twin.counts, twin.sums, twin._weight_peaks = self.counts.copy(), self.sums.copy(), self._weight_peaks.copy()
        twin.chosen = self.chosen and self.chosen.copy()
        return twin

    def _single_out(self, scores: Floats) -> None:
        """Only points are occupied, so the grid can change without a recount."""
        occupied = self.counts.occupied()
        if len(points := np.union1d(self.grid.lower[distinct(occupied.bins)], scores)) > MAX_POINTS:
            self.exact = False
        else:
            self._move(occupied, Grid([self.thresholds], [points]))

    def _move(self, occupied: Entries, grid: Grid) -> None:
        """To a grid that splits none of the occupied bins."""
        moved = occupied._replace(bins=grid.edges.searchsorted(self.grid.lower, "right").take(occupied.bins))
        self.grid, self.counts = grid, no_counts(self.counts.shape._replace(bins=len(grid))).plus(moved)


def _by_kind(sums: Floats, kinds: Indices) -> Floats:
    """A product is four times as fast, but would spread a square that has overflowed to every kind."""
    product: Floats = sums @ _IS_OF_KIND.take(kinds, axis=0)
    return np.array([np.bincount(kinds, each, KINDS) for each in sums]) if np.isnan(product).any() else product


def as_probabilities(scores: Floats, impossible: float) -> Floats:
    """What scores say, if they are probabilities. A stray one counts as 0 or 1."""
    return (scores - impossible).clip(0, 1)


def weights_in(amounts: Floats) -> tuple[Floats, Floats]:
    """The weights and squared weights among a tally's layers."""
    if len(amounts) < _WEIGHTED_LAYERS:
        return amounts[0], amounts[0]
    # Where every row with a weight has left, so has that weight, whatever rounding left behind.
    weights, squared_weights = np.where(amounts[1] > 0, amounts[2:_WEIGHTED_LAYERS].clip(0), 0)
    return weights, squared_weights


def money_in(amounts: Floats) -> Floats:
    """Among the layers of a tally that has any."""
    return np.where(amounts[0] > 0, amounts[-1].clip(0), 0)
