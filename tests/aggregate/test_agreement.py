"""Both modes against scikit-learn, on each engine."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.aggregate.oracle import assert_agrees, assert_window_agrees, in_window
from tests.support.streams import probabilities

both_modes = pytest.mark.parametrize("mode", ["rows", "aggregate"])
WINDOWS = {"12h": 12 * HOUR, "all": None}


@both_modes
def test_figures_agree_through_late_labels_and_corrections(warehouse, mode, random):
    site, rows = warehouse, 5000
    site.create(amount="double", country="text", release="text")
    site.configure(
        {"mode": mode}, windows=list(WINDOWS), segments=["country"], columns={"weight": "amount", "version": "release"}
    )
    table = site.table

    def add(count, since, delay):
        labels, scores = probabilities(random, count, positive_ratio=0.3)
        countries, releases = random.choice(["de", " de", "fr", None], count), random.choice(["v1", "v2"], count)
        amounts = random.lognormal(size=count)
        site.add_history(labels, scores, since, delay=delay, amount=amounts, country=countries, release=releases)
        return labels

    def check():
        metrics = site.poll(after=SECOND)
        for (name, length), release in zip(WINDOWS.items(), ["v1", "v2"], strict=True):
            chosen = in_window(site, length) & (table["release"] == release)
            series = {"window": name, "model_version": release}
            assert_agrees(metrics, *(table[column][chosen] for column in ("label", "score", "amount")), **series)
            assert metrics("unlabeled", **series) == np.equal(table["label"][chosen], None).sum()
            chosen &= (table["country"] == "de") | (table["country"] == " de")
            columns = (table[column][chosen] for column in ("label", "score", "amount"))
            assert_agrees(metrics, *columns, prefix="segment_", segment_value="de", **series)

    truth = add(rows, since=2 * DAY, delay=random.exponential(4 * HOUR, rows))
    check()

    site.now += 5 * MINUTE
    late = np.equal(table["label"], None)
    table.update(late, label=truth[late], labeled_at=site.now)
    check()

    site.now += 20 * MINUTE
    wrong = random.random(rows) < 0.05
    table.update(wrong, label=1 - truth[wrong], labeled_at=site.now)
    check()

    site.now += 2 * HOUR
    add(500, since=2 * HOUR, delay=random.exponential(HOUR, 500))
    check()

    site.stop()
    check()
    assert site.audit().total == 0


@both_modes
def test_a_label_table_gives_each_prediction_its_latest_label(warehouse, mode, random):
    site, (truth, scores) = warehouse, probabilities(random, 3000, positive_ratio=0.3)
    site.create(label=None, labeled_at=None)
    reviews = site.new_table(payment="integer", verdict="text", at="instant")
    columns = {"id": "payment", "label": "verdict", "labeled_at": "at"}
    site.configure({"mode": mode}, label_source={"table": reviews.name, "columns": columns})
    site.add_history(truth, scores, since=DAY, until=HOUR)
    labels = np.full(len(truth), None)

    def review(chosen, verdicts, age):
        reviews.add(payment=site.table["id"][chosen], verdict=np.array(["No", "yes "])[verdicts], at=site.now - age)

    review(slice(2000), truth[:2000], MINUTE)
    review(slice(500), 1 - truth[:500], 30 * MINUTE)
    labels[:2000] = truth[:2000]
    assert_agrees(site.poll(), labels, scores, window="all")

    site.now += HOUR
    review(slice(1800, 2600), 1 - truth[1800:2600], SECOND)
    labels[1800:2600] = 1 - truth[1800:2600]
    metrics = site.poll()
    assert_agrees(metrics, labels, scores, window="all")
    assert metrics("unlabeled", window="all") == 400


@both_modes
def test_a_label_table_may_spell_the_ids_as_text(warehouse, mode, random):
    site, (truth, scores) = warehouse, probabilities(random, 600, positive_ratio=0.5)
    site.create(label=None, labeled_at=None)
    reviews = site.new_table(id="text", label="integer", labeled_at="time")
    site.configure({"mode": mode}, label_source={"table": reviews.name})
    site.add_history(truth, scores, since=DAY)
    site.poll()
    reviews.add(id=site.table["id"], label=truth, labeled_at=site.now)
    assert_agrees(site.poll(), truth, scores, window="all")


def test_mature_rows_without_a_chargeback_are_negative(warehouse, random):
    site, (truth, scores) = warehouse, probabilities(random, 3000)
    site.create(label=None, labeled_at=None)
    chargebacks = site.new_table(id="integer", labeled_at="time")
    label_source = {"table": chargebacks.name, "columns": {"label": None}}
    site.configure(label_source=label_source, unlabeled="negative", maturity="6h")
    site.add_history(truth, scores, since=DAY)
    chargebacks.add(id=site.table["id"][truth == 1], labeled_at=site.now)
    mature = in_window(site, None, maturity=6 * HOUR)
    assert_agrees(site.poll(), truth[mature], scores[mature], window="all")


def test_each_class_of_a_multiclass_model_has_a_grid_of_its_own(warehouse, random):
    site, names = warehouse, np.array(["cat", "dog", "fox"])
    truth = random.integers(3, size=3000)
    odds = np.exp(random.normal(size=(3000, 3)) + 1.5 * np.eye(3)[truth] - [0, 0, 4])
    shares = odds / odds.sum(axis=1, keepdims=True)
    site.create(score=None, label="text", **dict.fromkeys(names, "double"))
    site.configure(columns={"score": {name: name for name in names.tolist()}})
    site.add_history(names[truth], None, since=6 * HOUR, **dict(zip(names, shares.T, strict=True)))
    metrics = site.poll()
    exact = roc_auc_score(truth, shares, multi_class="ovr")
    assert (bound := metrics("roc_auc_error_bound", window="all")) < 0.001
    assert metrics("roc_auc", window="all") == pytest.approx(exact, abs=bound + 1e-12)
    assert metrics("log_loss", window="all") == pytest.approx(log_loss(truth, shares))
    for index, name in enumerate(names):
        assert_agrees(metrics, 1 * (truth == index), shares[:, index], prefix="class_", window="all", **{"class": name})


def test_a_scorecard_flags_low_scores(warehouse, random):
    site, (truth, scores) = warehouse, probabilities(random, 3000)
    points = np.rint(800 - 500 * scores)
    site.configure(higher_score_means="negative", thresholds=[550])
    site.add_history(truth, points, since=6 * HOUR)
    metrics = site.poll()
    assert metrics("roc_auc", window="all") == pytest.approx(roc_auc_score(truth, -points), abs=1e-12)
    assert metrics("precision", window="all", threshold="550") == pytest.approx(truth[points <= 550].mean())
    assert metrics("mean_score", window="all") == pytest.approx(points.mean())
    assert metrics("brier_score", window="all") is None


@both_modes
@pytest.mark.parametrize("kind", ["real", "decimal"])
def test_a_stored_score_meets_the_threshold_that_it_is_written_as(warehouse, mode, kind):
    warehouse.create(score=kind, label="boolean")
    warehouse.configure({"mode": mode}, thresholds=[0.7])
    warehouse.add_history([True, False, False, True], [0.7, 0.7, 0.699999, 0.0], since=HOUR)
    metrics = warehouse.poll()
    assert [metrics("confusion", window="all", outcome=outcome) for outcome in ("tp", "fp", "tn", "fn")] == [1] * 4
    assert (metrics("roc_auc", window="all"), metrics("roc_auc_error_bound", window="all")) == (0.375, 0)


@both_modes
def test_unusable_rows_are_rejected_each_under_one_reason(warehouse, mode):
    site = warehouse
    site.create(amount="double")
    site.configure({"mode": mode}, columns={"weight": "amount"})
    site.add_history([0, 1, 0], [1e-200, 0.9, 0.0], since=HOUR, amount=[1, 2, 0])
    site.add_history([1] * 4, [None, np.nan, np.inf, -np.inf], since=HOUR, amount=-1)
    site.add_history([1] * 3, 0.5, since=HOUR, amount=[-1, None, np.inf])
    site.add_history([7] * 2, 0.5, since=HOUR, amount=1)
    site.table.add(score=0.5, label=1, amount=1, predicted_at=None)
    metrics = site.poll()
    rejected = {sample.labels["reason"]: sample.value for sample in metrics.every("rejected_rows")}
    assert rejected == {"id": 0, "time": 1, "score": 4, "weight": 3, "label": 2}
    assert (metrics.counts(window="all"), metrics("mean_score", window="all")) == ((1, 2), pytest.approx(0.6))


@pytest.mark.parametrize("kind", ["instant", "second", "seconds", "milliseconds", "date"])
def test_periods_follow_each_kind_of_time(warehouse, kind, random):
    site, (truth, scores) = warehouse, probabilities(random, 600, positive_ratio=0.5)
    unit = {"seconds": SECOND, "milliseconds": SECOND // 1000}.get(kind, 1)
    site.create(**dict.fromkeys(["predicted_at", "labeled_at"], kind if unit == 1 else "integer"))
    site.configure(windows=["2d"])
    times = site.now - random.integers(4 * DAY, size=600)
    site.table.add(score=scores, label=None, predicted_at=times // unit)
    site.poll()
    site.table.update(slice(None), label=truth, labeled_at=site.now // unit)
    starts = times // (DAY if kind == "date" else HOUR) * (DAY if kind == "date" else HOUR)
    inside = starts > site.now - 2 * DAY
    assert_agrees(site.poll(), truth[inside], scores[inside], window="2d")


def test_epoch_numbers_of_every_unit_may_share_a_column(warehouse, random):
    site, (truth, scores) = warehouse, probabilities(random, 600, positive_ratio=0.5)
    site.create(predicted_at="integer", labeled_at="integer")
    site.configure()
    times = np.sort(site.now - random.integers(4 * DAY, size=600)) * 1000 // np.repeat(1000 ** np.arange(4), 150)
    site.table.add(score=scores, label=truth, predicted_at=times, labeled_at=times)
    assert_agrees(site.poll(), truth, scores, window="all")


@pytest.mark.parametrize(("zone", "ahead"), [("Asia/Kolkata", 330 * MINUTE), ("America/Denver", -7 * HOUR)])
def test_times_without_a_zone_are_in_the_sources(postgres, zone, ahead, random):
    site, (truth, scores) = postgres, probabilities(random, 600, positive_ratio=0.5)
    site.configure({"timezone": zone, "period": "2h"}, windows=["6h"])
    times = site.now - random.integers(DAY, size=600)
    site.table.add(score=scores, label=truth, predicted_at=times + ahead, labeled_at=times + ahead)
    inside = times // (2 * HOUR) * 2 * HOUR > site.now - 6 * HOUR
    assert_agrees(site.poll(), truth[inside], scores[inside], window="6h")


@both_modes
def test_a_query_and_a_condition_are_sent_as_written(warehouse, mode, random):
    site, (truth, scores) = warehouse, probabilities(random, 900, positive_ratio=0.5)
    site.create(note="text")
    site.add_history(truth[:600], scores[:600], since=DAY, note="100%% :sure")
    site.add_history(truth[600:], scores[600:], since=DAY, note="100% :sure")
    query = f"SELECT * FROM {site.table.name} -- all of it"
    site.configure({"mode": mode, "query": query, "where": "note = '100%% :sure' -- the doubled sign stays"})
    assert_agrees(site.poll(), truth[:600], scores[:600], window="all")


def test_an_empty_table_is_followed_from_its_first_row(warehouse, random):
    assert warehouse.poll().counts(window="all") == (0, 0)
    warehouse.now += 3 * HOUR
    warehouse.add_history(*probabilities(random, 3000), since=3 * HOUR)
    assert_window_agrees(warehouse, warehouse.poll())


@both_modes
@pytest.mark.parametrize(("stray", "brier"), [(1 + 1e-7, 0.11), (-1e-7, 0.36), (1 + 1e-5, None), (-1e-5, None)])
def test_only_rounding_may_take_a_probability_outside_0_and_1(postgres, mode, stray, brier):
    postgres.configure({"mode": mode})
    postgres.add_history([0, 1, 1, 0], [0.2, 0.8, stray, 0.6], since=DAY)
    assert postgres.poll()("brier_score") == (brier and pytest.approx(brier, abs=1e-6))
