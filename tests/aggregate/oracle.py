"""Holds a whole series of exported figures against scikit-learn."""

import numpy as np
from pytest import approx
from sklearn import metrics as sk

from monitor.times import HOUR
from tests.support.oracle import EXACT, assert_curves, assert_ranking, reader


def in_window(site, length, maturity=0):
    """Aggregate mode takes the periods that start in a window."""
    times = site.table["predicted_at"].astype(np.int64)
    if site.config["models"]["m"]["source"]["mode"] == "aggregate":
        times = times // HOUR * HOUR
    end = site.now - maturity
    return (times <= end) & (times > end - (length or end))


def assert_agrees(metrics, labels, scores, weights=None, *, prefix="", exact=False, **series):
    """`labels` has None for a row without one."""
    known, figure = np.not_equal(labels, None), reader(metrics, prefix, **series)
    labels, scores = labels[known].astype(int), scores[known].astype(float)
    weights = None if weights is None else weights[known].astype(float)
    assert_ranking(figure, labels, scores, weights, exact=exact)
    recall = sk.recall_score(labels, scores >= 0.5, sample_weight=weights)
    assert figure("recall", threshold="0.5") == approx(recall, abs=EXACT)
    if not prefix:
        assert_curves(figure, labels, scores, weights, exact=exact)
        assert figure("brier_score") == approx(sk.brier_score_loss(labels, scores, sample_weight=weights), abs=EXACT)
        assert figure("log_loss") == approx(sk.log_loss(labels, scores, sample_weight=weights), abs=EXACT)


def assert_window_agrees(site, metrics, name="all", length=None, **options):
    rows = in_window(site, length)
    assert_agrees(metrics, site.table["label"][rows], site.table["score"][rows], window=name, **options)
