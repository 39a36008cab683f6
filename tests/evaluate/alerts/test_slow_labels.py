"""Early labels are no fair sample, so a window is held against the baseline as it looked at the same age."""

import numpy as np
import pytest

from monitor.times import DAY, HOUR
from tests.evaluate.traffic import PAGES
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


def test_labels_that_start_to_come_flagged_first_are_no_drop(traffic, site):
    traffic.past(8.5 * DAY, DAY)
    add_with_delays(traffic, DAY, 0, 0.85, flagged_first)
    got = site.poll()
    assert got("roc_auc", window="1d") < 0.78
    assert (got.firing(), got("alert_ready", alert="auc_drop")) == (set(), 1)


@pytest.mark.parametrize(("auc", "fires"), [(0.85, False), (0.68, True)])
@pytest.mark.parametrize(
    "has_label",
    [lambda scores: scores < 0.6, lambda scores: np.arange(len(scores)) % 3 == 0],
    ids=["a cut-off for declines", "two labels in three are lost"],
)
def test_rows_that_get_no_labels(traffic, site, has_label, auc, fires):
    traffic.past(8.5 * DAY, DAY, rate=100)
    labels, scores = probabilities(traffic.random, 6000, auc, 0.2)
    site.add_history(np.where(has_label(scores), labels, None), scores, DAY)
    got = site.poll()
    assert (bool(got.firing() & PAGES), got("alert_ready", alert="auc_drop")) == (fires, 1)
    assert not fires or "made alike" in traffic.events()[0].evidence


def test_a_label_outage_in_the_baseline_does_not_blind(traffic, site):
    traffic.past(10 * DAY, 8 * DAY, labeled=False)
    traffic.past(8 * DAY, 6 * DAY, label_age=DAY)
    traffic.past(6 * DAY, DAY)
    traffic.past(DAY, auc=0.6)
    assert "auc_drop" in site.poll().firing()


def test_a_dead_feed_of_positives_is_stale_and_no_loss_of_quality(traffic, site):
    site.configure(windows=["1d", "3d"], maturity="1d", unlabeled="negative")
    add_with_delays(traffic, 14 * DAY, 0, 0.85, lambda _, scores: np.full(len(scores), DAY // 2), only_positives=True)
    site.update(site.table.c.labeled_at > site.at(2 * DAY), label=None, labeled_at=None)
    got = site.poll()
    assert got("precision", window="1d") == 0
    assert (got.firing(), got("blind", reason="labels_stale")) == ({"labels_stale"}, 1)


@pytest.mark.parametrize(("latest", "fires"), [(0.85, False), (0.6, True)])
def test_young_rows_show_a_recovery_only_from_what_they_can_see(traffic, site, latest, fires):
    site.configure(windows=["14d"])
    for since, until, auc in [(29, 12, 0.85), (12, 5, 0.6), (5, 0, latest)]:
        add_with_delays(traffic, since * DAY, until * DAY, auc, flagged_first, rate=60)
    assert ("auc_drop" in site.poll().firing()) == fires
