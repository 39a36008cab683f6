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
        lower = histogram.lower
        running = np.zeros((2, len(lower) + 1))
        histogram.weights[:2, ::-1].cumsum(axis=1, out=running[:, 1:])
        return cls(np.concatenate([[np.inf], lower[::-1]]), running[POSITIVE], running[NEGATIVE])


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
    # Between the bins that hold positives the curves are flat, so only those bins are looked at.
    steps = (tp[1:] > tp[:-1]).nonzero()[0]
    wide = histogram.wide[::-1].take(steps)
    before, after, fp_before, fp_after = tp.take(steps), tp[1:].take(steps), fp.take(steps), fp[1:].take(steps)
    precision, precision_bound = _average_precision(before, after, fp_before, fp_after, wide)
    if not (tp[-1] and fp[-1]):
        undefined = max_fpr * np.nan
        return CurveFigures(precision, undefined, undefined, undefined, FPR_GRID * np.nan, np.array(0.0))

    tpr, fpr = tp / tp[-1], fp / fp[-1]
    last = fpr.searchsorted(max_fpr, "right") - 1
    # By [max_fpr, step]: how much of the step lies to the left of the limit, and how far it is from there to the limit.
    start, end = fp_before / fp[-1], fp_after / fp[-1]
    rise, limits = (after - before) / tp[-1], max_fpr[:, None]
    run = np.maximum(np.minimum(end, limits) - start, 0)
    area = (np.maximum(limits - end, 0) + np.fmax(run * run / (end - start), 0) / 2) @ rise
    # McClish's standardization, as in scikit-learn: 0.5 for chance and 1 for a perfect ranking.
    chance, scale = max_fpr**2 / 2, 0.5 / (max_fpr - max_fpr**2 / 2)

    is_cut, unresolved = steps == last[:, None], rise * wide
    area_bound = (run * (1 + is_cut) / 2) @ unresolved
    return CurveFigures(
        average_precision=precision,
        partial_auc=0.5 + (area - chance) * scale,
        recall_at_fpr=tpr[last],
        threshold_at_fpr=thresholds[tpr.searchsorted(tpr[last])],
        roc_tpr=np.interp(FPR_GRID, fpr, tpr),
        bound=np.concatenate([[precision_bound], area_bound * scale, is_cut @ unresolved]).max(),
    )


def _average_precision(
    before: Floats, after: Floats, fp_before: Floats, fp_after: Floats, wide: Mask
) -> tuple[Floats, float]:
    """From the true and false positives on either side of each bin that holds positives."""
    if not len(after):
        return np.array(np.nan), 0
    gained = after - before
    precision = after / (after + fp_after)
    # At best a bin's positives tie ahead of its negatives; at worst they follow them one by one.
    best = after / (after + fp_before)
    worst = 1 - np.fmax(fp_after / gained * np.log1p(gained / (before + fp_after)), 0)
    in_doubt = gained * wide / after[-1]
    return np.array(gained @ precision / after[-1]), max(in_doubt @ (best - precision), in_doubt @ (precision - worst))
