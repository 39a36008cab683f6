"""History that only the state still has outlives changes of the config and of the clock."""

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.times import DAY, HOUR, MINUTE
from tests.daemon.turns import purge
from tests.support.oracle import assert_ranking, reader
from tests.support.streams import probabilities

ROWS = 3000


class History:
    """Thirty days of rows, counted, of which the source then purges all but ten."""

    def __init__(self, site, **model):
        self.site = site
        self.labels, self.scores = probabilities(np.random.default_rng(4), ROWS, positive_ratio=0.4)
        self.ages = np.linspace(30 * DAY - HOUR, HOUR, ROWS).astype(int)
        self.countries, self.amounts = np.resize(["de", "fr", "fr"], ROWS), np.resize([1.0, 5.0], ROWS)
        self.in_source = self.ages <= 10 * DAY
        site.create(country=sa.Text, amount=sa.Double)
        site.add(self.labels, self.scores, age=self.ages, country=self.countries, amount=self.amounts)
        self.first = self.under(**model)
        purge(site, 10 * DAY)

    def under(self, **model):
        """The metrics under another config, once it has been polled, pruned and audited."""
        self.site.configure(**{"windows": ["30d"]} | model)
        self.site.poll()
        self.site.audit()
        return self.site.poll()

    def assert_whole(self, metrics, weights=None):
        assert_ranking(reader(metrics, window="30d"), self.labels, self.scores, weights)


def test_a_new_segment_applies_to_the_rows_that_the_source_has(site):
    history = History(site)
    metrics = history.under(segments=["country"])
    history.assert_whole(metrics)
    for value, rows in (("de", history.in_source & (history.countries == "de")), ("(none)", ~history.in_source)):
        segment = reader(metrics, "segment_", window="30d", segment_value=value)
        assert_ranking(segment, history.labels[rows], history.scores[rows])
    history.assert_whole(history.under())


def test_a_new_weight_is_one_for_purged_rows(site):
    history = History(site)
    history.assert_whole(history.under(columns={"weight": "amount"}), np.where(history.in_source, history.amounts, 1))
    history.assert_whole(history.under())


def test_swapped_classes_apply_to_purged_rows(site):
    history = History(site)
    metrics = history.under(classes={"positive": ["0"], "negative": ["1"]})
    assert_ranking(reader(metrics, window="30d"), 1 - history.labels, history.scores)


@pytest.mark.parametrize(
    "mistake",
    [
        {"classes": {"positive": ["frauud"]}},
        {"classes": {"ignore": ["0"]}},
        {"windows": ["1h"], "baseline": {"roc_auc": 0.8}},
        {"source": {"where": "1 = 0"}},
        {"columns": {"score": "country"}},
    ],
    ids=str,
)
def test_a_mistake_that_is_undone_loses_nothing(site, mistake):
    history = History(site)
    assert history.under(**mistake).counts(window="30d") != history.first.counts(window="30d")
    history.assert_whole(history.under())


def test_a_purged_baseline_outlives_a_spell_of_given_figures(site):
    history = History(site, windows=["1d"])
    history.under(windows=["1d"], baseline={"roc_auc": 0.8})
    assert history.under(windows=["1d"]).counts(window="baseline") == history.first.counts(window="baseline")
    assert min(history.first.counts(window="baseline")) >= 500


def test_purged_rows_count_under_a_query_only_if_it_selects_the_same_rows(site):
    history, query = History(site), f"SELECT * FROM {site.table.name}"
    history.assert_whole(history.under(source={"query": query}))
    metrics = history.under(source={"query": f"{query} WHERE country = 'fr'"})
    rows = history.in_source & (history.countries == "fr")
    assert_ranking(reader(metrics, window="30d"), history.labels[rows], history.scores[rows])
    history.assert_whole(history.under())


def test_a_mistake_may_be_put_right_in_other_words(site):
    history = History(site)
    history.under()
    history.under(source={"where": "1 = 0"})
    history.assert_whole(history.under(source={"where": "1 = 1"}))


def test_purged_rows_are_set_aside_under_classes_that_they_have_no_scores_for(site, caplog):
    history = History(site)
    history.under()
    metrics = history.under(columns={"score": {"0": "amount", "1": "score"}})
    assert metrics("ledger_rows") == history.in_source.sum()
    assert "2,001 purged rows were counted under other settings" in caplog.text
    history.assert_whole(history.under())


def test_purged_rows_have_no_weight_from_another_column_and_get_their_own_back(site):
    history = History(site, columns={"weight": "amount"})
    history.under()
    history.assert_whole(history.under(columns={"weight": "score"}), np.where(history.in_source, history.scores, 1))
    history.assert_whole(history.under(columns={"weight": "amount"}), history.amounts)


def test_purged_rows_get_their_version_back(site):
    history = History(site, columns={"version": "country"})
    history.assert_whole(history.under())
    after = history.under(columns={"version": "country"})
    for version in ("de", "fr"):
        series = {"window": "30d", "model_version": version}
        assert after.counts(**series) == history.first.counts(**series)


def test_an_undone_time_filter_leaves_the_baseline(site):
    site.configure(windows=["1d"])
    site.add_history(*probabilities(np.random.default_rng(0), 2000, 0.9, 0.4), since=10 * DAY)
    before = site.poll()("roc_auc", window="baseline")
    site.now += 10 * DAY
    site.add_history(*probabilities(np.random.default_rng(1), 2000, 0.7, 0.4), since=10 * DAY)
    site.configure(windows=["1d"], source={"where": "id > 2000"})
    assert site.poll()("roc_auc", window="baseline") < before - 0.1
    site.configure(windows=["1d"])
    assert site.poll()("roc_auc", window="baseline") == before


def test_edits_leave_few_ledgers_behind_but_never_lose_the_only_one_with_purged_rows(site):
    history = History(site)
    history.under()
    for number in range(2, 9):
        history.under(source={"where": f"id % {number} = 0"})
    with site.store.reading() as connection:
        assert connection.scalar(sa.text("SELECT count(DISTINCT generation) FROM aucmon_blobs")) == 6
    history.assert_whole(history.under())


@pytest.mark.parametrize("step", [-400 * DAY, -5 * DAY, -5 * MINUTE, 5 * DAY, 400 * DAY])
@pytest.mark.parametrize("restart", [False, True])
def test_a_wrong_clock_that_is_put_right_loses_nothing(site, step, restart):
    history = History(site)
    wrong = site.poll(step)
    ages = history.ages + step
    assert wrong("predictions", window="30d") == ((ages >= 0) & (ages < 30 * DAY)).sum()
    site.audit()
    if restart:
        site.stop()
    metrics = site.poll(-step)
    history.assert_whole(metrics)
    assert metrics.counts(window="baseline") == history.first.counts(window="baseline")
    site.add([None], [0.5])
    assert site.poll(MINUTE)("unlabeled", window="30d") == 1
