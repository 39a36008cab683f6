"""Decisions, money, queues, calibration and the likeliest class against scikit-learn, in both modes."""

import numpy as np
import pytest
import sqlalchemy as sa
from pytest import approx
from scipy.special import expit, softmax
from sklearn import metrics as sk

from monitor.times import DAY, HOUR, SECOND
from tests.aggregate.test_agreement import both_modes
from tests.support.oracle import reader

COSTS = {"tp": 2, "fp": 5, "fn": "amount", "tn": -0.1}


def assert_flagging(figure, labels, flagged, weights, amounts, threshold):
    known = ~np.isnan(labels)
    truth, chosen, mass, money = labels[known], flagged[known], weights[known], amounts[known]
    costs = np.select([chosen & (truth == 1), chosen, truth == 1], [2, 5, money], -0.1)
    expected = {
        "precision": sk.precision_score(truth, chosen, sample_weight=mass),
        "recall": sk.recall_score(truth, chosen, sample_weight=mass),
        "accuracy": sk.accuracy_score(truth, chosen, sample_weight=mass),
        "amount_recall": sk.recall_score(truth, chosen, sample_weight=mass * money),
        "cost_per_prediction": np.average(costs, weights=mass),
    }
    assert {name: figure(name, threshold=threshold) for name in expected} == approx(expected)


def assert_queue_and_calibration(figure, labels, chances, weights):
    order = np.argsort(-chances)
    top = order[weights[order].cumsum() <= 0.1 * weights.sum()]
    top, known = top[~np.isnan(labels[top])], ~np.isnan(labels)
    positives = labels[known] @ weights[known]
    precision, recall = (figure(f"{name}_at_top", top_share="0.1") for name in ("precision", "recall"))
    assert precision == approx(np.average(labels[top], weights=weights[top]), abs=0.02)
    assert recall == approx(labels[top] @ weights[top] / positives, abs=0.01)
    assert figure("calibration_ratio") == approx(positives / (chances[known] @ weights[known]), rel=0.005)


@both_modes
@pytest.mark.parametrize("weighted", [False, True])
def test_figures_agree_by_segment_as_rows_enter_and_leave(warehouse, mode, weighted, random):
    site, rows = warehouse, 4000
    site.create(action="text", amount="double", weight="double", country="text")
    site.configure(
        {"mode": mode},
        columns={"decision": "action", "amount": "amount", "weight": "weight" if weighted else None},
        higher_score_means="negative" if weighted else "positive",
        decisions={"flagged": ["review"], "blocked": ["decline"]},
        costs=COSTS,
        top_shares=[0.1],
        segments=["country"],
    )
    z = random.normal(-1, 1.5, rows)
    chances, labels = expit(z), (random.random(rows) < expit(z + 0.4)).astype(float)
    actions = np.where(z + random.normal(size=rows) > 0, random.choice([" Review", "DECLINE"], rows), None)
    labels[(actions == "DECLINE") | (random.random(rows) < 0.1)] = np.nan
    amounts, countries = random.lognormal(3, 1, rows), random.choice(["de", "fr"], rows)
    weights = random.uniform(0.5, 2, rows) if weighted else np.ones(rows)
    stored = np.where(np.arange(rows) % 50 == 0, None, np.where(np.arange(rows) % 50 == 1, -amounts, amounts))
    amounts[np.arange(rows) % 50 < 2] = 0
    known = ~np.isnan(labels)
    given = np.where(known, np.nan_to_num(labels).astype(int), None)
    scores = 1 - chances if weighted else chances
    site.add_history(given, scores, DAY, HOUR, action=actions, amount=stored, weight=weights, country=countries)
    site.poll()

    wrong = known & (random.random(rows) < 0.05)
    labels[wrong] = 1 - labels[wrong]
    site.table.update(wrong, label=labels[wrong].astype(int), labeled_at=site.now)
    metrics, decided = site.poll(after=SECOND), np.not_equal(actions, None)
    of_segment = reader(metrics, "segment_", window="all", segment_value="de")
    for figure, among in ((total := reader(metrics, window="all"), slice(None)), (of_segment, countries == "de")):
        for threshold, flagged in (("decision", decided), ("0.5", chances >= 0.5)):
            assert_flagging(figure, labels[among], flagged[among], weights[among], amounts[among], threshold)
        assert_queue_and_calibration(figure, labels[among], chances[among], weights[among])
    coverage = np.average(known[decided], weights=weights[decided])
    assert total("flagged_label_coverage", threshold="decision") == approx(coverage)
    order = np.flatnonzero(known)[np.argsort(chances[known])]
    deciles = (10 * (weights[order].cumsum() - weights[order] / 2) / weights[order].sum()).astype(int)
    gaps = np.bincount(deciles, (weights * (labels - chances))[order]) / np.bincount(deciles, weights[order])
    assert total("calibration_error") == approx(np.abs(gaps).mean(), abs=0.002)


