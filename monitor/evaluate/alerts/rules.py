"""The alerts that are judged per window. docs/architecture.md has the steps to add one."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from math import log
from typing import Any

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.evaluate.alerts.comparison import Comparison, Finding
from monitor.evaluate.comparing.matching import MIN_LABELS
from monitor.settings import alerts as settings
from monitor.stats.summary import Summary
from monitor.stats.tally import NEGATIVE, POSITIVE

_BASELINE = "the baseline's"
_LIMIT = "the limit of"
_MIN_EXPECTED = 5
_MIN_SCORES = 50
_SPARE_BAR_FOR_LIMITS = 1.25
_BAR_FOR_RARER = 2.5


class Against(Enum):
    BASELINE = auto()
    """The model's, for figures that mean the same on any score scale."""
    OWN_BASELINE = auto()
    """The version's own, for figures that do not."""
    OWN_SCORES = auto()
    """The same, and needs no labels."""
    OTHER_VERSION = auto()
    LIMIT = auto()
    """The whole window, whatever the baseline."""

    __hash__ = object.__hash__  # an enum's own is written in Python

    @property
    def outlives_versions(self) -> bool:
        """Whether a version answers for those that it has replaced, until its own rows say otherwise."""
        return self in (Against.BASELINE, Against.LIMIT)


@dataclass(frozen=True)
class Rule:
    name: str
    measures: dict[Against, Callable[[Comparison, Any], list[Finding]]]
    bar: float = 5.0
    """In standard errors. Windows are looked at without end, so the usual 2 or 3 would fire every week."""
    each_class: bool = False
    """A multiclass model is judged class by class rather than by its mean."""
    by_part: bool = False
    """Also judged for each segment and class."""
    by_run: bool = False
    """Also judged over runs of several windows."""

    @property
    def outlives_versions(self) -> bool:
        return all(against.outlives_versions for against in self.measures)

    @property
    def needs_labels(self) -> bool:
        return Against.OWN_SCORES not in self.measures

    @property
    def needs_baseline(self) -> bool:
        return not self.measures.keys() <= {Against.OTHER_VERSION, Against.LIMIT}


def _drop(compared: Comparison, least: float, figure: str, field: str, expectation: str = _BASELINE) -> list[Finding]:
    window, reference = compared.window, compared.reference
    if reference is None:
        return []
    value, expected = getattr(window, field), getattr(reference, field)
    theirs = getattr(reference, f"{field}_variance")
    # A few rows can by chance agree closely, and then understate their own variance.
    own = np.fmax(getattr(window, f"{field}_variance"), theirs * reference.effective_rarest / window.effective_rarest)
    error = np.sqrt((own + theirs) * getattr(compared.widening, field))
    ready = compared.comparable & (np.minimum(window.rarest, reference.rarest) >= MIN_LABELS)
    return [Finding(ready, expected - value, error, least, figure, value, expectation, expected)]


def _auc_drop(compared: Comparison, given: settings.AucDrop) -> list[Finding]:
    return _drop(compared, given.min_drop, "AUC", "auc")


def _ks_drop(compared: Comparison, given: settings.RateDrop) -> list[Finding]:
    return _drop(compared, given.min_drop, "KS", "ks")


def version_regression(compared: Comparison, given: settings.AucDrop) -> list[Finding]:
    return _drop(compared, given.min_drop, "AUC", "auc", "the other version's")


def _score_collapse(compared: Comparison, given: settings.ScoreCollapse) -> list[Finding]:
    # The gap shrinks with rare positives, so it is judged as a share of the baseline's.
    return [
        found._replace(
            ready=found.ready & (found.expected > 0),
            change=found.change / found.expected,
            error=found.error / found.expected,
        )
        for found in _drop(compared, 1 - given.max_ratio, "The gap between the classes' mean scores", "gap")
    ]


