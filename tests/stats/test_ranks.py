"""Figures over percentiles are those over scores."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import ks_2samp
from sklearn.metrics import precision_score, roc_auc_score

from monitor.stats.ranks import Ranks, same_coverage
from monitor.stats.tally import UNLABELED
from tests.support.streams import probabilities


def ranks(kinds, scores):
    values, bins = np.unique(scores, return_inverse=True)
    weights = np.zeros((1, 4, len(values)))
    np.add.at(weights[0], (kinds, bins), 1)
    return Ranks.of(weights, weights, weights.sum(axis=-1), values, values, np.array([0.5]))


@pytest.mark.parametrize("ratio", [0.5, 0.002])
@pytest.mark.parametrize("digits", [1, 9])
def test_figures_agree_with_scikit_learn(ratio, digits):
    labels, scores = probabilities(np.random.default_rng(0), 100_000, positive_ratio=ratio)
    scores = scores.round(digits)
    got = ranks(labels, scores).summary()
    assert got.auc[0] == approx(roc_auc_score(labels, scores), abs=5e-4)
    assert got.ks[0] == approx(ks_2samp(scores[labels == 1], scores[labels == 0]).statistic, abs=0.015)
    assert got.precision[0, 0] == approx(precision_score(labels, scores >= 0.5), rel=0.02)


def test_versions_with_other_scales_pool_as_if_they_had_one():
    labels, scores = probabilities(np.random.default_rng(1), 40_000)
    halves = ranks(labels[::2], scores[::2]), ranks(labels[1::2], scores[1::2] ** 5 - 3)
    assert Ranks.total(halves).summary().auc[0] == approx(roc_auc_score(labels, scores), abs=1e-3)


def test_the_same_coverage_undoes_a_cut_off_on_one_side():
    labels, scores = probabilities(np.random.default_rng(2), 100_000)
    kept = scores < np.quantile(scores, 0.9)
    sides = same_coverage(ranks(labels, scores), ranks(np.where(kept, labels, UNLABELED), scores))
    assert [side.summary().auc[0] for side in sides] == approx(
        [roc_auc_score(labels[kept], scores[kept])] * 2, abs=3e-3
    )


@pytest.mark.parametrize("ratios", [(0.02, 0.2), (0.2, 0.5)])
def test_versions_with_other_shares_of_positives_pool_to_the_auc_that_each_has(ratios):
    random = np.random.default_rng(3)
    versions = [ranks(*probabilities(random, 200_000, positive_ratio=ratio)) for ratio in ratios]
    assert Ranks.total(versions).summary().auc[0] == approx(0.85, abs=3e-3)


@pytest.mark.parametrize("sampled", [1, 0.1, 0])
def test_labels_of_the_passed_rows_stand_for_those_without(sampled):
    random = np.random.default_rng(5)
    labels, scores = probabilities(random, 200_000, positive_ratio=0.3)
    flagged = scores >= 0.5
    got = ranks(np.where(flagged | (random.random(len(scores)) < sampled), labels, UNLABELED), scores).summary()
    assert got.flagged[0, 0, :, 0] == approx(np.bincount(labels[flagged]), rel=0.05)
    passed = np.bincount(labels[~flagged]) if sampled else [np.nan] * 2
    assert got.passed[0, 0, :, 0] == approx(passed, rel=0.05, nan_ok=True)
