"""The engine's grid keeps the promises wherever the scores lie, and wherever they move."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from monitor.aggregate import grids
from monitor.aggregate.binned import BinnedScores, BinnedTally
from monitor.aggregate.sql.postgresql import PostgreSQLEngine
from monitor.aggregate.sql.sampling import distinct_scores
from monitor.stats.grid import Grid
from monitor.stats.summary import summarize
from monitor.times import DAY, HOUR, MINUTE
from tests.aggregate.oracle import assert_agrees, assert_window_agrees
from tests.support.streams import logits, probabilities, sigmoid

SHAPES = {
    "fraud-like": lambda z: sigmoid(z - 9),
    "crowded under one": lambda z: sigmoid(z + 14),
    "overconfident": lambda z: sigmoid(12 * z),
    "half tied": lambda z: np.maximum(sigmoid(z), 0.5),
}


def squeezed(random, rows):
    labels, z = logits(random, rows, positive_ratio=0.3)
    return labels, 0.3 + 1e-7 * z


@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_scores_keep_the_promises(postgres, shape, random):
    labels, z = logits(random, 6000, positive_ratio=0.3)
    postgres.add_history(labels, SHAPES[shape](z), since=4 * HOUR)
    assert_window_agrees(postgres, postgres.poll())


def test_scores_that_move_have_only_their_own_periods_counted_again(warehouse, random):
    site = warehouse
    site.configure(windows=["1h"])
    site.add_history(*probabilities(random, 8000), since=DAY, until=HOUR)
    before = site.poll()("rows_read_total")
    site.add_history(*squeezed(random, 1000), since=10 * MINUTE)
    metrics = site.poll()
    assert_window_agrees(site, metrics, "1h", HOUR)
    assert metrics("rows_read_total") - before < 8000


def test_scores_that_crowded_together_between_the_sampled_stretches_get_bins(postgres, random, monkeypatch):
    monkeypatch.setattr(PostgreSQLEngine, "sample_rows", 3000)
    site = postgres
    site.add_history(*probabilities(random, 12_000, positive_ratio=0.3), since=2 * DAY)
    site.add_history(*squeezed(random, 2000), since=24 * HOUR + 10 * MINUTE, until=24 * HOUR)
    assert_window_agrees(site, site.poll())


def test_few_distinct_scores_are_found_without_reading_all_history_in_one_query(postgres, random, monkeypatch):
    monkeypatch.setattr(PostgreSQLEngine, "sample_rows", 500)
    monkeypatch.setattr(PostgreSQLEngine, "rows_per_query", 500)
    site, (labels, scores), lengths = postgres, probabilities(random, 6000), []

    def watched(score, spans, most):
        lengths.append(sum(span.length for span in spans))
        return distinct_scores(score, spans, most)

    monkeypatch.setattr(grids, "distinct_scores", watched)
    site.add_history(labels, scores.round(3), since=2 * DAY)
    assert_window_agrees(site, site.poll(), exact=True)
    assert max(lengths) < DAY


def test_a_segment_whose_scores_lie_apart_gets_bins_of_its_own(postgres, random):
    site, apart = postgres, squeezed(random, 600)
    site.create(channel="text")
    site.configure(segments=["channel"])
    site.add_history(*probabilities(random, 8000), since=4 * HOUR, channel="web")
    site.add_history(*apart, since=4 * HOUR, channel="app")
    assert_agrees(site.poll(), *apart, prefix="segment_", window="all", segment_value="app")


def test_few_distinct_scores_stay_exact_as_new_ones_appear(warehouse, random):
    site = warehouse
    for digits in (1, 2, 12):
        labels, scores = probabilities(random, 1500)
        site.add_history(labels, scores.round(digits), since=HOUR)
        assert_window_agrees(site, site.poll(), exact=digits < 3)
        site.now += HOUR


def test_purged_periods_count_on_with_an_honest_bound(postgres, random):
    site = postgres
    site.configure(windows=["1h", "all"])
    site.add_history(*probabilities(random, 3000), since=DAY, until=3 * HOUR)
    site.add_history(*squeezed(random, 2), since=5 * HOUR, until=3 * HOUR)
    site.table.add(score=0.3, label=0, predicted_at=site.now - 4 * HOUR)
    site.poll()
    labels, scores = site.table["label"], site.table["score"]
    site.table.delete(np.ones(len(labels), bool))
    site.add_history(*squeezed(random, 3000), since=10 * MINUTE)
    metrics = site.poll()
    assert_window_agrees(site, metrics, "1h", HOUR)
    exact = roc_auc_score(np.append(labels, site.table["label"]).astype(int), np.append(scores, site.table["score"]))
    assert sum(metrics.counts(window="all")) == 6003
    assert abs(metrics("roc_auc", window="all") - exact) <= metrics("roc_auc_error_bound", window="all")
    assert site.poll(after=MINUTE)("rows_read_total") == metrics("rows_read_total")


def test_a_full_grid_is_thinned_to_make_room(postgres, random, monkeypatch):
    monkeypatch.setattr(grids, "_MOST_EDGES", 2000)
    site = postgres
    site.configure(windows=["1h"])
    site.add_history(*probabilities(random, 12_000, positive_ratio=0.4), since=DAY, until=HOUR)
    site.poll()
    site.add_history(*squeezed(random, 8000), since=10 * MINUTE)
    assert_window_agrees(site, site.poll(), "1h", HOUR)


def test_bins_from_any_two_grids_add_up_within_the_bound(random):
    labels, scores = probabilities(random, 4000, positive_ratio=0.5)
    edges = np.sort(random.random(200))
    tally = BinnedTally(Grid([edges]), np.empty(0), sums=0, exact=False)
    for rows, own in (slice(2000), Grid([edges])), (slice(2000, None), Grid([edges[::7], random.random(5)])):
        bins = own.locate(scores[rows])
        tally.add(BinnedScores(own.lower[bins], np.empty(0), uppers=own.upper[bins]), slice(None), labels[rows])
    used, rows, _ = tally.layers()
    assert np.array_equal(rows[0, 1], np.bincount(tally.grid.locate(scores), labels, len(tally.grid))[used])
    summary = summarize(tally)
    assert abs(summary.auc[0] - roc_auc_score(labels, scores)) <= summary.auc_bound[0] < 0.05
