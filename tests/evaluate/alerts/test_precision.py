"""Precision falls with the share of positives, and that part of a fall is not the model's."""

import re

import numpy as np
import pytest
import sqlalchemy as sa
from pytest import approx
from scipy.stats import norm

from monitor.times import DAY, HOUR
from tests.evaluate.traffic import PAGES
from tests.support.streams import sigmoid

SEPARATION = 1.5
"""The threshold of 0.5 lies at 1, on the scale where each class has variance 1."""
LABELED = {
    "all": lambda z, luck: luck < 1,
    "a tenth of the passed rows": lambda z, luck: (z >= 1) | (luck < 0.1),
    "a hundredth of the passed rows": lambda z, luck: (z >= 1) | (luck < 0.01),
    "none of the highest": lambda z, luck: z < 2.5,
    "only the flagged": lambda z, luck: z >= 1,
    "only the highest third": lambda z, luck: z >= 0.7,
}


def after_a_change(traffic, ratio, negatives=0, positives=0, labeled="all", weigh=None):
    """From 20% of positives, with each class's scores moved by so much."""
    for rows, since, until, share, means in [
        (20_000, 8.5 * DAY, DAY + HOUR, 0.2, [0, SEPARATION]),
        (12_000, DAY + HOUR, 0, ratio, [negatives, SEPARATION + positives]),
    ]:
        labels = (traffic.random.random(rows) < share).astype(int)
        z = traffic.random.normal(np.take(means, labels))
        known = np.where(LABELED[labeled](z, traffic.random.random(rows)), labels, None)
        traffic.site.add_history(known, sigmoid(z - 1), since, until, **({"weight": weigh(labels)} if weigh else {}))
    return traffic.site.poll()


@pytest.fixture(autouse=True)
def one_window(traffic, site):
    site.configure(windows=["1d"])


@pytest.mark.parametrize("labeled", ["all", "a tenth of the passed rows", "none of the highest"])
@pytest.mark.parametrize("ratio", [0.1, 0.02])
def test_fewer_positives_warn_and_do_not_page(traffic, ratio, labeled):
    got = after_a_change(traffic, ratio, labeled=labeled)
    assert got("precision", window="baseline") - got("precision", window="1d") > 0.15
    assert "class_imbalance" in got.firing()
    assert not got.firing() & PAGES
    assert got("alert_ready", alert="precision_drop") == 1


@pytest.mark.parametrize(
    ("labeled", "ratio"),
    [("all", 0.2), ("all", 0.06), ("all", 0.24), ("none of the highest", 0.06), ("a tenth of the passed rows", 0.14)],
)
@pytest.mark.parametrize("loss", [{"negatives": 0.6}, {"positives": -1}], ids=["more negatives", "fewer positives"])
def test_a_real_loss_pages_whatever_the_share_does(traffic, loss, ratio, labeled):
    assert "precision_drop" in after_a_change(traffic, ratio, labeled=labeled, **loss).firing()


@pytest.mark.parametrize("labeled", ["only the flagged", "only the highest third", "a hundredth of the passed rows"])
def test_where_labels_cannot_show_the_share_precision_is_taken_as_it_is(traffic, labeled):
    assert "precision_drop" in after_a_change(traffic, 0.2, positives=-0.6, labeled=labeled).firing()


def test_passed_rows_that_are_only_taken_for_negatives_show_no_share(traffic, site):
    site.configure(windows=["1d"], unlabeled="negative", maturity="1m")
    assert "precision_drop" in after_a_change(traffic, 0.2, positives=-1, labeled="only the flagged").firing()


def test_riskier_traffic_that_raises_precision_does_not_page(traffic):
    """Calibrated scores rise with the share. At the baseline's share, precision would be 0.12 lower."""
    got = after_a_change(traffic, 0.38, negatives=0.6, positives=0.6)
    assert got("precision", window="1d") > got("precision", window="baseline")
    assert not got.firing() & PAGES


@pytest.mark.parametrize(("positives", "fires"), [(0, False), (-1, True)])
def test_weights_count_in_the_share_and_in_the_rates(traffic, site, positives, fires):
    site.create(weight=sa.Double)
    site.configure(windows=["1d"], columns={"weight": "weight"})

    def weigh(labels):
        return traffic.random.lognormal(0, 0.7, len(labels)) * np.where(labels, 1, 3)

    assert ("precision_drop" in after_a_change(traffic, 0.06, 0, positives, weigh=weigh).firing()) == fires


def test_a_class_that_grows_rare_does_not_page(traffic, site):
    site.create(score=None, label=sa.String(1), a=sa.Double, b=sa.Double, c=sa.Double)
    site.configure(windows=["1d"], columns={"score": {name: name for name in "abc"}})
    for rows, since, until, shares in [(7500, 8.5 * DAY, DAY, None), (3000, DAY, 0, [0.45, 0.1, 0.45])]:
        classes = traffic.random.choice(3, rows, p=shares)
        scores = sigmoid(traffic.random.normal(np.eye(3)[classes] * SEPARATION) - 1)
        site.add_history(np.array(list("abc"))[classes], None, since, until, **dict(zip("abc", scores.T, strict=True)))
    firing = site.poll().firing()
    assert "class_imbalance" in firing
    assert not firing & PAGES


def test_the_evidence_gives_the_precision_at_the_usual_share(traffic):
    after_a_change(traffic, 0.06, negatives=0.6)
    evidence = traffic.events("precision_drop")[0].evidence
    caught, false_alarms = 0.2 * norm.sf(1 - SEPARATION), 0.8 * norm.sf(1 - 0.6)
    stated = re.search(r"At the baseline's share of positives it would be (0\.\d+)", evidence)[1]
    assert float(stated) == approx(caught / (caught + false_alarms), abs=0.02)


def test_the_page_ends_when_the_model_recovers_although_positives_stay_rare(traffic, site):
    site.configure(windows=["7d"])
    traffic.past(16 * DAY, 3 * DAY, rate=100)
    traffic.past(3 * DAY, rate=200, auc=0.55, ratio=0.08)
    assert "precision_drop" in site.poll().firing()
    assert traffic.run(DAY + HOUR, rate=400, ratio=0.08)[-1].firing() & PAGES == set()
