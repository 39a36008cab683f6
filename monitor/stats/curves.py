"""Figures read off the ROC and precision-recall curves, with how far rows that share a wide bin could move them."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan
from monitor.stats.histogram import Histogram
from monitor.stats.tally import NEGATIVE, POSITIVE

FPR_GRID = np.array([0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1])


class Curve(NamedTuple):
    """What each threshold flags, from the highest threshold down. The first flags nothing."""

    thresholds: Floats
    tp: Floats
    fp: Floats

    @classmethod
    def of(cls, histogram: Histogram) -> "Curve":
        running = np.zeros((2, len(histogram.lower) + 1))
        histogram.weights[:2, ::-1].cumsum(axis=1, out=running[:, 1:])
        return cls(np.append(np.inf, histogram.lower[::-1]), running[POSITIVE], running[NEGATIVE])


class CurveFigures(NamedTuple):
    average_precision: Floats
    partial_auc: Floats
    """This and the next two are indexed by [max_fpr]."""
    recall_at_fpr: Floats
    threshold_at_fpr: Floats
    roc_tpr: Floats
    """On `FPR_GRID`."""
    bound: Floats
    """No exact figure is further than this from its value here, `roc_tpr` and the threshold aside."""


@allowing_nan
def curve_figures(histogram: Histogram, max_fpr: Floats) -> CurveFigures:
    thresholds, tp, fp = Curve.of(histogram)
    wide = histogram.wide[::-1]
    precision, precision_bound = _average_precision(tp, fp, wide)
    if not (tp[-1] and fp[-1]):
        undefined = max_fpr * np.nan
        return CurveFigures(precision, undefined, undefined, undefined, FPR_GRID * np.nan, np.array(0.0))

    tpr, fpr = tp / tp[-1], fp / fp[-1]
    rise, run = np.diff(tpr), np.diff(fpr)
    last = fpr.searchsorted(max_fpr, "right") - 1
    rest = max_fpr - fpr[last]
    area = np.append(0, (run * (tpr[:-1] + rise / 2)).cumsum())[last]
    area += rest * (tpr[last] + np.interp(max_fpr, fpr, tpr)) / 2
    # McClish's standardization, as in scikit-learn: 0.5 for chance and 1 for a perfect ranking.
    chance, scale = max_fpr**2 / 2, 0.5 / (max_fpr - max_fpr**2 / 2)

    unresolved_rise = np.append(rise * wide, 0)
    area_bound = np.append(0, (unresolved_rise[:-1] * run / 2).cumsum())[last] + unresolved_rise[last] * rest
    return CurveFigures(
        average_precision=precision,
        partial_auc=0.5 + (area - chance) * scale,
        recall_at_fpr=tpr[last],
        threshold_at_fpr=thresholds[tpr.searchsorted(tpr[last])],
        roc_tpr=np.interp(FPR_GRID, fpr, tpr),
        bound=np.concatenate([[precision_bound], area_bound * scale, unresolved_rise[last]]).max(),
    )


def _average_precision(tp: Floats, fp: Floats, wide: Mask) -> tuple[Floats, float]:
    if not tp[-1]:
        return np.array(np.nan), 0
    steps = np.flatnonzero(np.diff(tp) > 0)
    before, after, fp_before, fp_after = tp[steps], tp[steps + 1], fp[steps], fp[steps + 1]
    gained = after - before
    precision = after / (after + fp_after)
    # At best a bin's positives tie ahead of its negatives; at worst they follow them one by one.
    best = after / (after + fp_before)
    worst = 1 - np.nan_to_num(fp_after / gained * np.log1p(gained / (before + fp_after)))
    in_doubt = gained * wide[steps] / tp[-1]
    return np.array(gained @ precision / tp[-1]), max(in_doubt @ (best - precision), in_doubt @ (precision - worst))
