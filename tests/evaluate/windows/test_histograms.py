"""However a view came by its rows, it holds those of its span, and reading them costs what has changed."""

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from monitor.evaluate.windows.spans import trailing
from monitor.evaluate.windows.view import Periods, Purpose, ViewSpec
from monitor.times import DAY, HOUR, MINUTE, SECOND, Span
from tests.support.memory import InMemory
from tests.support.streams import probabilities


class Metered(InMemory):
    scanned = 0

    def scan(self, span, sample=False):
        for records in super().scan(span, sample):
            self.scanned += len(records)
            yield records


def rows_in(model, span):
    records = model.records[slice(*model.records["time"].searchsorted(span))]
    return records["label"] == 1 + model.layout.spellings.index("1"), records["score"][:, 0]


@pytest.mark.parametrize("seed", range(4))
def test_views_that_are_copied_and_moved_along_hold_the_rows_of_their_spans(seed):
    random, model = np.random.default_rng(seed), InMemory(windows=["1h", "1d"])
    model.add(*probabilities(random, 20_000, positive_ratio=0.3), age=random.integers(0, 2 * DAY, 20_000))
    histograms = model.evaluator.histograms
    for _ in range(25):
        labels, scores = probabilities(random, 300, positive_ratio=0.3)
        model.add(labels, scores ** random.choice([1, 1, 40]), age=random.integers(0, random.choice([1, DAY]), 300))
        model.evaluate(after=int(random.choice([SECOND, 5 * MINUTE, 2 * HOUR, -MINUTE])))
        for length in (HOUR * random.choice([1, 2, 3, 5, 8, 24], 3)).tolist():
            lag, purpose = int(random.choice([0, 10 * MINUTE])), random.choice([Purpose.INTERNAL, Purpose.PUBLISHED])
            spec = ViewSpec(0, trailing(length, model.now - lag), purpose, segmented=True, anchor=length)
            [view] = histograms.read_earlier(lag, [spec])
            labels, scores = rows_in(model, spec.span)
            assert view.rows()[0, :2].tolist() == np.bincount(labels, minlength=2).tolist()
            if len(labels) > 200:
                # A view that is not published may trail its rows by half a percent.
                assert view.figures.total.auc[0] == approx(roc_auc_score(labels, scores), abs=0.008)


def test_times_outside_the_periods_go_to_the_nearest():
    assert Periods(100, 10, 3).of(np.array([5, 100, 109, 110, 129, 130, 900])).tolist() == [0, 0, 0, 1, 2, 2, 2]


def test_a_longer_view_reads_only_the_rows_that_a_shorter_one_lacks():
    random, model = np.random.default_rng(1), Metered(windows=["1d"])
    model.add(*probabilities(random, 24_000), age=random.integers(0, DAY, 24_000))
    model.evaluate()
    read = model.evaluator.histograms.read
    read([ViewSpec(0, trailing(8 * HOUR, model.now), anchor=8 * HOUR)])
    model.scanned = 0
    read([ViewSpec(0, trailing(10 * HOUR, model.now), anchor=10 * HOUR)])
    assert model.scanned == len(rows_in(model, Span(model.now - 10 * HOUR + 1, model.now - 8 * HOUR + 1))[0])


def test_polls_while_an_alert_waits_read_what_is_new_and_not_the_last_ten_minutes():
    random, model = np.random.default_rng(2), Metered(windows=["1h", "1d", "7d"])
    model.add(*probabilities(random, 60_000, positive_ratio=0.2), age=random.integers(HOUR, 16 * DAY, 60_000))
    model.add(*probabilities(random, 2000, positive_ratio=0.2), age=random.integers(0, HOUR, 2000))
    model.evaluate()
    for poll in range(19):
        model.now += 30 * SECOND
        model.add(*probabilities(random, 2000, 0.6, 0.2))
        model.scanned = 0
        assert "auc_drop" not in model.evaluate().firing()
        assert poll < 12 or model.scanned < 3 * 2000
    assert "auc_drop" in model.evaluate(after=2 * MINUTE).firing()
