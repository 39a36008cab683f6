"""Polls, crashes, the audit, and changes of config."""

from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pytest

from monitor.aggregate.ledger import PeriodLedger
from monitor.aggregate.sql import histograms
from monitor.errors import AuditRefusedError, ConfigError, SourceError, StateError
from monitor.settings.loader import load_config
from monitor.source.failures import SourceTimeoutError, timed_out
from monitor.sync import audit
from monitor.times import DAY, HOUR, MINUTE, SECOND, to_instant
from tests.aggregate.oracle import assert_agrees, assert_window_agrees
from tests.support.streams import probabilities

ROWS = 2400


def load_a_day(site, random, **columns):
    site.add_history(*probabilities(random, ROWS, positive_ratio=0.3), since=DAY, **columns)
    return site.poll()


def hours_old(site):
    """How many periods before the present one each row lies."""
    return site.now // HOUR - site.table["predicted_at"].astype(np.int64) // HOUR


def purge_the_older_half(site):
    """Cuts through a period. Returns the labels and scores as they were."""
    whole = site.table["label"], site.table["score"]
    site.table.delete(np.arange(ROWS) < ROWS // 2)
    return whole


def test_a_poll_counts_only_the_periods_that_changed_and_those_once(warehouse, random):
    site = warehouse
    read = load_a_day(site, random)("rows_read_total")
    assert site.poll(after=MINUTE)("rows_read_total") == read == ROWS
    site.table.update(np.flatnonzero(hours_old(site) == 5)[:3], label=1, labeled_at=site.now)
    for _ in range(3):
        metrics = site.poll(after=MINUTE)
        assert metrics("rows_read_total") - read == (hours_old(site) == 5).sum()
    assert_window_agrees(site, metrics)
    assert metrics("newest_label_timestamp_seconds") == (site.now - 3 * MINUTE) / SECOND


def test_a_late_commit_and_a_late_batch_are_found(postgres, random):
    site = postgres
    site.create(loaded="time")
    site.configure(columns={"updated_at": "loaded"})
    load_a_day(site, random, loaded=site.now)
    site.add_history([1], 0.5, since=5 * MINUTE)
    site.now += MINUTE
    site.add_history([0] * 9, 0.5, since=9 * HOUR, until=8 * HOUR, loaded=site.now)
    assert_window_agrees(site, site.poll())


@pytest.mark.parametrize("year", [2099, 2299, 9999])
def test_a_row_from_the_future_waits_and_holds_nothing_up(warehouse, year, random):
    site, future = warehouse, to_instant(datetime(year, 12, 31, 23, 59, 59, tzinfo=UTC))
    site.table.add(score=0.5, label=1, predicted_at=future, labeled_at=future)
    assert_window_agrees(site, load_a_day(site, random))
    site.now += MINUTE
    site.add_history([1], 0.5, since=SECOND)
    assert_window_agrees(site, site.poll())
    assert site.audit().total == 0


def test_batches_shrink_until_the_engine_can_count_them(postgres, random, monkeypatch):
    site, count = postgres, histograms.count
    site.add_history(*probabilities(random, 50), since=5 * DAY, until=DAY)
    site.add_history(*probabilities(random, ROWS), since=DAY)

    def slow(*arguments, **options):
        if (found := count(*arguments, **options)) and found.rows > ROWS / 6:
            raise timed_out(MINUTE)
        return found

    monkeypatch.setattr(histograms, "count", slow)
    for _ in range(3):
        with suppress(SourceTimeoutError):
            site.poll()
    assert_window_agrees(site, site.poll())


@pytest.mark.parametrize("loading", [True, False])
def test_a_crash_counts_nothing_twice(postgres, loading, random, monkeypatch):
    site, replace, calls = postgres, PeriodLedger.replace, iter(range(1))
    site.add_history(*probabilities(random, ROWS), since=5 * DAY)
    if not loading:
        site.poll()
        site.stop()
        site.table.update(slice(None, None, 3), label=1, labeled_at=site.now + SECOND)

    def crashing(ledger, connection, removed, added):
        replace(ledger, connection, removed, added)
        if added and next(calls, None) is None:
            raise StateError("the power failed")

    with monkeypatch.context() as patched:
        patched.setattr(PeriodLedger, "replace", crashing)
        with pytest.raises(StateError, match="power"):
            site.poll(after=MINUTE)
    site.stop()
    assert_window_agrees(site, site.poll())


def test_the_audit_repairs_what_no_timestamp_shows(warehouse, random):
    site = warehouse
    load_a_day(site, random)
    site.table.update(np.flatnonzero((hours_old(site) == 3) & (site.table["label"] == 0))[:4], label=1)
    site.table.delete(np.arange(ROWS) // 7 == 100)
    site.add_history([0, 1], 0.25, since=9 * HOUR, until=9 * HOUR)
    site.now += MINUTE
    assert site.audit()[1:] == (2, 4, 7)
    assert_window_agrees(site, site.metrics())
    assert site.audit() == (ROWS - 5, 0, 0, 0)


def test_each_audit_is_bounded_and_a_round_of_them_reaches_everything(postgres, random, monkeypatch):
    monkeypatch.setattr(audit, "_AUDIT_ROWS", 400)
    site, (labels, scores) = postgres, probabilities(random, ROWS)
    # With so few distinct scores no grid needs refining, so whatever is counted is the audit's doing.
    site.add_history(labels, scores.round(2), since=DAY)
    read = site.poll()("rows_read_total")
    site.table.update(slice(None), label=1 - labels)
    for _ in range(6):
        metrics = site.poll(after=HOUR)
        assert metrics("rows_read_total") - read <= 2 * (400 + 100)
        read = metrics("rows_read_total")
    assert_window_agrees(site, metrics)


def test_purged_rows_stay_until_they_are_dropped(postgres, random):
    site = postgres
    load_a_day(site, random)
    whole = purge_the_older_half(site)
    assert site.audit(force=True).total == 0
    assert_agrees(site.metrics(), *whole, window="all")
    assert site.audit(drop_purged=True).removed == ROWS // 2
    assert_window_agrees(site, site.metrics())


@pytest.mark.parametrize(("left", "cause"), [(0, "the source is empty"), (10, "would drop 2,390")])
def test_the_audit_does_not_follow_a_table_that_is_being_reloaded(postgres, left, cause, random):
    site = postgres
    load_a_day(site, random)
    site.table.delete(np.arange(ROWS) >= left)
    with pytest.raises(AuditRefusedError, match=cause):
        site.audit()
    assert sum(site.poll().counts(window="all")) == ROWS


def test_a_purge_in_the_period_under_way_does_not_end_its_counting(postgres, random):
    site = postgres
    site.add_history([0, 1], 0.5, since=15 * MINUTE, until=10 * MINUTE)
    site.poll()
    site.table.delete(np.ones(2, bool))
    site.add_history(*probabilities(random, 600), since=5 * MINUTE)
    assert_window_agrees(site, site.poll())


def review_a_month(site, random):
    """Returns the label table, and the labels and scores."""
    labels, scores = probabilities(random, 600, positive_ratio=0.5)
    site.create(label=None, labeled_at=None)
    reviews = site.new_table(id="integer", label="integer", labeled_at="time")
    site.configure({"period": "1d"}, label_source={"table": reviews.name})
    site.add_history(labels, scores, since=30 * DAY)
    reviews.add(id=site.table["id"], label=labels, labeled_at=site.table["predicted_at"])
    site.poll()
    return reviews, labels, scores


@pytest.mark.parametrize("hour", [0, 8])
def test_labels_that_their_table_has_purged_stay(warehouse, hour, random):
    reviews, labels, scores = review_a_month(warehouse, random)
    reviews.delete(reviews["labeled_at"] < (warehouse.now - 20 * DAY) // DAY * DAY + hour * HOUR)
    assert warehouse.audit().total == 0
    assert_agrees(warehouse.metrics(), labels, scores, window="all")


def test_a_sparing_purge_of_labels_may_go_further_than_that_of_their_predictions(postgres, random):
    site = postgres
    reviews, labels, scores = review_a_month(site, random)
    for table, days in ((reviews, 15), (site.table, 20)):
        table.delete((labels == 0) & (np.arange(600) < 600 - 20 * days))
    assert site.audit().total == 0
    assert_agrees(site.metrics(), labels, scores, window="all")


def test_the_latest_update_breaks_a_tie_between_labels(warehouse):
    site = warehouse
    site.create(label=None, labeled_at=None)
    reviews = site.new_table(id="integer", label="integer", labeled_at="date", updated_at="time")
    site.configure(label_source={"table": reviews.name, "columns": {"updated_at": "updated_at"}})
    site.table.add(id=[1, 2, 3], score=0.5, predicted_at=site.now - HOUR)
    reviews.add(id=[1, 2, 3], label=[1, 1, 0], labeled_at=site.now, updated_at=site.now - MINUTE)
    assert site.poll().counts(window="all") == (2, 1)
    reviews.add(id=[1, 2, 3], label=[0, 0, 1], labeled_at=site.now, updated_at=site.now)
    assert site.poll(after=MINUTE).counts(window="all") == (1, 2)


def test_another_label_table_replaces_the_labels_however_young_it_is(postgres, random):
    site = postgres
    _, labels, scores = review_a_month(site, random)
    appeals = site.new_table(id="integer", label="integer", labeled_at="time")
    appeals.add(id=site.table["id"], label=1 - labels, labeled_at=site.now - HOUR)
    site.configure({"period": "1d"}, label_source={"table": appeals.name})
    assert_agrees(site.poll(), 1 - labels, scores, window="all")


def test_a_new_segment_and_threshold_apply_to_history_and_keep_what_was_purged(postgres, random):
    site = postgres
    site.create(channel="text")
    site.configure()
    load_a_day(site, random, channel="web")
    whole = purge_the_older_half(site)
    site.configure(segments=["channel"], thresholds=[0.123, 0.5], windows=["6h", "all"])
    metrics = site.poll()
    assert_agrees(metrics, *whole, window="all")
    recent = hours_old(site) < 6
    assert metrics("flagged_ratio", window="6h", threshold="0.123") == (site.table["score"][recent] >= 0.123).mean()
    assert metrics("segment_positives", window="6h", segment_value="web") == metrics.counts(window="6h")[0]


@pytest.mark.parametrize(("before", "after"), [("rows", "aggregate"), ("aggregate", "rows")])
def test_the_mode_can_change_and_sets_purged_history_aside(postgres, before, after, random):
    site = postgres
    site.configure({"mode": before})
    load_a_day(site, random)
    whole = purge_the_older_half(site)
    site.configure({"mode": after})
    assert_window_agrees(site, site.poll())
    site.configure({"mode": before})
    assert_agrees(site.poll(), *whole, window="all")


def test_periods_that_no_window_needs_are_pruned(postgres, random):
    site = postgres
    site.configure(windows=["1h"], baseline={"roc_auc": 0.85})
    site.add_history(*probabilities(random, ROWS), since=8 * DAY, until=7 * DAY)
    site.poll()
    site.now += 50 * DAY
    site.add_history([0, 1], 0.5, since=45 * DAY, until=44 * DAY)
    site.add_history([0, 1], 0.5, since=MINUTE)
    site.poll()
    site.poll()
    # A version's first week stays, as what its scores are compared with.
    assert site.runner.snapshot.findings.rows == ROWS + 2


@pytest.mark.parametrize("column", ["score", "predicted_at"])
def test_text_that_the_engine_cannot_bin_is_refused_with_the_remedy(postgres, column):
    postgres.create(**{column: "text"})
    postgres.configure()
    with pytest.raises(SourceError, match=f"needs the column {column} .* cast it in a query"):
        postgres.poll()


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ({"url": "sqlite:///other.db"}, "needs PostgreSQL, ClickHouse or Trino"),
        ({"period": "1d"}, "1h is shorter than source.period"),
        ({"period": "1500ms"}, "whole number of seconds"),
    ],
)
def test_a_config_that_cannot_work_is_refused_with_the_reason(site, source, reason):
    site.configure({"mode": "aggregate", "url": "postgresql:///unused", **source}, windows=["1h"])
    with pytest.raises(ConfigError, match=reason):
        load_config(site.path, {})


@pytest.mark.parametrize("mode", ["rows", "aggregate"])
def test_a_missing_table_is_named(warehouse, mode):
    warehouse.configure({"mode": mode, "table": warehouse.table.name + "s"})
    with pytest.raises(SourceError, match=f"no table {warehouse.table.name}s"):
        warehouse.poll()


def test_a_query_that_outlasts_the_timeout_is_ended(warehouse):
    endless = {
        "postgres": "(SELECT count(*) FROM pg_sleep(600))",
        "clickhouse": "(SELECT sum(sipHash64(number)) FROM numbers(1000000000000))",
        "trino": "(SELECT sum(a * b * c) FROM UNNEST(sequence(1, 9999)) x (a), UNNEST(sequence(1, 9999)) y (b), "
        "UNNEST(sequence(1, 9999)) z (c) WHERE a + b + c = 5)",
    }
    warehouse.add_history([1], 0.5, since=HOUR)
    warehouse.configure({"timeout": "1s", "where": f"score < {endless[warehouse.kind]}"})
    with pytest.raises(SourceError, match="within the timeout"):
        warehouse.poll()
