"""Holds exported figures against scikit-learn and SciPy on the same rows, to the documented accuracy."""

import numpy as np
from pytest import approx
from scipy.stats import rankdata
from sklearn import metrics as sk

EXACT = 1e-9


def delong_error(labels, scores):
    """From midranks, as in Sun and Xu's formulation."""
    positive, ranks = labels == 1, rankdata(scores)
    of_positives = (ranks[positive] - rankdata(scores[positive])) / (~positive).sum()
    of_negatives = (ranks[~positive] - rankdata(scores[~positive])) / positive.sum()
    return np.sqrt(of_positives.var(ddof=1) / positive.sum() + of_negatives.var(ddof=1) / (~positive).sum())


def assert_ranking(figure, labels, scores, weights=None, *, exact=False):
    """The figures that the total, a segment and a class all have. `figure(name, **labels)` reads one."""
    labels, scores = np.asarray(labels, int), np.asarray(scores, float)
    positives, negatives = int(labels.sum()), int((1 - labels).sum())
    assert (figure("positives"), figure("negatives")) == (positives, negatives)
    if not (positives and negatives):
        assert (figure("roc_auc"), figure("ks")) == (None, None)
        return
    bound = figure("roc_auc_error_bound")
    assert abs(figure("roc_auc") - sk.roc_auc_score(labels, scores, sample_weight=weights)) <= bound + EXACT
    assert bound == 0 if exact else bound < 0.001 or min(positives, negatives) < 100
    fpr, tpr, _ = sk.roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
    assert figure("ks") == approx(np.abs(tpr - fpr).max(), abs=tolerance(labels, exact))


def assert_curves(figure, labels, scores, weights=None, *, exact=False):
    labels, scores = np.asarray(labels, int), np.asarray(scores, float)
    if len(set(labels)) < 2:
        assert figure("partial_auc", max_fpr="0.1") is None
        return
    close = tolerance(labels, exact)
    assert figure("average_precision") == approx(
        sk.average_precision_score(labels, scores, sample_weight=weights), abs=close
    )
    fpr, tpr, _ = sk.roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
    for limit in (0.01, 0.1):
        area = sk.roc_auc_score(labels, scores, sample_weight=weights, max_fpr=limit)
        assert figure("partial_auc", max_fpr=str(limit)) == approx(area, abs=close)
        assert figure("recall_at_fpr", max_fpr=str(limit)) == approx(tpr[fpr <= limit].max(), abs=close)
    means = [
        np.average(scores[labels == label], weights=None if weights is None else weights[labels == label])
        for label in (0, 1)
    ]
    assert figure("mean_score_gap") == approx(means[1] - means[0], rel=1e-6, abs=1e-12 * np.abs(scores).max())


def tolerance(labels, exact):
    return EXACT if exact else 0.003 + 3 / np.bincount(labels).min()


def reader(metrics, prefix="", **fixed):
    return lambda name, **labels: metrics(prefix + name, **fixed, **labels)
