"""Learns a grid from the scores themselves: quantiles of each class, and a point for each often-repeated score."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Indices, starts_of_runs
from monitor.stats.grid import Grid
from monitor.stats.tally import KINDS, MAX_POINTS, NEGATIVE, POSITIVE

_CUTS_PER_CLASS = 1024
# Enough to keep the AUC bound, with room to spare, for a group whose scores lie apart from the rest.
_CUTS_PER_GROUP = 768
_CUTS_FOR_THE_REST = 64
_SKETCH_SIZE = 16_384


class Grids(NamedTuple):
    fine: Grid
    exact: bool
    """Whether every score seen has a point of its own in the fine grid."""
    coarse: Grid


class Sketch:
    """One distribution in bounded memory: its distinct values and their mass, or evenly spaced quantiles."""

    def __init__(self) -> None:
        self._parts: list[tuple[Floats, Floats]] = []
        """Each as `distribution` gives it."""
        self.whole = True
        """Whether every distinct value is still here."""

    def add(self, values: Floats, masses: Floats) -> None:
        if not len(values):
            return
        # Only now that more has come: a small sample is one part, which thinning would cost more than it saves.
        self._parts[-1:] = [self._thinned(*part) for part in self._parts[-1:]]
        if sum(len(values) for values, _ in self._parts) > 4 * _SKETCH_SIZE:
            self._parts = [self._thinned(*self.distribution())]
        if (masses == masses[0]).all():
            # Sorting values alone is many times faster than sorting their masses along with them.
            values, repeats = np.unique(values, return_counts=True)
            self._parts.append((values, repeats * masses[0]))
        else:
            self._parts.append(_summed(values, masses))

    def distribution(self) -> tuple[Floats, Floats]:
        """The distinct values in order, and the mass of each."""
        if len(self._parts) > 1:
            self._parts[-1] = self._thinned(*self._parts[-1])
            self._parts = [_summed(*map(np.concatenate, zip(*self._parts, strict=True)))]
        return self._parts[0] if self._parts else (np.empty(0), np.empty(0))

    def _thinned(self, values: Floats, masses: Floats) -> tuple[Floats, Floats]:
        if len(values) <= _SKETCH_SIZE:
            return values, masses
        self.whole = False
        quantiles = _quantiles(masses, (np.arange(_SKETCH_SIZE) + 0.5) / _SKETCH_SIZE)
        firsts = np.flatnonzero(starts_of_runs(quantiles))
        return values[quantiles[firsts]], np.diff(firsts, append=_SKETCH_SIZE) * (masses.sum() / _SKETCH_SIZE)


def _summed(values: Floats, masses: Floats) -> tuple[Floats, Floats]:
    values, which = np.unique(values, return_inverse=True)
    return values, np.bincount(which, masses).astype(float)


class Learner:
    """Gathers the scores of all rows, and those of the groups that need bins of their own."""

    def __init__(self, demanding: Iterable[int] = ()) -> None:
        self._by_kind = [Sketch() for _ in range(KINDS)]
        self._by_group = {group: {NEGATIVE: Sketch(), POSITIVE: Sketch()} for group in demanding}

    def add(self, values: Floats, masses: Floats, kinds: Indices, groups: Indices | None = None) -> None:
        for kind, sketch in enumerate(self._by_kind):
            chosen = np.flatnonzero(kinds == kind)
            sketch.add(values[chosen], masses[chosen])
        if groups is None:
            return
        for group, sketches in self._by_group.items():
            members = np.flatnonzero((groups == group).any(axis=0))
            for kind, sketch in sketches.items():
                chosen = members[kinds[members] == kind]
                sketch.add(values[chosen], masses[chosen])

    def grids(self, thresholds: Floats) -> Grids:
        by_kind = [sketch.distribution() for sketch in self._by_kind]
        by_group = [_balanced(both.values()) for both in self._by_group.values()]

        def grid(per_class: int, per_group: int, finer: Grid | None = None) -> Grid:
            counts = [per_class, per_class, _CUTS_FOR_THE_REST, _CUTS_FOR_THE_REST] + [per_group] * len(by_group)
            parts = [cuts_and_points(*part, count) for part, count in zip(by_kind + by_group, counts, strict=True)]
            return Grid([thresholds, *(cuts for cuts, _ in parts)], [points for _, points in parts], finer)

        seen = np.unique(np.concatenate([values[: MAX_POINTS + 1] for values, _ in by_kind]))
        exact = len(seen) <= MAX_POINTS and all(sketch.whole for sketch in self._by_kind)
        fine = Grid([thresholds], [seen]) if exact else grid(_CUTS_PER_CLASS, _CUTS_PER_GROUP)
        return Grids(fine, exact, grid(_CUTS_PER_CLASS // 8, _CUTS_PER_GROUP // 4, fine))


def _balanced(sketches: Iterable[Sketch]) -> tuple[Floats, Floats]:
    """The classes mixed in equal parts. With q quantiles of that as bins, the AUC bound is about 1 / (2q)."""
    mixture = Sketch()
    for sketch in sketches:
        values, masses = sketch.distribution()
        mixture.add(values, masses / (masses.sum() or 1))
    return mixture.distribution()


def cuts_and_points(values: Floats, masses: Floats, count: int) -> tuple[Floats, Floats]:
    if not (total := masses.sum()):
        return values[:0], values[:0]
    # Levels of the form i / count make a coarser grid's cuts a subset of a finer one's.
    return values[_quantiles(masses, np.arange(count) / count)], values[masses >= total / count / 2]


def _quantiles(masses: Floats, levels: Floats) -> Indices:
    running = masses.cumsum()
    return running.searchsorted(levels * float(running[-1]))
