"""What the page is sent agrees with the rows and with scikit-learn."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from monitor.export.page.documents import Choice, Documents
from monitor.export.page.values import moment
from monitor.times import DAY, HOUR
from tests.export.page.models import CLASSES, MARKUP, SHAPES, polled
from tests.support.streams import probabilities

VARIED = [shape for shape in SHAPES if shape != "constant"]


def detail_of(model, most=None, **choice):
    return Documents().detail(model.snapshot, Choice(**choice), most)


def flagged(model, threshold):
    """The weight of the positives and of the negatives that a threshold flags."""
    low_is_positive = model.snapshot.model.higher_score_means == "negative"
    chosen = model.scores <= threshold if low_is_positive else model.scores >= threshold
    weights = chosen * (1 if model.weights is None else model.weights)
    return weights @ model.labels, weights @ (1 - model.labels)


@pytest.mark.parametrize("most", [None, 50])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_threshold_offered_has_the_counts_of_its_own_rows(made, shape, most):
    curve = detail_of(model := made(shape), most)["curve"]
    offered = [
        point for point in zip(curve["threshold"], curve["tp"], curve["fp"], strict=True) if point[0] is not None
    ]
    assert len(offered) > (0 if shape == "constant" else 40)
    np.testing.assert_allclose([point[1:] for point in offered], [flagged(model, point[0]) for point in offered])
    assert (curve["tp"][0], curve["fp"][0]) == (0, 0)
    assert curve["tp"][-1] == pytest.approx(
        np.average(model.labels, weights=model.weights) * (curve["tp"][-1] + curve["fp"][-1])
    )


@pytest.mark.parametrize("shape", VARIED)
def test_the_advice_is_as_good_as_the_best_exact_threshold(made, shape):
    model = made(shape)
    turned = model.snapshot.findings.direction * model.scores
    fpr, tpr, _ = roc_curve(model.labels, turned, sample_weight=model.weights, drop_intermediate=False)
    advice = {row["rule"]: row for row in detail_of(model)["advice"]}
    ks, corner = advice["KS point"], advice["nearest top-left"]
    assert ks["recall"] - ks["false_positive_rate"] == pytest.approx((tpr - fpr).max(), abs=0.004)
    distance = np.hypot(1 - corner["recall"], corner["false_positive_rate"])
    assert distance == pytest.approx(np.hypot(1 - tpr, fpr).min(), abs=0.004)
    for limit in (0.01, 0.1):
        assert advice[f"FPR <= {limit}"]["false_positive_rate"] <= limit
        assert advice[f"FPR <= {limit}"]["recall"] == pytest.approx(tpr[fpr <= limit].max(), abs=0.004)
    for row in advice.values():
        tp, fp = flagged(model, row["threshold"])
        assert row["precision"] == (pytest.approx(tp / (tp + fp)) if tp + fp else None)


@pytest.mark.parametrize("shape", ["near zero", "scorecard"])
def test_deciles_hold_a_tenth_each_with_their_own_lift(made, shape):
    model = made(shape)
    deciles = detail_of(model)["deciles"]
    assert [row["decile"] for row in deciles] == list(range(1, 11))
    assert [row["share"] for row in deciles] == pytest.approx([0.1] * 10, abs=0.01)
    above = np.array([flagged(model, row["threshold"]) for row in deciles[:-1]])
    positives, negatives = np.diff(above, axis=0, prepend=0).T
    lift = positives / (positives + negatives) / np.average(model.labels, weights=model.weights)
    assert [row["lift"] for row in deciles[:-1]] == pytest.approx(lift)


def test_tied_scores_are_not_split_into_deciles(made):
    (only,) = detail_of(made("constant"))["deciles"]
    assert (only["decile"], only["share"], only["lift"]) == (10, 1, 1)


@pytest.mark.parametrize(
    ("shape", "scale"),
    list(zip(VARIED, ["linear", "log", "logit", "linear", "linear", "linear"], strict=True)),
)
def test_the_axis_spreads_scores_of_any_shape(made, shape, scale):
    detail = detail_of(made(shape))
    assert detail["axis"]["scale"] == scale
    assert len({tick["label"] for tick in detail["axis"]["ticks"]}) == len(detail["axis"]["ticks"]) >= 3
    for bars in (detail["bars"]["positives"], detail["bars"]["negatives"]):
        assert sum(bars) == pytest.approx(1, abs=0.001)
        assert max(bars) < 0.15


def test_a_scorecard_is_shown_in_its_own_scores(made):
    detail = detail_of(model := made("scorecard"))
    ticks = [(tick["at"], float(tick["label"])) for tick in detail["axis"]["ticks"]]
    score_at = np.polynomial.Polynomial.fit(*zip(*ticks, strict=True), 1)
    bars = detail["bars"]["positives"]
    mean = np.dot(bars, score_at((np.arange(len(bars)) + 0.5) / len(bars)))
    assert mean == pytest.approx(np.average(model.scores, weights=model.labels * model.weights), abs=1)


def test_calibration_keeps_the_rows_means_and_rises(made):
    calibration = detail_of(model := made("near zero"))["calibration"]
    assert model.scores.min() < calibration["mean_score"][0] < calibration["mean_score"][-1] < model.scores.max()
    assert calibration["positive_ratio"][0] < 0.05 < 0.7 < calibration["positive_ratio"][-1]


def test_each_class_is_held_against_the_rest(made):
    model = made("multiclass")
    exact = {name: roc_auc_score(model.labels == index, model.scores[:, index]) for index, name in enumerate(CLASSES)}
    detail = detail_of(model, score="dog")
    assert [part["value"] for part in detail["parts"]] == sorted(exact, key=exact.get)
    assert {part["value"]: part["auc"] for part in detail["parts"]} == pytest.approx(exact, abs=0.001)
    assert np.trapezoid(detail["curve"]["tp"], detail["curve"]["fp"]) == pytest.approx(
        exact["dog"] * (model.labels == 1).sum() * (model.labels != 1).sum(), rel=0.002
    )
    timeline = Documents().model(model.snapshot)["versions"][0]["timeline"]
    assert sum(period["positives"] for period in timeline) == len(model.labels)


def test_the_trouble_is_what_is_shown_first(made):
    detail = detail_of(made("troubled"), version="gone", window="9d")
    assert (detail["version"], detail["window"]) == ("=v2", "1d")
    assert (detail["parts"][0]["value"], detail["parts"][0]["firing"]) == (MARKUP, True)


def test_a_period_is_restated_when_its_labels_come(site):
    labels, scores = probabilities(np.random.default_rng(4), 2000, positive_ratio=0.3)
    site.configure(windows=["30d"])
    site.add(labels[:1000], scores[:1000], age=5 * DAY)
    site.add([None] * 1000, scores[1000:], age=5 * DAY)
    documents = Documents()
    (before,) = documents.model(polled(site))["versions"][0]["timeline"]
    assert before["from"] <= moment(site.now - 5 * DAY) < before["to"]

    site.now += HOUR
    for label in (0, 1):
        ids = (1001 + np.flatnonzero(labels[1000:] == label)).tolist()
        site.update(site.table.c.id.in_(ids), label=label, labeled_at=site.at(0))
    (after,) = documents.model(polled(site))["versions"][0]["timeline"]
    assert (before["label_coverage"], after["label_coverage"], after["from"]) == (0.5, 1, before["from"])
    assert before["auc"] == pytest.approx(roc_auc_score(labels[:1000], scores[:1000]), abs=0.004)
    assert after["auc"] == pytest.approx(roc_auc_score(labels, scores), abs=0.004)


def test_the_interval_is_delongs(made):
    model = made("spread")
    (window,) = Documents().model(model.snapshot)["versions"][0]["windows"]
    outranks = model.scores[model.labels == 1, None] > model.scores[model.labels == 0]
    error = np.sqrt(sum(side.var(ddof=1) / len(side) for side in (outranks.mean(axis=0), outranks.mean(axis=1))))
    expected = outranks.mean() + 1.96 * error * np.array([-1, 1])
    assert [window["auc_low"], window["auc_high"]] == pytest.approx(expected, abs=0.0005)


def test_findings_are_computed_from_once(made):
    documents, snapshot = Documents(), made("spread").snapshot
    assert documents.detail(snapshot, Choice()) is documents.detail(snapshot, Choice(window="all"))
