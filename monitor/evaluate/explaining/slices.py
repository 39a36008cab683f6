"""Finds the fewest slices that explain a change: those without which the change is gone.

A slice is named if it stands out after allowing for all that were tried. Several classes are searched as their mean.
"""

from collections.abc import Sequence
from itertools import combinations
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from monitor.arrays import Floats, Indices, Mask, allowing_nan
from monitor.evaluate.alerts.verdict import raised_bar
from monitor.evaluate.explaining.placements import BASELINE, WINDOW, Placed
from monitor.stats.tally import UNLABELED

_MOST_SLICES = 4
_BAR = 3
"""In standard errors, before it is raised for the number of slices that are tried."""
_COST_OF_A_CONDITION = 16
"""In squared standard errors. A narrower slice must be better by more than the best of many would be by chance."""
_COLUMNS_PAIRED = 4
"""A pair shows in each of its columns too, so only the columns that stand out most are paired with the others."""
_LEAST_REST = 0.1
_LEAST_PART, _LEAST_EFFECT = 0.1, 0.002
_MOST_LEFT = 2 / 3


class Range(NamedTuple):
    """`start <= value < end`, where either may be open."""

    start: float | None
    end: float | None


Value: TypeAlias = str | Range | None


class Column(NamedTuple):
    name: str
    codes: Sequence[Indices]
    """For each score, each row's."""
    values: Sequence[Value]
    """What a slice can ask of it."""
    members: Floats
    """[value, code]: 1 where the code has the value."""


class Slice(NamedTuple):
    where: dict[str, Value]
    share_of_rows: float
    baseline_share_of_rows: float
    auc: float
    baseline_auc: float
    within: float
    mix: float


class Found(NamedTuple):
    slices: list[Slice]
    """Largest first."""
    population: float
    """How much more of the change is the population's, once these slices are told apart."""


class _Candidate(NamedTuple):
    merit: float
    z: float
    bar: float
    effect: float
    columns: tuple[Column, ...]
    values: tuple[int, ...]

    def rows(self, score: int) -> Mask:
        each = zip(self.columns, self.values, strict=True)
        rows: Mask = np.all([column.members[value].take(column.codes[score]) for column, value in each], axis=0)
        return rows


class _Remaining:
    """One score's labeled rows that are in no slice so far."""

    @allowing_nan
    def __init__(self, placed: Placed, unnamed: Mask) -> None:
        self.rows = np.flatnonzero(unnamed & (placed.weights > 0))
        self._cells = cells = 2 * placed.sides[self.rows] + placed.given.kinds[self.rows]
        weights, placements = placed.weights[self.rows], placed.placements[self.rows]
        totals = np.bincount(cells, weights, 4)
        excess = (placements - (np.bincount(cells, weights * placements, 4) / totals)[cells]) / totals[cells]
        self._moments = weights / totals[cells], weights * excess, placed.squares[self.rows] * excess**2
        self._variances = np.bincount(cells, self._moments[-1], 4)[:, None, None]

    @allowing_nan
    def effects(self, columns: Sequence[Column], codes: Sequence[Indices]) -> Floats:
        """[effect or error, value, value]: how much of the change goes if a slice is left out."""
        cells, shape = self._cells, (4, *(column.members.shape[1] for column in columns))
        for own, size in zip(codes, shape[1:], strict=True):
            cells = cells * size + own
        counted = np.array([np.bincount(cells, each, prod(shape)) for each in self._moments]).reshape(3, *shape[:2], -1)
        tables = columns[0].members @ counted
        shares, excess, spread = tables @ columns[1].members.T if len(columns) > 1 else tables
        rest = np.where(shares < 1 - _LEAST_REST, 1 - shares, np.nan)
        # A few rows can by chance agree closely, and then understate their own variance.
        variances = np.maximum(spread, shares * self._variances) + (shares / rest) ** 2 * (self._variances - spread)
        return np.array([np.tensordot([-1, -1, 1, 1], excess / rest, 1), np.sqrt(variances.sum(axis=0))])


