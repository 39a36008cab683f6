"""Early labels are no fair sample, so a window is held against the baseline as it looked at the same age."""

import numpy as np
import pytest

from monitor.times import DAY, HOUR
from tests.support.streams import probabilities


def add_with_delays(traffic, since, until, auc, delays, *, only_positives=False, rate=120, **columns):
    labels, scores = probabilities(traffic.random, int(rate * (since - until) / HOUR), auc, 0.2)
    ages = np.linspace(since, until, len(labels), endpoint=False)
    label_ages = ages - delays(traffic.random, scores)
    known = (label_ages >= 0) & ((labels == 1) | (not only_positives))
    traffic.site.add(np.where(known, labels, None), scores, ages, label_ages, **columns)


def flagged_first(random, scores):
    return np.where(scores >= 0.5, random.uniform(0, 2 * HOUR, len(scores)), random.uniform(0, 6 * DAY, len(scores)))


def chargebacks(random, scores):
    return np.where(scores >= 0.5, random.exponential(DAY / 2, len(scores)), random.uniform(2, 8, len(scores)) * DAY)


@pytest.mark.parametrize(("auc", "fires"), [(0.85, False), (0.65, True)])
def test_flagged_rows_that_are_labeled_first(traffic, site, auc, fires):
    site.configure(windows=["2d"], baseline={"from": "2026-02-16", "to": "2026-02-23"})
    add_with_delays(traffic, 15 * DAY, 7 * DAY, 0.85, flagged_first)
    add_with_delays(traffic, 2 * DAY, 0, auc, flagged_first, rate=250)
    got = site.poll()
    assert got("roc_auc", window="baseline") - got("roc_auc", window="2d") > 0.03
    assert got("alert_ready", alert="auc_drop") == 1
    assert ("auc_drop" in got.firing(), bool(got.firing())) == (fires, fires)


@pytest.mark.parametrize(("auc", "fires"), [(0.85, False), (0.7, True)])
def test_slow_chargebacks_that_flatter_young_rows(traffic, site, auc, fires):
    site.configure(windows=["3d"], maturity="1d", unlabeled="negative")
    add_with_delays(traffic, 11.5 * DAY, 4 * DAY, 0.85, chargebacks, only_positives=True)
    add_with_delays(traffic, 4 * DAY, 0, auc, chargebacks, only_positives=True)
    got = site.poll()
    assert got("alert_ready", alert="auc_drop") == 1
    assert ("auc_drop" in got.firing(), bool(got.firing())) == (fires, fires)


@pytest.mark.parametrize("implied", [{}, {"maturity": "1h", "unlabeled": "negative"}], ids=["labeled", "implied"])
@pytest.mark.parametrize(("auc", "fires"), [(0.85, False), (0.65, True)])
def test_history_loaded_in_bulk_serves_whole(traffic, site, implied, auc, fires):
    site.configure(windows=["1d"], **implied)
    traffic.past(12 * DAY, 3 * DAY, label_age=0)
    traffic.past(DAY, auc=auc)
    got = site.poll()
    assert got("alert_ready", alert="auc_drop") == 1
    assert ("auc_drop" in got.firing(), bool(got.firing())) == (fires, fires)


def test_a_window_whose_coverage_no_baseline_has_is_not_ready(traffic, site):
    traffic.past(8.5 * DAY, DAY)
    add_with_delays(traffic, DAY, 0, 0.85, flagged_first)
    got = site.poll()
    assert got("roc_auc", window="1d") < 0.78
    assert (got.firing(), got("alert_ready", alert="auc_drop"), got("alert_ready", alert="score_drift")) == (
        set(),
        0,
        1,
    )
