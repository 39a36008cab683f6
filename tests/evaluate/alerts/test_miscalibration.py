"""The warning that a score no longer means the probability that it did."""

import numpy as np
import pytest

from monitor.times import DAY
from tests.support.memory import InMemory
from tests.support.streams import sigmoid


def watched(then=1, now=1, shift=0, cut_off=1, level=-2.5, scale=lambda chances: chances, **settings):
    """Eight days with the odds of a positive at `then` times what the scores say, and one with them at `now`."""
    model, random = InMemory(windows=["1d"], **settings), np.random.default_rng(1)
    for since, until, odds, mean, highest in ((9, 1, then, level, 1), (1, 0, now, level + shift, cut_off)):
        z = random.normal(mean, 1.2, rows := 12_000 * (since - until))
        labels = (random.random(rows) < sigmoid(z + np.log(odds))).astype(int)
        ages = random.integers(until * DAY, since * DAY, rows)
        model.add(np.where(sigmoid(z) > highest, None, labels), scale(sigmoid(z)), ages)
    return model.evaluate()


@pytest.mark.parametrize(
    ("stream", "fires"),
    [
        ({"now": 1.4}, True),
        ({"now": 1 / 1.4}, True),
        ({"then": 0.5, "now": 0.5 * 1.5}, True),
        ({"now": 1.4, "scale": lambda chances: 1 - chances, "higher_score_means": "negative"}, True),
        ({"now": 1.4, "scale": lambda chances: np.append(-999, chances[1:])}, True),
        ({"now": 1.4, "cut_off": 0.3}, True),
        ({"now": 1.1}, False),
        ({"then": 0.3, "now": 0.3}, False),
        ({"shift": 0.8}, False),
        ({"then": 5, "now": 5, "cut_off": 0.1}, False),
    ],
    ids=["up", "down", "uncalibrated", "turned", "stray", "fewer labels", "small", "never", "riskier", "other labels"],
)
def test_it_fires_when_the_odds_at_a_score_change(stream, fires):
    metrics = watched(**stream)
    assert (metrics("alert_ready", alert="miscalibration"), metrics("alert", alert="miscalibration")) == (1, fires)


@pytest.mark.parametrize("level", [-0.5, 2])
@pytest.mark.parametrize(("odds", "fires"), [(1.4, True), (1.1, False)])
def test_it_is_as_keen_where_positives_are_common(level, odds, fires):
    assert watched(now=odds, level=level)("alert", alert="miscalibration") == fires


def test_scores_that_are_no_probabilities_are_not_judged():
    metrics = watched(now=2, scale=lambda chances: 1000 * chances)
    assert (metrics("alert_ready", alert="miscalibration"), metrics("calibration_ratio", window="1d")) == (0, None)
