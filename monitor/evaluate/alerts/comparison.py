"""What a rule is shown, and what it answers. Arrays are indexed by group, so many series are judged at once."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan
from monitor.stats.dispersion import Widening
from monitor.stats.drift import NO_DRIFT, Drift
from monitor.stats.summary import Summary

MIN_LABELS = 20
"""Of each class, for a figure to be judged."""

_COVERAGE_GAP = 0.1
_COVERAGE_FACTOR = 1.5


@dataclass(frozen=True)
class Comparison:
    window: Summary
    reference: Summary | None = None
    """The baseline's figures, or another version's."""
    comparable: Mask | bool = False
    widening: Widening = field(default_factory=Widening)
    drift: Drift = NO_DRIFT
    thresholds: tuple[str, ...] = ()
    """The names of the thresholds that apply."""


class Finding(NamedTuple):
    """One figure held against one expectation."""

    ready: Mask
    change: Floats
    """Signed so that more is worse."""
    error: Floats
    """The change's standard error."""
    least: float
    """The least change that matters."""
    figure: str
    value: Floats
    expectation: str
    expected: Floats
    spare_bar: float = 0
    """How much lower the bar may be, for a limit that the user chose."""


@allowing_nan
def like_with_like(
    window: Summary, whole: Summary, cut_back: Summary | None, *, implied_negatives: bool
) -> tuple[Summary, Mask]:
    """The reference that each group is held against, and whether its labels are as complete as the window's.

    `cut_back` is the reference as it looked at the window's age. History that was loaded in bulk has no true label
    times, which leaves that one empty; the whole reference then serves where it has the window's coverage.
    """
    whole_fits = _same_coverage(window, whole)
    if cut_back is None:
        return whole, whole_fits
    if implied_negatives:
        # Every row counts as labeled, so only the share of positives shows whether their labels are still to come.
        whole_fits &= window.positive_ratio * _COVERAGE_FACTOR >= whole.positive_ratio
    cut_back_fits = _same_coverage(window, cut_back) & (cut_back.rarest >= np.minimum(MIN_LABELS, whole.rarest))
    return cut_back.where(cut_back_fits | ~whole_fits, whole), cut_back_fits | whole_fits


def _same_coverage(window: Summary, reference: Summary) -> Mask:
    low, high = np.minimum(window.coverage, reference.coverage), np.maximum(window.coverage, reference.coverage)
    same: Mask = (high - low <= _COVERAGE_GAP) & (high <= _COVERAGE_FACTOR * low) & (low > 0)
    return same
