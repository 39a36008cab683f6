"""Each alert fires on its own kind of trouble, and on no other."""

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.evaluate.alerts.rules import RULES
from monitor.settings.alerts import Alerts
from monitor.times import DAY, HOUR, MINUTE
from tests.support.streams import logits, probabilities, sigmoid


def test_every_setting_has_its_rule():
    assert {rule.name for rule in RULES} | {"predictions_stale", "labels_stale"} == set(Alerts.model_fields)


def test_a_healthy_model_is_quiet_and_every_alert_can_tell(traffic):
    got = traffic.healthy_then()
    assert got.firing() == set()
    assert got.firing("alert_ready") == set(Alerts.model_fields) - {"auc_floor", "version_regression"}


@pytest.mark.parametrize(
    ("trouble", "fires", "quiet"),
    [
        ({"auc": 0.55}, {"auc_drop", "ks_drop", "precision_drop"}, {"class_imbalance", "inverted", "single_class"}),
        ({"auc": 0.97}, set(), {"auc_drop", "ks_drop", "precision_drop", "score_collapse"}),
        ({"ratio": 0.06}, {"class_imbalance"}, {"auc_drop", "ks_drop", "precision_drop", "single_class"}),
        ({"ratio": 0.4}, {"class_imbalance"}, {"auc_drop", "precision_drop"}),
        ({"ratio": 0}, {"single_class"}, {"auc_drop"}),
        ({"ratio": 1}, {"single_class"}, {"auc_drop"}),
        ({"scores": lambda scores: 1 - scores}, {"inverted", "auc_drop"}, {"class_imbalance"}),
        ({"scores": lambda scores: scores / 10}, {"score_collapse", "score_drift"}, {"auc_drop", "ks_drop"}),
        ({"scores": np.sqrt}, {"score_drift"}, {"auc_drop", "score_collapse"}),
        (
            {"scores": lambda scores: 0.4 + scores / 4, "labeled": False},
            {"estimated_auc_drop", "score_drift", "labels_stale"},
            {"auc_drop", "single_class", "predictions_stale"},
        ),
    ],
    ids=["worse", "better", "rarer", "commoner", "none", "all", "flipped", "collapsed", "moved", "unlabeled"],
)
def test_trouble_fires_its_own_alerts(traffic, trouble, fires, quiet):
    firing = traffic.healthy_then(DAY + HOUR, **trouble).firing()
    assert fires <= firing
    assert not quiet & firing


def test_a_drop_must_be_large_as_well_as_real(traffic, site):
    assert "auc_drop" in traffic.healthy_then(auc=0.72).firing()
    site.runner.forget()
    site.configure(windows=["1d"], alerts={"auc_drop": {"min_drop": 0.2}})
    got = site.poll()
    assert "auc_drop" not in got.firing()
    assert got("detectable_auc_drop", window="1d") == 0.2


def test_a_drop_must_be_real_as_well_as_large(traffic):
    got = traffic.healthy_then(rate=6, auc=0.76)
    assert 0.02 < got("roc_auc", window="baseline") - got("roc_auc", window="1d") < got("detectable_auc_drop")
    assert (got("alert_ready", alert="auc_drop"), got("alert", alert="auc_drop")) == (1, 0)


def test_a_handful_of_rows_cannot_tell(traffic):
    got = traffic.healthy_then(rate=0.5, auc=0.3)
    assert got("score_psi", window="1d") > 0.1
    assert not got.firing(window="1d") | got.firing("alert_ready", window="1d")
    assert got("detectable_auc_drop") is None


def test_a_baseline_that_swings_raises_the_bar(traffic, site):
    for day in range(9, 1, -1):
        traffic.past(day * DAY, (day - 1) * DAY, auc=0.92 if day % 2 else 0.76)
    traffic.past(DAY, auc=0.72)
    got = site.poll()
    drop = got("roc_auc", window="baseline") - got("roc_auc", window="1d")
    assert drop > 5 * got("roc_auc_standard_error", window="1d")
    assert "auc_drop" not in got.firing()


def test_a_run_of_short_windows_shows_what_one_cannot(traffic, site):
    site.configure(windows=["1h", "30d"], baseline={"roc_auc": 0.85})
    traffic.past(9 * HOUR, rate=400, auc=0.78)
    got = site.poll()
    assert got("detectable_auc_drop", window="1h") < 2 * got("roc_auc_standard_error", window="1h")
    assert got("alert", alert="auc_drop", window="1h") == 1
    assert traffic.events()[0].evidence.endswith(("over 2h.", "over 4h.", "over 8h."))


def test_alerts_can_be_switched_off_or_kept_to_some_windows(traffic, site):
    site.configure(windows=["12h", "1d"], alerts={"auc_drop": {"windows": ["24h"]}, "ks_drop": False})
    got = traffic.healthy_then(auc=0.2)
    assert [(sample.labels["window"], sample.value) for sample in got.every("alert", alert="auc_drop")] == [("1d", 1)]
    assert not got.every("alert", alert="ks_drop") + got.every("alert_ready", alert="ks_drop")
    assert got("alert", alert="inverted", window="12h") == 1


