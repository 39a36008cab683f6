"""The three promises (exact, certified, close) on any shape of scores, also after the scores have moved."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

from monitor.evaluate.windows.spans import trailing
from monitor.evaluate.windows.view import View, ViewSpec
from monitor.times import DAY, HOUR, MINUTE
from tests.support.memory import InMemory
from tests.support.oracle import assert_curves, assert_ranking, delong_error, reader
from tests.support.streams import logits, probabilities, sigmoid


def every(step, z):
    return np.arange(len(z)) % step == 0


SHAPES = {
    "spread": lambda z: sigmoid(z),
    "crowded near 0": lambda z: sigmoid(z - 12),
    "crowded near 1": lambda z: sigmoid(z + 14),
    "a narrow band": lambda z: 0.7 + 1e-9 * z,
    "half in a narrow band": lambda z: np.where(every(2, z), 0.2 + 1e-7 * z, sigmoid(z)),
    "both ends": lambda z: sigmoid(60 * (z - 1)),
    "logits": lambda z: 5 * z - 3,
    "huge": lambda z: 1e120 * z,
    "denormal": lambda z: 1e-310 * z,
    "many orders of magnitude": lambda z: 10 ** (20 * z.clip(-7, 7)),
    "a few thousand points": lambda z: np.round(600 * z),
    "a fallback score": lambda z: np.where(every(3, z), 0.5, sigmoid(z)),
    "clipped": lambda z: (z / 3).clip(0, 1),
    "single precision": lambda z: sigmoid(z + 9).astype(np.float32).astype(float),
    "inverted": lambda z: sigmoid(-z),
    "positives in two lumps": lambda z: np.abs(z - 1.2),
}
FEW_VALUES = {
    "constant": lambda z: 0 * z + 0.3,
    "hard labels": lambda z: (z > 1).astype(float),
    "a scorecard": lambda z: np.round(600 + 60 * z),
    "three decimals": lambda z: sigmoid(z).round(3).clip(0.001, 0.999),
}


def assert_promises(metrics, window, labels, scores, weights=None, exact=False):
    figure = reader(metrics, window=window)
    assert_ranking(figure, labels, scores, weights, exact=exact)
    assert_curves(figure, labels, scores, weights, exact=exact)


@pytest.mark.parametrize("positive_ratio", [0.003, 0.3])
@pytest.mark.parametrize("shape", SHAPES | FEW_VALUES)
def test_any_shape(shape, positive_ratio):
    labels, z = logits(np.random.default_rng(1), 60_000, positive_ratio=positive_ratio)
    scores = (SHAPES | FEW_VALUES)[shape](z)
    threshold = float(np.sort(scores)[50_000])
    model = InMemory(thresholds=[repr(threshold)])
    model.add(labels, scores)
    metrics = model.evaluate()
    assert_promises(metrics, "all", labels, scores, exact=shape in FEW_VALUES)
    cells = [metrics("confusion", window="all", outcome=outcome) for outcome in ("tn", "fp", "fn", "tp")]
    assert cells == sk.confusion_matrix(labels, scores >= threshold).ravel().tolist()
    assert metrics("roc_auc_standard_error", window="all") == approx(delong_error(labels, scores), rel=0.01, abs=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_scores_that_move_to_any_shape(shape):
    random = np.random.default_rng(2)
    model = InMemory(windows=["1h", "all"])
    old_labels, old_scores = probabilities(random, 20_000)
    model.add(old_labels, old_scores, age=2 * HOUR)
    model.evaluate()
    labels, z = logits(random, 6000)
    scores = SHAPES[shape](z)
    for start, end in [(0, 40), (40, 1500), (1500, 6000)]:
        model.add(labels[start:end], scores[start:end])
        metrics = model.evaluate(after=MINUTE)
        assert_promises(metrics, "1h", labels[:end], scores[:end])
    assert_promises(metrics, "all", np.append(old_labels, labels), np.append(old_scores, scores))


def test_a_run_of_windows_keeps_its_promise_though_no_alert_has_read_it_since_the_scores_moved():
    random, model = np.random.default_rng(13), InMemory(windows=["1h", "1d"])
    model.add(*probabilities(random, 60_000), age=random.integers(5 * HOUR, 12 * DAY, 60_000))
    model.evaluate()
    labels, z = logits(random, 6000)
    model.add(labels, scores := SHAPES["a narrow band"](z))
    model.evaluator.arrange(model.now + MINUTE)
    [run] = model.evaluator.histograms.read(
        [ViewSpec(0, trailing(2 * HOUR, model.now + MINUTE), anchor=(2 * HOUR, None, True))]
    )
    assert run.figures.total.auc[0] == approx(sk.roc_auc_score(labels, scores), abs=0.002)


def test_few_distinct_scores_stay_exact_as_they_trickle_in_without_a_recount():
    labels, z = logits(np.random.default_rng(3), 3000, positive_ratio=0.3)
    scores, model = FEW_VALUES["three decimals"](z), InMemory()
    for part in np.array_split(np.arange(len(labels)), 40):
        model.add(labels[part], scores[part])
        metrics = model.evaluate()
    assert_promises(metrics, "all", labels, scores, exact=True)
    assert metrics("roc_auc_standard_error", window="all") == approx(delong_error(labels, scores))
    assert metrics("brier_score", window="all") == approx(sk.brier_score_loss(labels, scores))
    assert metrics("log_loss", window="all") == approx(sk.log_loss(labels, scores))


def test_a_steady_stream_seldom_needs_a_new_grid(monkeypatch):
    random, model = np.random.default_rng(4), InMemory(windows=["1h", "1d"])
    model.add(*probabilities(random, 30_000), age=random.integers(0, DAY, 30_000))
    model.evaluate()
    replaced, empty = [], View.empty
    monkeypatch.setattr(View, "empty", lambda view, new: replaced.extend(view.tallies) or empty(view, new))
    for _ in range(60):
        model.add(*probabilities(random, 100))
        model.evaluate(after=5 * MINUTE)
    assert len(replaced) <= 3


@pytest.mark.parametrize("spread", [0.3, 3], ids=["sampling weights", "amounts"])
def test_weights(spread):
    random = np.random.default_rng(5)
    (labels, scores), weights = probabilities(random, 40_000), random.lognormal(0, spread, 40_000)
    model = InMemory(columns={"weight": "w"})
    model.add(labels, scores, weight=weights)
    metrics = model.evaluate()
    assert_promises(metrics, "all", labels, scores, weights)
    figure, flagged = reader(metrics, window="all"), scores >= 0.5
    assert figure("f1") == approx(sk.f1_score(labels, flagged, sample_weight=weights))
    assert figure("log_loss") == approx(sk.log_loss(labels, scores, sample_weight=weights))
    assert figure("brier_score") == approx(sk.brier_score_loss(labels, scores, sample_weight=weights))
    means = [np.average(values, weights=weights) for values in (labels, scores, flagged)]
    assert [figure(name) for name in ("positive_ratio", "mean_score", "flagged_ratio")] == approx(means)


def test_the_weighted_standard_error_is_the_spread_between_samples():
    random, aucs, errors = np.random.default_rng(6), [], []
    for _ in range(150):
        model = InMemory(columns={"weight": "w"})
        model.add(*probabilities(random, 600, positive_ratio=0.3), weight=random.choice([1, 10], 600, p=[0.8, 0.2]))
        summary = model.evaluator.evaluate(model.now).versions[0].windows[0].labeled.summary
        aucs.append(summary.auc[0])
        errors.append(np.sqrt(summary.auc_variance[0]))
    assert np.mean(errors) == approx(np.std(aucs), rel=0.15)


@pytest.mark.parametrize("outlier", [{"score": 1e200}, {"weight": 1e15}], ids=str)
def test_an_outlier_leaves_nothing_behind(outlier):
    (labels, scores), model = (
        probabilities(np.random.default_rng(7), 500),
        InMemory(columns={"weight": "w"}, windows=["1h"]),
    )
    model.add(labels, scores, weight=0.1)
    model.add([1], **{"score": 0.4, "weight": 1} | outlier, age=59 * MINUTE)
    model.evaluate()
    metrics = model.evaluate(after=2 * MINUTE)
    assert_promises(metrics, "1h", labels, scores, exact=True)
    assert metrics("brier_score", window="1h") == approx(sk.brier_score_loss(labels, scores))
    emptied = model.evaluate(after=HOUR)
    assert [sample.value for sample in emptied.every("confusion", window="1h")] == [0] * 4
    assert emptied("mean_score", window="1h") is None


def test_rows_that_weigh_nothing_do_not_inherit_the_rounding_of_those_that_left():
    model = InMemory(columns={"weight": "w"}, windows=["1h"])
    model.add([1, 0, 1], [0.2, 0.1, 0.9], weight=[1, 1, 0])
    model.add([1, 1], [0.9, 0.9], weight=[0.1, 0.2], age=59 * MINUTE)
    assert model.evaluate()("precision", window="1h") == 1
    figure = reader(model.evaluate(after=2 * MINUTE), window="1h")
    assert (figure("precision"), figure("recall")) == (None, 0)


def test_each_segment_keeps_the_promise_when_its_scores_lie_apart():
    random = np.random.default_rng(8)
    (labels, z), shops = logits(random, 80_000, positive_ratio=0.2), random.integers(0, 20, 80_000)
    scores, model = shops + z / 20, InMemory(segments=["shop"])
    model.add(labels, scores, segment=shops.astype(str))
    metrics = model.evaluate()
    for shop in range(20):
        assert_ranking(
            reader(metrics, "segment_", window="all", segment_value=str(shop)),
            labels[shops == shop],
            scores[shops == shop],
        )


@pytest.mark.parametrize("direction", ["positive", "negative"])
def test_exported_thresholds_give_the_figures_beside_them(direction):
    labels, scores = probabilities(np.random.default_rng(9), 30_000)
    sign = 1 if direction == "positive" else -1
    stored, model = scores if sign == 1 else 1 - scores, InMemory(higher_score_means=direction)
    model.add(labels, stored)
    figure = reader(model.evaluate(), window="all")

    def rates(threshold):
        flagged = sign * stored >= sign * threshold
        return flagged[labels == 0].mean(), flagged[labels == 1].mean()

    assert np.diff(rates(figure("ks_threshold")))[0] == approx(figure("ks"))
    assert rates(0.5) == approx((figure("false_positive_rate"), figure("recall")))
    fpr, tpr = rates(figure("threshold_at_fpr", max_fpr="0.1"))
    assert fpr <= 0.1
    assert tpr == approx(figure("recall_at_fpr", max_fpr="0.1"))
    assert tpr == approx(figure("roc_tpr", fpr="0.1"), abs=0.003)
    assert (figure("mean_score"), figure("log_loss")) == approx((stored.mean(), sk.log_loss(labels, scores)))
    assert figure("mean_score_gap") > 0


def test_scores_that_are_no_probabilities_have_no_default_threshold_and_no_losses():
    model = InMemory()
    model.add(*logits(np.random.default_rng(10), 100))
    figure = reader(model.evaluate(), window="all")
    assert [figure(name) for name in ("precision", "flagged_ratio", "brier_score", "log_loss")] == [None] * 4


def test_many_classes():
    random, names = np.random.default_rng(11), ["ant", "bee", "cat", "dog"]
    labels = random.choice(4, 20_000, p=[0.6, 0.3, 0.08, 0.02])
    scores = np.exp(random.normal(size=(20_000, 4)) + 1.5 * np.eye(4)[labels])
    scores /= scores.sum(axis=1, keepdims=True)
    model = InMemory(columns={"score": {name: name for name in names}})
    model.add(np.array(names)[labels], scores)
    metrics = model.evaluate()
    figure = reader(metrics, window="all")
    assert (
        abs(figure("roc_auc") - sk.roc_auc_score(labels, scores, multi_class="ovr"))
        <= figure("roc_auc_error_bound")
        < 0.001
    )
    assert (figure("log_loss"), figure("brier_score")) == approx(
        (sk.log_loss(labels, scores), sk.brier_score_loss(labels, scores))
    )
    for index, name in enumerate(names):
        assert_ranking(reader(metrics, "class_", window="all", **{"class": name}), labels == index, scores[:, index])


def test_psi_is_over_the_baselines_deciles():
    random, model = np.random.default_rng(12), InMemory(windows=["1d"])
    (labels, before), (_, after) = logits(random, 40_000), logits(random, 10_000)
    model.add(labels, before, age=(ages := random.integers(2 * DAY, 10 * DAY, 40_000)))
    model.add([None] * 10_000, after + 0.5)
    metrics = model.evaluate()
    start, end = (model.now - 1e6 * metrics(f"baseline_{edge}_timestamp_seconds") for edge in ("start", "end"))
    deciles = np.quantile(before[(ages <= start) & (ages > end)], np.arange(1, 10) / 10)
    shares = np.bincount(deciles.searchsorted(after + 0.5)) / 10_000
    assert metrics("score_psi", window="1d") == approx(((shares - 0.1) * np.log(shares / 0.1)).sum(), rel=0.02)
