"""`aucmon.evaluate` and `aucmon.compare`, against scikit-learn and DeLong's definition."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from sklearn import metrics

import aucmon
from monitor.evaluate.figures import FIGURES
from tests.support.streams import probabilities

LABELS, SCORES = [1, 0, 1, 0, 0], [0.9, 0.6, 0.5, 0.2, 0.1]


@pytest.mark.parametrize("rows", [900, 300_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_figures_are_those_of_scikit_learn(rows, weighted):
    labels, scores = probabilities(rng := np.random.default_rng(rows), rows, positive_ratio=0.2)
    weights = rng.exponential(size=rows) if weighted else None
    got = aucmon.evaluate(labels, scores, weights, thresholds=[0.3])

    def oracle(metric, values=scores, **more):
        return metric(labels, values, sample_weight=weights, **more)

    assert abs(got.roc_auc - oracle(metrics.roc_auc_score)) <= got.roc_auc_error_bound + 1e-12 < 0.001
    assert got.average_precision == approx(oracle(metrics.average_precision_score), abs=0.003)
    assert got.partial_auc["0.1"] == approx(oracle(metrics.roc_auc_score, max_fpr=0.1), abs=0.003)
    assert got.precision["0.3"] == approx(oracle(metrics.precision_score, scores >= 0.3))
    assert (got.brier_score, got.log_loss) == approx((oracle(metrics.brier_score_loss), oracle(metrics.log_loss)))
    assert got.to_dict().keys() == {figure.name for figure in FIGURES} - {"labeled_flagged_ratio", "low_coverage"}


def test_the_bound_holds_where_the_sample_misleads():
    labels, scores = probabilities(np.random.default_rng(0), 300_000, positive_ratio=0.5)
    scores[::3] = -1
    got = aucmon.evaluate(labels, scores)
    assert abs(got.roc_auc - metrics.roc_auc_score(labels, scores)) <= got.roc_auc_error_bound < 0.001
    assert got.brier_score is None


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.DataFrame, pl.Series, pa.array])
@pytest.mark.parametrize(("yes", "no"), [(1, 0), (1.0, -1.0), (True, False), ("Yes", " no")])
def test_labels_as_people_have_them(kind, yes, no):
    got = aucmon.evaluate(kind([yes if label else no for label in LABELS] + [None]), kind([*SCORES, 0.7]))
    assert (got.roc_auc, got.positives, got.negatives, got.unlabeled) == (approx(5 / 6), 2, 3, 1)


def test_named_labels_and_a_score_on_which_lower_is_worse():
    labels = pd.Series(["bad" if label else "good" for label in LABELS], dtype="category")
    points = [1000 * (1 - score) for score in SCORES]
    got = aucmon.evaluate(
        labels, points, positive="bad", negative="good", higher_score_means="negative", thresholds=400
    )
    assert (got.roc_auc, got.recall) == (approx(5 / 6), {"400": 0.5})


def test_many_classes():
    rng = np.random.default_rng(0)
    scores = rng.dirichlet([1, 1, 1], 600)
    labels = (scores + rng.random(scores.shape)).argmax(axis=1)
    got = aucmon.evaluate(labels, dict(enumerate(scores.T)))
    assert got.roc_auc == approx(metrics.roc_auc_score(labels, scores, multi_class="ovr"))
    assert got.log_loss == approx(metrics.log_loss(labels, scores))


def test_what_is_undefined_is_none_and_prints_so():
    for got in (aucmon.evaluate([1, 1], [0.2, 0.9]), aucmon.evaluate([], [])):
        assert got.roc_auc is None
        assert ["roc_auc", "None"] in [line.split() for line in repr(got).splitlines()]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"scores": [0.9, None, 0.5, 0.2, 0.1]}, "NaN, missing or infinite in row 1"),
        ({"scores": ["high"] * 5}, "must be numbers"),
        ({"scores": SCORES[1:]}, "has 4 rows and labels has 5"),
        ({"scores": np.ones((5, 2))}, "pass one column"),
        ({"scores": {"cat": SCORES, "dog": SCORES}}, "'1' is not a key of scores"),
        ({"labels": SCORES}, "'0.9' is unknown"),
        ({"labels": [1, 0, -1, 0, 0]}, "both 0 and -1"),
        ({"weights": [1, 1, -1, 1, 1]}, "negative in row 2"),
        ({"max_fpr": 5}, "max_fpr: 5 is not a rate"),
    ],
)
def test_bad_input_names_its_cause(arguments, said):
    with pytest.raises(ValueError, match=said):
        aucmon.evaluate(**{"labels": LABELS, "scores": SCORES} | arguments)


def test_the_comparison_is_delongs():
    labels, champion = probabilities(rng := np.random.default_rng(1), 400, positive_ratio=0.3)
    challenger = (champion + rng.normal(0, 0.2, 400)).round(1)
    old, new = (np.sign(one[labels == 1, None] - one[labels == 0]) / 2 for one in (champion, challenger))
    variance = sum((new - old).mean(axis).var(ddof=1) / new.shape[1 - axis] for axis in (0, 1))
    got = aucmon.compare(labels, champion, challenger)
    assert (got.difference, got.standard_error) == approx(((new - old).mean(), variance**0.5))
    assert got.challenger_auc == approx(metrics.roc_auc_score(labels, challenger))
    assert aucmon.compare(labels, -champion, -challenger, np.full(400, 3), higher_score_means="negative") == approx(got)


def test_a_comparison_that_cannot_tell():
    assert aucmon.compare(LABELS, SCORES, np.log(SCORES))[2:] == (0, 0, None, None)
    with pytest.raises(ValueError, match="two positive"):
        aucmon.compare([1, 0, 0], [1, 2, 3], [3, 2, 1])


def test_arrays_need_no_database_and_no_frames():
    program = "import aucmon, sys; aucmon.evaluate([0, 1], [0.1, 0.2]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sqlalchemy", "duckdb", "pandas", "polars", "pyarrow"} & set(loaded)


def test_a_masked_label_has_not_come():
    figures = aucmon.evaluate(np.ma.array(LABELS, mask=[0, 1, 0, 0, 0]), SCORES)
    assert (figures.unlabeled, figures.roc_auc) == (1, 1)