@pytest.mark.parametrize(
    ("limits", "firing"),
    [
        ({"auc_floor": {"min": 0.95}}, {"auc_floor"}),
        ({"auc_floor": {"min": 0.86}}, set()),
        ({"class_imbalance": {"min_positive_ratio": 0.32}}, {"class_imbalance"}),
        ({"class_imbalance": {"max_positive_ratio": 0.1}}, {"class_imbalance"}),
        ({"class_imbalance": {"min_positive_ratio": 0.21, "max_positive_ratio": 0.3}}, set()),
    ],
)
def test_a_limit_needs_no_baseline_and_only_a_modest_sample(traffic, site, limits, firing):
    site.configure(windows=["1d"], alerts=limits)
    traffic.past(10 * HOUR)
    got = site.poll()
    assert got.firing() == firing
    assert set(limits) <= got.firing("alert_ready")


def test_one_bad_segment_fires_alone(traffic, site):
    site.create(country=sa.String(2))
    site.configure(windows=["1d"], segments=["country"])
    for country, rate, auc in [("DE", 80, 0.85), ("NO", 15, 0.62)]:
        traffic.past(8.5 * DAY, DAY, rate=rate, country=country)
        traffic.past(DAY, rate=rate, auc=auc, country=country)
    got = site.poll()
    assert [got("segment_alert", alert="auc_drop", segment_value=country) for country in ("DE", "NO")] == [0, 1]
    assert "auc_drop" not in got.firing()
    assert str(traffic.events()[0].id) == "auc_drop (window 1d, country = NO)"


def test_a_segment_must_pass_a_higher_bar_than_the_total(traffic, site):
    """The same rows make up the total and its only segment, so as they worsen the total fires first."""
    site.create(country=sa.String(2))
    site.configure(windows=["1d"], segments=["country"])
    traffic.past(8.5 * DAY, country="NO")
    polls = traffic.run(DAY, HOUR, auc=0.72, rate=60, country="NO")
    total = [got("alert", alert="auc_drop") for got in polls]
    segment = [got("segment_alert", alert="auc_drop", segment_value="NO") for got in polls]
    assert total.index(1) < segment.index(1)


def test_one_bad_class_is_named(traffic, site):
    site.create(score=None, label=sa.String(1), a=sa.Double, b=sa.Double, c=sa.Double)
    site.configure(windows=["1d"], columns={"score": {name: name for name in "abc"}})
    for rows, since, until, separations in [(7500, 8.5 * DAY, DAY, [1.5, 1.5, 1.5]), (1000, DAY, 0, [1.5, 0.5, 1.5])]:
        classes = traffic.random.integers(3, size=rows)
        scores = sigmoid(traffic.random.normal(np.eye(3)[classes] * separations) - 1)
        site.add_history(np.array(list("abc"))[classes], None, since, until, **dict(zip("abc", scores.T, strict=True)))
    got = site.poll()
    assert [got("class_alert", alert="auc_drop", **{"class": name}) for name in "abc"] == [0, 1, 0]
    assert traffic.events("precision_drop")[0].evidence.startswith("Precision at 0.5 for class b is")


@pytest.mark.parametrize(("auc", "firing"), [(0.85, False), (0.65, True)])
def test_a_scorecard_is_judged_in_its_own_direction(traffic, site, auc, firing):
    site.configure(windows=["1d"], higher_score_means="negative")
    for rows, true_auc, since, until in [(9000, 0.85, 8.5 * DAY, DAY), (1200, auc, DAY, 0)]:
        labels, risk = logits(traffic.random, rows, true_auc, 0.2)
        site.add_history(labels, (600 - 40 * risk).round(), since, until)
    got = site.poll()
    assert ("auc_drop" in got.firing(), bool(got.firing())) == (firing, firing)


def test_a_few_heavy_rows_are_not_a_large_sample(traffic, site):
    site.create(amount=sa.Double)
    site.configure(windows=["1d"], columns={"weight": "amount"})
    traffic.past(8.5 * DAY, amount=1)
    _, scores = probabilities(traffic.random, 2, positive_ratio=0)
    site.add([1, 1], scores / 10, age=HOUR, amount=100)
    got = site.poll()
    assert got("roc_auc", window="1d") < 0.6
    assert not got.firing()


def test_a_stray_score_does_not_resolve_a_drop_in_precision(traffic, site):
    site.configure(windows=["1d"])
    assert "precision_drop" in traffic.healthy_then(auc=0.5, rate=200).firing()
    site.add([0], -1.0)
    after = site.poll(MINUTE)
    assert ("precision_drop" in after.firing(), after("precision", window="1d")) == (True, None)
