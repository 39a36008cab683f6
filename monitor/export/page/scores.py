"""What the charts of one score in one window need, beside the same for the baseline."""

import numpy as np

from monitor.arrays import allowing_nan
from monitor.evaluate.figure_spec import Basis
from monitor.evaluate.windows.view import Figures
from monitor.export.page.axis import Axis, choose_axis
from monitor.export.page.confusion import grown_confusion
from monitor.export.page.thresholds import Thresholds
from monitor.export.page.values import for_drawing, numbers
from monitor.json_types import Json
from monitor.stats.histogram import Histogram
from monitor.stats.tally import NEGATIVE, POSITIVE, UNLABELED

DRAWN_POINTS = 300
_CALIBRATION_GROUPS = 12
_TRICKLE = 0.1


def scores_json(
    basis: Basis,
    baseline: Figures | None,
    score: int,
    direction: int,
    most_points: int | None,
    scale: str | None = None,
) -> Json:
    window = basis.window
    histograms = [shown.histograms[score] for shown in (window.labeled, baseline) if shown]
    axis = choose_axis(histograms, direction, scale, probabilities=basis.probabilities)
    thresholds = Thresholds(basis, window.labeled, score, direction)
    advice = thresholds.advice(basis.thresholds)
    curve = thresholds.curve(most_points, [row["threshold"] for row in advice if row["threshold"] is not None])
    return {
        "axis": axis.to_json(),
        "advice": advice,
        "grown_confusion": grown_confusion(basis, baseline),
        "deciles": thresholds.deciles(),
        "curve": curve | {"at": for_drawing(axis.positions(np.array(curve["threshold"], float)))},
        **_shapes(histograms[0], axis, direction),
        "baseline": baseline
        and {
            "curve": Thresholds(basis, baseline, score, direction).curve(DRAWN_POINTS),
            **_shapes(histograms[1], axis, direction),
        },
    }


def _shapes(histogram: Histogram, axis: Axis, direction: int) -> Json:
    return {"bars": _bars(histogram, axis, direction), "calibration": _calibration(histogram, axis, direction)}


@allowing_nan
def _bars(histogram: Histogram, axis: Axis, direction: int) -> Json:
    """Each class's share in each bar; null for a class that has no rows, and for a mere trickle of unlabeled ones."""
    weights = histogram.regrouped(direction * axis.cuts()[::direction])[:, ::direction]
    if weights[UNLABELED].sum() < _TRICKLE * weights.sum():
        weights[UNLABELED] = 0
    return {
        name: for_drawing(weights[kind] / total) if (total := weights[kind].sum()) else None
        for name, kind in (("positives", POSITIVE), ("negatives", NEGATIVE), ("unlabeled", UNLABELED))
    }


@allowing_nan
def _calibration(histogram: Histogram, axis: Axis, direction: int) -> Json:
    """The mean score and the share of positives in groups of labeled rows, which are smaller where positives are."""
    groups = histogram.quantile_cuts(_CALIBRATION_GROUPS, balanced=True).searchsorted(histogram.lower, "right")
    labeled = histogram.weights[POSITIVE] + histogram.weights[NEGATIVE]
    mass, positives, scores = (
        np.bincount(groups, amounts).astype(float)
        for amounts in (labeled, histogram.weights[POSITIVE], direction * histogram.scores * labeled)
    )
    means = (scores / mass)[mass > 0]
    return {
        "mean_score": numbers(means),
        "at": for_drawing(axis.positions(means)),
        "positive_ratio": numbers((positives / mass)[mass > 0]),
    }