def _precision_drop(compared: Comparison, given: settings.RateDrop) -> list[Finding]:
    """Where positives are seen to be rarer, precision must also have fallen at the baseline's share of them."""
    window, reference = compared.window, compared.reference
    if reference is None:
        return []
    findings = []
    for index, threshold in enumerate(compared.thresholds):
        value, rows = window.precision[:, index], window.effective_flagged[:, index]
        expected, reference_rows = reference.precision[:, index], reference.effective_flagged[:, index]
        change, z, adjusted = expected - value, _binomial_z(value, rows, expected, reference_rows), None
        # Any less neither starts an alert nor keeps one firing.
        if np.count_nonzero(change > given.min_drop / 2):
            fall, sureness = _fall_at_usual_share(window, reference, index)
            are_rarer = _are_rarer(window, reference, index)
            change, z = np.where(are_rarer, np.minimum([change, z], [fall, sureness]), [change, z])
            adjusted = np.where(are_rarer, expected - fall, np.nan)
        error = _error(change, z / np.sqrt(compared.widening.precision))
        ready = compared.comparable & (np.minimum(rows, reference_rows) >= MIN_LABELS)
        found = Finding(ready, change, error, given.min_drop, f"Precision at {threshold}", value, _BASELINE, expected)
        findings.append(found._replace(at_usual_share=adjusted))
    return findings


def _are_rarer(window: Summary, reference: Summary, threshold: int) -> Mask:
    """Among all rows beyond chance, and among the passed ones too, where a worse model would leave more of them."""
    shares, variances, among_passed = [], [], []
    for side in (window, reference):
        passed, every = (sums[..., threshold] for sums in (side.passed, side.flagged + side.passed))
        share, variance, _ = _share(every[:, :, POSITIVE].T, every[:, :, NEGATIVE].T)
        shares.append(share)
        variances.append(variance)
        among_passed.append(passed[:, 0, POSITIVE] / passed[:, 0].sum(axis=1))
    is_real = shares[1] - shares[0] > _BAR_FOR_RARER * np.sqrt(variances[0] + variances[1])
    rarer: Mask = is_real & (among_passed[0] < among_passed[1])
    return rarer


def _fall_at_usual_share(window: Summary, reference: Summary, threshold: int) -> tuple[Floats, Floats]:
    """Of precision, with the window's flagged share of each class applied to the reference's classes; and its z."""
    rates, variances, _ = _flagged_by_class(window, threshold)
    usual, theirs, classes = _flagged_by_class(reference, threshold)
    # A few rows can by chance agree closely, and then understate their own variance.
    own = np.fmax(variances, theirs * [reference.negatives / window.negatives, reference.positives / window.positives])
    before, after = usual * classes, rates * classes
    # At any one share, precision goes by the ratio of the two rates. Multiplied out, a rate of 0 does no harm.
    contrast = rates[NEGATIVE] * usual[POSITIVE] - rates[POSITIVE] * usual[NEGATIVE]
    # Each rate's noise is multiplied by the other rate. As in a pooled test, a fall in that one counts halfway.
    variance = ((own + theirs) * (usual * np.minimum(usual, rates))[::-1]).sum(axis=0)
    fall = before[POSITIVE] / before.sum(axis=0) - after[POSITIVE] / after.sum(axis=0)
    return fall, np.abs(contrast) / np.sqrt(variance)


def _flagged_by_class(side: Summary, threshold: int) -> tuple[Floats, Floats, Floats]:
    """By [class, group]: the share that is flagged, its variance, and the class's weight."""
    return _share(*(sums[..., threshold].transpose(1, 2, 0) for sums in (side.flagged, side.passed)))


def _share(part: Floats, rest: Floats) -> tuple[Floats, Floats, Floats]:
    """From each one's summed weights and squared weights: the part's share, its variance, and the whole's weight."""
    (own, own_squares), (other, other_squares) = part, rest
    weight = own + other
    return own / weight, (own_squares * other**2 + other_squares * own**2) / weight**4, weight


