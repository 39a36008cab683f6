"""The figures that are published for a baseline in which several versions have rows."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from monitor.arrays import Floats, allowing_nan
from monitor.evaluate.windows.view import Figures
from monitor.stats.curves import CurveFigures
from monitor.stats.summary import Summary, across_classes

_SUMMED = ("positives", "negatives", "unlabeled", "predictions", "rarest", "effective_rarest", "effective_labeled")
_AVERAGED = ("coverage", "positive_ratio", "auc", "auc_bound", "ks", "ks_bound")
_VARIANCES = ("auc_variance", "ks_variance")


def across_versions(versions: Sequence[Figures], own: Figures | None) -> Figures:
    """Ranking figures are the versions' mean, by their labels. Those that depend on a score scale are from `own`."""
    if len(versions) == 1 and versions[0] is own:
        return own
    whole = copy(own or versions[0])
    scores = range(len(whole.by_class))
    own_classes: Sequence[Summary | None] = own.by_class if own else [None] * len(scores)
    whole.by_class = [_summary([one.by_class[score] for one in versions], own_classes[score]) for score in scores]
    whole.summary = across_classes(whole.by_class)
    whole.total = whole.summary.part(slice(1))
    whole.curves = [_curves(versions, score, own) for score in scores]
    return whole


@allowing_nan
def _summary(versions: Sequence[Summary], own: Summary | None) -> Summary:
    each = Summary(*map(np.array, zip(*versions, strict=True)))
    shares = each.rarest / each.rarest.sum(axis=0)
    return (own or Summary(*(figure * np.nan for figure in versions[0])))._replace(
        **{name: np.nansum(getattr(each, name), axis=0) for name in _SUMMED},
        **{name: _mean(getattr(each, name), shares) for name in _AVERAGED},
        **{name: _mean(getattr(each, name), shares**2) for name in _VARIANCES},
    )


@allowing_nan
def _curves(versions: Sequence[Figures], score: int, own: Figures | None) -> CurveFigures:
    labels = np.array([one.by_class[score].rarest[0] for one in versions])
    each = (np.array(figure).T for figure in zip(*(one.curves[score] for one in versions), strict=True))
    mean = CurveFigures(*(_mean(figure, labels / labels.sum(), axis=-1) for figure in each))
    return mean._replace(threshold_at_fpr=own.curves[score].threshold_at_fpr if own else mean.threshold_at_fpr * np.nan)


def _mean(values: Floats, shares: Floats, axis: int = 0) -> Floats:
    """A version without a share may have no value. Where none has a share, there is no mean."""
    mean: Floats = np.where(shares == 0, 0, values * shares).sum(axis=axis)
    return mean
