"""What a sample shows about a score and a label."""

from collections.abc import Iterable
from math import sqrt

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.inspection.sample import Values, count_distinct
from monitor.settings.spec import NEGATIVE, POSITIVE, USUAL_LABELS
from monitor.settings.values import normal_label

BEYOND_CHANCE = 3.5
"""In standard errors. Among 50 columns of noise, one gets this far once in 40 tables."""


def auc(scores: Floats, positive: Mask, negative: Mask) -> float | None:
    high, low = (np.sort(scores[rows & np.isfinite(scores)]) for rows in (positive, negative))
    if not len(high) or not len(low):
        return None
    return float((low.searchsorted(high, "left") + low.searchsorted(high, "right")).mean() / (2 * len(low)))


def lean(scores: Floats, positive: Mask, negative: Mask) -> float:
    """How many standard errors the AUC lies above 0.5."""
    if (area := auc(scores, positive, negative)) is None:
        return 0
    high, low = (int((rows & np.isfinite(scores)).sum()) for rows in (positive, negative))
    return (area - 0.5) / sqrt((high + low + 1) / (12 * high * low))


def is_cut(scores: Floats, one: Mask, other: Mask) -> bool:
    """Whether a threshold parts the two. Rounding may have put rows of both on the threshold itself."""
    first, second = (scores[rows & np.isfinite(scores)] for rows in (one, other))
    if not len(first) or not len(second):
        return False
    low, high = sorted((first, second), key=np.mean)
    tied = np.mean(np.concatenate([low, high]) == low.max()) if low.max() == high.min() else 0
    return bool(low.max() <= high.min() and tied < 0.05)


def usual_class(label: str) -> int | None:
    return next((kind for kind in (POSITIVE, NEGATIVE) if normal_label(label) in USUAL_LABELS[kind]), None)


def of_class(values: Values, kind: int) -> list[str]:
    return [each for each in values.categories if usual_class(each) == kind]


def are_usual(labels: Iterable[str]) -> bool:
    return None not in map(usual_class, labels)


def mirrors(one: Values, other: Values) -> bool:
    """Whether each is the other, spelled another way."""
    both = one.present & other.present
    return 1 < one.distinct_count == other.distinct_count == count_distinct([one, other], both)


def full_scale(numbers: Floats) -> int | None:
    """1 for probabilities, 100 for what could be percentages, and otherwise None."""
    finite = numbers[np.isfinite(numbers)]
    return next((scale for scale in (1, 100) if len(finite) and 0 <= finite.min() <= finite.max() <= scale), None)


def is_whole(sums: Floats, parts: int) -> bool:
    """Whether these are the sums of all classes' probabilities or percentages, each rounded to two digits or more."""
    sums = sums[np.isfinite(sums)]
    near = (np.abs(sums / scale - 1) <= 0.005 * parts + 1e-9 for scale in (1, 100))
    return len(sums) > 1 and any(rows.mean() >= 0.95 for rows in near)


def miss_of_whole(sums: Floats) -> float:
    return min(float(np.nanmean(np.abs(sums / scale - 1))) for scale in (1, 100))