def _miscalibration(compared: Comparison, given: settings.Miscalibration) -> list[Finding]:
    """The positives that are seen, against those that the scores predict once the baseline's ratio is allowed for."""
    window, reference = compared.window, compared.reference
    if reference is None or not compared.probabilities:
        return []
    value, usual = window.calibration_ratio, reference.calibration_ratio
    seen, expected = window.positive_ratio, (usual * window.expected_ratio).clip(1e-12, 1 - 1e-12)
    # The baseline's ratio is as sure as its positives are many, whatever share of its rows they were.
    reference_rows = reference.effective_labeled * reference.positive_ratio / expected
    z = _binomial_z(seen, window.effective_labeled, expected, reference_rows) / np.sqrt(compared.widening.calibration)
    # As odds, since a common class has too little room to grow by the factor.
    change = np.abs(_log_odds(seen) - _log_odds(expected))
    enough = np.maximum(seen, expected) * window.effective_labeled >= _MIN_EXPECTED
    ready = compared.comparable & enough & (np.minimum(window.effective_labeled, reference.rarest) >= MIN_LABELS)
    figure = "The ratio of observed to expected positives"
    return [Finding(ready, change, _error(change, z), log(given.min_factor), figure, value, _BASELINE, usual)]


def _auc_below(compared: Comparison, limit: float) -> Finding:
    window = compared.window
    error = np.sqrt(window.auc_variance * compared.widening.auc)
    limits = np.full_like(error, limit)
    return Finding(window.rarest >= MIN_LABELS, limit - window.auc, error, 0, "AUC", window.auc, _LIMIT, limits)


def _auc_floor(compared: Comparison, given: settings.AucFloor) -> list[Finding]:
    return [_auc_below(compared, given.min or 0)._replace(spare_bar=_SPARE_BAR_FOR_LIMITS)]


def _inverted(compared: Comparison, _: settings.Alert) -> list[Finding]:
    return [_auc_below(compared, 0.5)._replace(expectation="chance at")]


def _balance(compared: Comparison, expected: Floats, reference_rows: Floats | float, least: float) -> Finding:
    """The change is in the logarithm of the odds of a positive, and positive for a rise."""
    ratio, rows = compared.window.positive_ratio, compared.window.effective_labeled
    z = _binomial_z(ratio, rows, expected, reference_rows) / np.sqrt(compared.widening.balance)
    change = _log_odds(ratio) - _log_odds(expected)
    rarer = np.maximum(np.minimum(ratio, 1 - ratio), np.minimum(expected, 1 - expected))
    ready = (rows >= MIN_LABELS) & (rarer * rows >= _MIN_EXPECTED)
    return Finding(ready, change, _error(change, z), least, "The share of positives", ratio, _BASELINE, expected)


def _balance_shift(compared: Comparison, given: settings.ClassImbalance) -> list[Finding]:
    if (reference := compared.reference) is None:
        return []
    found = _balance(compared, reference.positive_ratio, reference.effective_labeled, log(given.min_factor))
    return [found._replace(ready=found.ready & compared.comparable, change=np.abs(found.change))]


def _balance_limits(compared: Comparison, given: settings.ClassImbalance) -> list[Finding]:
    findings = []
    for limit, worse in ((given.min_positive_ratio, -1), (given.max_positive_ratio, 1)):
        if 0 < limit < 1:
            found = _balance(compared, np.full_like(compared.window.auc, limit), np.inf, 0)
            # A user's limit needs only the bar of other such limits, not the one for a shift.
            spare = _SPARE_BAR_FOR_LIMITS + 0.75
            findings.append(found._replace(change=worse * found.change, expectation=_LIMIT, spare_bar=spare))
    return findings


def _single_class(compared: Comparison, _: settings.Alert) -> list[Finding]:
    window, reference = compared.window, compared.reference
    if reference is None:
        return []
    findings = []
    labeled = window.positives + window.negatives
    share = reference.positives / (reference.positives + reference.negatives)
    for name, rows, usual in (("positives", window.positives, share), ("negatives", window.negatives, 1 - share)):
        # Where m rows are expected, none come with probability exp(-m): as rare as sqrt(2m) standard errors.
        z = np.sqrt(2 * usual * labeled / compared.widening.balance)
        ready: Mask = compared.comparable & (z >= SINGLE_CLASS.bar)
        absent = (rows == 0).astype(float)
        findings.append(Finding(ready, absent, 1 / z, 1, f"The count of {name}", rows, "an expected", usual * labeled))
    return findings


