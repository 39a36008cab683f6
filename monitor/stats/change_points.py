"""Where a figure's level changed: at the split after which its mean differs most surely from that of the whole."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints, allowing_nan
from monitor.times import Span

BAR = 4.25
"""In standard errors. The sharpest of a hundred splits passes it by chance about once in a thousand series."""

# Siegmund's bound on the likelihood ratio, for an interval that holds the true change 95 times in 100.
_INTERVAL = 7.35
_LAG = 3
_MEDIAN_OF_SQUARED_NORMAL = 0.455


@allowing_nan
def sharpness(whole: Floats | float, latest: Floats, error: Floats, share: Floats) -> Floats:
    """In standard errors, how far the mean of the latest `share` of some rows lies above the mean of them all."""
    z: Floats = np.nan_to_num((latest - whole) / (error * np.sqrt(1 - share)), posinf=0, neginf=0)
    return z


class Change(NamedTuple):
    at: int
    earliest: int
    latest: int
    sharpness: float
    """Positive for a rise."""


class Level(NamedTuple):
    span: Span
    """Without the time in which the changes at its ends may lie."""
    value: float
    error: float


class Series(NamedTuple):
    """A figure in each of some periods, in order."""

    starts: Ints
    ends: Ints
    values: Floats
    weights: Floats
    """The inverse of each value's variance."""

    @classmethod
    @allowing_nan
    def of(cls, edges: Ints, values: Floats, variances: Floats) -> "Series":
        """Of the periods that have a value. If neighbours differ more than `variances` explain, those are widened."""
        known = np.flatnonzero(np.isfinite(values) & (variances > 0) & np.isfinite(variances))
        values, variances = values[known], variances[known]
        # The median is blind to a few steps, and periods three apart see weekends and nights, which next ones do not.
        contrasts = (values[_LAG:] - values[:-_LAG]) ** 2 / (variances[_LAG:] + variances[:-_LAG])
        widening = np.median(contrasts) / _MEDIAN_OF_SQUARED_NORMAL if len(contrasts) > 2 * _LAG else 1
        return cls(edges[known], edges[known + 1], values, 1 / (variances * max(1, widening)))

    def part(self, periods: slice) -> "Series":
        return Series(self.starts[periods], self.ends[periods], self.values[periods], self.weights[periods])

    @property
    def mean(self) -> float:
        return float(self.values @ self.weights / self.weights.sum())

    def change(self) -> Change | None:
        """The sharpest change, if it is real."""
        if len(self.values) < 2:
            return None
        later = self.weights[::-1].cumsum()[::-1]
        means = (self.values * self.weights)[::-1].cumsum()[::-1] / later
        z = sharpness(means[0], means[1:], later[1:] ** -0.5, later[1:] / later[0])
        best = int(np.abs(z).argmax())
        if abs(z[best]) < BAR:
            return None
        likely = np.flatnonzero((z * z[best] > 0) & (z**2 >= z[best] ** 2 - _INTERVAL))
        return Change(int(self.starts[best + 1]), int(self.ends[likely[0]]), int(self.starts[likely[-1] + 1]), z[best])

    def changes(self, least: float) -> list[Change]:
        """All real ones, in order, that move the level by at least so much."""
        found = self._splits()
        while found:
            steps = np.abs(np.diff([part.mean for part in self._between(found)]))
            if steps.min() >= least:
                break
            del found[steps.argmin()]
        return found

    def levels(self, least: float) -> list[Level]:
        """The steady stretches between those changes."""
        if not len(self.values):
            return []
        changes = self.changes(least)
        starts = [int(self.starts[0]), *(change.latest for change in changes)]
        ends = [*(change.earliest for change in changes), int(self.ends[-1])]
        return [
            Level(Span(start, max(start, end)), part.mean, float(part.weights.sum() ** -0.5))
            for start, end, part in zip(starts, ends, self._between(changes), strict=True)
        ]

    def _splits(self) -> list[Change]:
        if (change := self.change()) is None:
            return []
        before, after = self._between([change])
        return [*before._splits(), change, *after._splits()]

    def _between(self, changes: list[Change]) -> list["Series"]:
        cuts = self.starts.searchsorted([change.at for change in changes]).tolist()
        return [self.part(slice(*ends)) for ends in pairwise([0, *cuts, len(self.values)])]
