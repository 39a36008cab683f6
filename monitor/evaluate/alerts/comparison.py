"""What a rule is shown, and what it answers. Arrays are indexed by group, so many series are judged at once."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan
from monitor.evaluate.comparing.matching import Sides
from monitor.settings.spec import Baseline
from monitor.stats.dispersion import Widening
from monitor.stats.drift import NO_DRIFT, Drift
from monitor.stats.summary import Summary

_COVERAGE_GAP = 0.1
_COVERAGE_FACTOR = 1.5


@dataclass(frozen=True, eq=False)
class Comparison:
    window: Summary
    reference: Summary | None = None
    """The baseline's figures, or another version's."""
    comparable: Mask | bool = False
    widening: Widening = field(default_factory=Widening)
    drift: Drift = NO_DRIFT
    thresholds: tuple[str, ...] = ()
    """The names of the thresholds that apply."""
    probabilities: bool = False
    """Whether that is what the scores are."""
    versions: int = 1
    """How many the window's rows are from."""
    sides: Sides | None = None
    """What the window and the reference are taken from, if that is rows."""
    is_paired: bool = False
    """Whether the two are of the same ids. Their variances then add up to that of their difference."""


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
    at_usual_share: Floats | None = None
    """The value if positives were as common as in the baseline."""


def given_figures(given: Baseline, like: Summary) -> Summary:
    """A baseline that the user stated, which is taken to be certain."""
    ratio = np.nan if given.positive_ratio is None else given.positive_ratio
    known = {
        "auc": np.nan if given.roc_auc is None else given.roc_auc,
        "auc_variance": 0,
        "positive_ratio": ratio,
        "positives": ratio,
        "negatives": 1 - ratio,
        "coverage": given.label_coverage,
        "rarest": np.inf,
        "effective_labeled": np.inf,
    }
    return Summary(*(np.full_like(figure, known.get(name, np.nan)) for name, figure in like._asdict().items()))


@allowing_nan
def same_coverage(window: Summary, reference: Summary) -> Mask:
    low, high = np.minimum(window.coverage, reference.coverage), np.maximum(window.coverage, reference.coverage)
    same: Mask = (high - low <= _COVERAGE_GAP) & (high <= _COVERAGE_FACTOR * low) & (low > 0)
    return same