def _score_drift(compared: Comparison, given: settings.ScoreDrift) -> list[Finding]:
    drift = compared.drift
    # Wilson and Hilferty: the cube root of a chi-square variable is close to normal.
    spread = 2 / (9 * drift.degrees)
    z = (np.cbrt(drift.chi_square / compared.widening.scores / drift.degrees) - 1 + spread) / np.sqrt(spread)
    ready = compared.window.predictions[: len(z)] >= _MIN_SCORES
    error, limit = _error(drift.psi, z.clip(0)), np.full_like(z, given.max_psi)
    return [Finding(ready, drift.psi, error, given.max_psi, "The scores' PSI", drift.psi, _LIMIT, limit)]


def _estimated_auc_drop(compared: Comparison, given: settings.AucDrop) -> list[Finding]:
    drift = compared.drift
    value, expected = drift.estimated_auc, drift.baseline_estimate
    error = np.sqrt(drift.estimated_auc_variance * compared.widening.estimated_auc)
    ready = compared.window.predictions[: len(value)] >= _MIN_SCORES
    return [Finding(ready, expected - value, error, given.min_drop, "The estimated AUC", value, _BASELINE, expected)]


def _binomial_z(share: Floats, rows: Floats, expected: Floats, reference_rows: Floats | float) -> Floats:
    """The root of the likelihood ratio statistic, which unlike the normal approximation holds for small counts."""
    pull = rows / (rows + reference_rows)
    pooled = expected + pull * (share - expected)
    # By [side, class, group].
    shares = np.empty((2, 2, len(pooled)))
    shares[0], shares[1] = (share, 1 - share), (expected, 1 - expected)
    own, theirs = np.where(shares > 0, shares * np.log(shares / [pooled, 1 - pooled]), 0).sum(axis=1)
    z: Floats = np.sqrt(2 * np.maximum(rows * own + np.where(pull > 0, reference_rows * theirs, 0), 0))
    return z


def _log_odds(share: Floats) -> Floats:
    inside = share.clip(1e-12, 1 - 1e-12)
    odds: Floats = np.log(inside / (1 - inside))
    return odds


def _error(change: Floats, z: Floats) -> Floats:
    """The standard error that puts a change at `z`."""
    return np.where(z > 0, np.abs(change) / z, np.inf)


AUC_DROP = Rule("auc_drop", {Against.BASELINE: _auc_drop}, bar=4.25, by_part=True, by_run=True)
SINGLE_CLASS = Rule("single_class", {Against.BASELINE: _single_class}, bar=5.5, each_class=True)
RULES = (
    AUC_DROP,
    Rule("ks_drop", {Against.BASELINE: _ks_drop}),
    Rule("precision_drop", {Against.OWN_BASELINE: _precision_drop}, each_class=True),
    Rule("auc_floor", {Against.LIMIT: _auc_floor}, bar=4.25),
    Rule("version_regression", {Against.OTHER_VERSION: version_regression}, bar=4.25),
    Rule("class_imbalance", {Against.BASELINE: _balance_shift, Against.LIMIT: _balance_limits}, each_class=True),
    SINGLE_CLASS,
    Rule("inverted", {Against.LIMIT: _inverted}, bar=4.25, by_part=True),
    Rule("score_collapse", {Against.OWN_BASELINE: _score_collapse}),
    Rule("miscalibration", {Against.OWN_BASELINE: _miscalibration}, each_class=True),
    Rule("score_drift", {Against.OWN_SCORES: _score_drift}, each_class=True),
    Rule("estimated_auc_drop", {Against.OWN_SCORES: _estimated_auc_drop}),
)