def search(placed: Sequence[Placed], columns: Sequence[Column], change: float | None, cause: str | None) -> Found:
    """`placed` has an entry for each score. Where no `change` of the whole is real, it looks for slices that fell."""
    named: list[_Candidate] = []
    groups = [np.zeros(len(one.sides), np.intp) for one in placed]
    least = max(_LEAST_EFFECT, _LEAST_PART * abs(change or 0))
    while len(named) < _MOST_SLICES and columns:
        remaining = [_Remaining(one, group == 0) for one, group in zip(placed, groups, strict=True)]
        candidates = _standing_out(remaining, columns, np.sign(change or -1), least)
        if cause == "population":
            # A column that goes with the score seems to hold any change in the scores, without having moved itself.
            candidates = [one for one in candidates if _movement(placed, one) >= one.bar]
        if (best := max(candidates, key=lambda one: one.merit, default=None)) is None:
            break
        named.append(best)
        for score, group in enumerate(groups):
            group[best.rows(score) & (group == 0)] = len(named)
    # Leaving out most of the rows takes something from any change, so large slices must take more.
    most_left = min(_MOST_LEFT, np.average(groups[0] == 0, weights=placed[0].given.weights))
    if not named or (change and _share_left(placed, groups) > most_left):
        return Found([], 0)

    each, size = list(zip(placed, groups, strict=True)), len(named) + 1
    effects = np.mean([one.within_and_mix(group, size) for one, group in each], axis=0)
    slices = [_described(placed, one, *effects[:, index]) for index, one in enumerate(named, 1)]
    return Found(
        sorted(slices, key=lambda one: -abs(one.within + one.mix)),
        float(np.mean([one.population(group, size) - one.population() for one, group in each])),
    )


@allowing_nan
def _standing_out(
    remaining: Sequence[_Remaining], columns: Sequence[Column], direction: float, least: float
) -> list[_Candidate]:
    codes = {one.name: [own[rest.rows] for own, rest in zip(one.codes, remaining, strict=True)] for one in columns}

    def best_of(tried: int, *chosen: Column) -> _Candidate:
        each = (
            rest.effects(chosen, [codes[one.name][score] for one in chosen]) for score, rest in enumerate(remaining)
        )
        effects, errors = np.mean(list(each), axis=0)
        z = np.nan_to_num(direction * effects / errors, posinf=0).clip(0)
        values = np.unravel_index(z.argmax(), z.shape)
        merit = z[values] ** 2 - _COST_OF_A_CONDITION * len(chosen)
        places = tuple(map(int, values[: len(chosen)]))
        return _Candidate(merit, z[values], raised_bar(_BAR, tried), abs(effects[values]), chosen, places)

    tried = sum(len(one.values) for one in columns)
    singles = sorted((best_of(tried, one) for one in columns), key=lambda one: -one.z)
    pairs = combinations(enumerate(single.columns[0] for single in singles), 2)
    paired = [best_of(tried**2 // 2, one, other) for (rank, one), (_, other) in pairs if rank < _COLUMNS_PAIRED]
    return [one for one in singles + paired if one.z >= one.bar and one.effect >= least]


def _movement(placed: Sequence[Placed], candidate: _Candidate) -> float:
    return max(one.movement(candidate.rows(score)) for score, one in enumerate(placed))


@allowing_nan
def _share_left(placed: Sequence[Placed], groups: Sequence[Indices]) -> float:
    """Of the change, among the other rows alone. It goes by the AUC above chance, since easy rows have more to lose."""
    aucs = [[one.ranking(rows).auc for rows in (True, group == 0)] for one, group in zip(placed, groups, strict=True)]
    above_chance = np.mean(aucs, axis=0) - 0.5
    whole, rest = above_chance[:, WINDOW] / above_chance[:, BASELINE] - 1
    return float(rest / whole)


@allowing_nan
def _described(placed: Sequence[Placed], found: _Candidate, within: float, mix: float) -> Slice:
    before, now = np.mean([one.ranking(found.rows(score), alike=False).auc for score, one in enumerate(placed)], axis=0)
    sides, given = placed[0].sides, placed[0].given
    weights = given.weights * (given.kinds <= UNLABELED)
    shares = np.bincount(sides, weights * found.rows(0)) / np.bincount(sides, weights)
    where = {column.name: column.values[value] for column, value in zip(found.columns, found.values, strict=True)}
    return Slice(where, *map(float, (shares[WINDOW], shares[BASELINE], now, before, within, mix)))