@both_modes
def test_the_likeliest_class_agrees(warehouse, mode, random):
    site, rows, classes = warehouse, 1500, np.array(["cat", "dog", "fox"])
    site.create(score=None, label="text", weight="double", country="text", **dict.fromkeys(classes, "double"))
    columns = {"score": {name: name for name in classes.tolist()}, "weight": "weight"}
    site.configure({"mode": mode}, columns=columns, segments=["country"])
    truth, weights, countries = (
        random.integers(3, size=rows),
        random.uniform(1, 2, rows),
        random.choice(["a", "b"], rows),
    )
    chances = softmax(random.normal(size=(rows, 3)) + np.eye(3)[truth], axis=1).round(1)  # so that some tie
    chances[truth == 2, 0] = 0
    scores, likeliest = dict(zip(classes, chances.T, strict=True)), chances.argmax(axis=1)
    site.add_history(classes[truth], None, DAY, weight=weights, country=countries, **scores)
    metrics = site.poll()
    cells = {
        (one.labels["class"], one.labels["predicted"]): one.value
        for one in metrics.every("class_confusion", window="all")
    }
    matrix = sk.confusion_matrix(truth, likeliest, sample_weight=weights)
    assert cells == approx({(classes[a], classes[b]): matrix[a, b] for a, b in np.argwhere(matrix)})
    assert ("fox", "cat") not in cells
    right, here = truth == likeliest, countries == "a"
    assert metrics("accuracy", window="all", threshold="") == approx(np.average(right, weights=weights))
    of_segment = metrics("segment_accuracy", window="all", segment_value="a")
    assert of_segment == approx(np.average(right[here], weights=weights[here]))
    of_dogs = sk.accuracy_score(truth == 1, likeliest == 1, sample_weight=weights)
    assert metrics("class_accuracy", window="all", **{"class": "dog"}) == approx(of_dogs)


@both_modes
def test_a_blocked_row_is_a_negative_only_by_its_label(postgres, mode):
    postgres.create(action="text")
    settings = {"columns": {"decision": "action"}, "unlabeled": "negative", "maturity": "1h"}
    postgres.configure({"mode": mode}, decisions={"blocked": ["decline"]}, **settings)
    actions = ["decline", "decline", "decline", "yes", "approve", "approve"]
    postgres.add_history([None, 0, 1, None, 1, None], [900, 800, 700, 600, 500, 400], DAY, 3 * HOUR, action=actions)
    metrics = postgres.poll()
    assert (metrics.counts(window="all"), metrics("unlabeled", window="all")) == ((2, 3), 1)
    cells = {(one.labels["threshold"], one.labels["outcome"]): one.value for one in metrics.every("confusion")}
    assert cells == {("decision", "tp"): 1, ("decision", "fp"): 2, ("decision", "fn"): 1, ("decision", "tn"): 1}


@both_modes
def test_rows_that_were_purged_before_their_decisions_were_read_have_none(postgres, mode):
    postgres.create(action="text", amount="double")
    postgres.configure({"mode": mode})
    postgres.add_history([1, 0] * 100, np.tile([0.9, 0.1], 100), 20 * DAY, action=["yes", "no"] * 100, amount=7)
    postgres.poll()
    postgres.table.delete(np.arange(200) < 60)
    postgres.audit()
    postgres.configure({"mode": mode}, columns={"decision": "action", "amount": "amount"})
    figure = reader(postgres.poll(), window="all")
    assert (figure("positives"), figure("confusion", threshold="decision", outcome="tp")) == (100, 70)
    assert (figure("recall", threshold="decision"), figure("amount_recall", threshold="0.5")) == (1, 1)


def test_a_cost_that_needs_amounts_is_left_out_where_there_are_none(site):
    site.create(amount=sa.Text)
    site.configure(columns={"amount": "amount"}, costs=COSTS)
    site.add([1, 0], [0.2, 0.8], amount="12 EUR")
    assert site.poll()("cost_per_prediction") is None
