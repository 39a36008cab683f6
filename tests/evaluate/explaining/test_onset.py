"""A fall that has only just happened is a step, dated to its hour."""

import numpy as np
import pytest

from monitor.times import DAY, HOUR, MINUTE
from tests.support.memory import InMemory
from tests.support.streams import probabilities


@pytest.mark.parametrize("minutes", [70, 100, 121, 150, 200])
def test_scores_that_became_noise_hours_ago_did_not_slide(minutes):
    random, model = np.random.default_rng(minutes), InMemory(windows=["1h", "1d"])
    ages = np.linspace(9 * DAY, 0, 150_000).astype(np.int64)
    labels, scores = probabilities(random, len(ages))
    model.add(labels, np.where(ages < minutes * MINUTE, random.random(len(ages)), scores), ages)
    [version] = model.evaluator.evaluate(model.now).versions
    onset, truth = version.explanations["1h"].onset, model.now - minutes * MINUTE
    assert not onset.is_gradual
    assert truth - 2 * HOUR <= onset.earliest <= truth <= onset.latest
