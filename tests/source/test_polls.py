"""Polls miss nothing that a timestamp shows, and stop re-reading what has settled."""

import json

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.source import feed as feeds
from monitor.source.cursors import Cursors
from monitor.source.databases import crowded_lookback
from monitor.sync.base import stored_cursors
from monitor.times import ALWAYS, DAY, FOREVER, HOUR, MINUTE, SECOND, Span, to_datetime
from tests.source.tables import NOW, at, gathered, ids

FLOOR = NOW - 30 * DAY
SPELLINGS = {
    "TIME": at,
    "bigint": lambda instant: instant // 1000,
    "varchar(40)": lambda instant: to_datetime(instant).isoformat(),
}


class Follower:
    def __init__(self, feed, spans=(ALWAYS,)):
        self.feed, self.cursors = feed, Cursors()
        self.loaded = ids(feed.read(spans, self.cursors, NOW))

    def poll(self, elapsed):
        return ids(self.feed.changes(self.cursors, NOW + elapsed, FLOOR))


@pytest.fixture
def easily_crowded(monkeypatch):
    for module in (feeds, crowded_lookback):
        monkeypatch.setattr(module, "CROWDED", 50)


def test_new_rows_and_late_labels_are_seen_once_each(source):
    source.create()
    source.add(predicted_at=[at(NOW - 9 * DAY), at(NOW - 8 * DAY), at(NOW - HOUR)])
    follower = Follower(source.feed())
    follower.poll(HOUR)
    source.execute(f"UPDATE p SET label = 1, labeled_at = '{at(NOW + HOUR)}' WHERE id = 1")
    source.add(id=4, predicted_at=at(NOW + HOUR), labeled_at=at(NOW + HOUR))
    batches = follower.feed.changes(follower.cursors, NOW + 2 * HOUR, FLOOR)
    assert sorted(row for batch in batches for row in batch.records["id"].tolist()) == [1, 4]


def test_a_late_commit_is_seen_even_by_a_poll_that_is_long_overdue(source):
    source.create()
    source.add(id=1)
    follower = Follower(source.feed())
    follower.poll(MINUTE)
    source.add(id=[2, 3], predicted_at=[at(NOW - 9 * MINUTE), at(NOW - 11 * MINUTE)])
    assert follower.poll(5 * DAY) == [1, 2]


def test_a_bulk_load_is_not_read_for_ever(source):
    source.create()
    source.add(id=[1, 2, 3], labeled_at=at(NOW))
    follower = Follower(source.feed())
    assert [follower.poll(minutes * MINUTE) for minutes in (1, 11, 12)] == [[1, 2, 3], [1, 2, 3], []]


def test_a_lagging_feed_is_followed(source):
    source.create()
    source.add(id=1, predicted_at=at(NOW - 2 * DAY))
    follower = Follower(source.feed())
    assert [follower.poll(HOUR), follower.poll(2 * HOUR)] == [[1], []]
    source.add(id=2, predicted_at=at(NOW - 2 * DAY + SECOND))
    assert follower.poll(3 * HOUR) == [2]


def test_a_row_from_the_future_drags_nothing(source):
    source.create()
    source.add(predicted_at=[at(NOW), "2099-01-01 00:00:00"])
    follower = Follower(source.feed())
    follower.poll(HOUR)
    source.add(id=3, predicted_at=at(NOW + HOUR))
    assert follower.poll(2 * HOUR) == [2, 3]


def test_an_empty_column_is_read_from_the_floor(source):
    source.create()
    follower = Follower(source.feed())
    source.add(predicted_at=[at(FLOOR - DAY), at(FLOOR)])
    assert follower.poll(HOUR) == [2]


@pytest.mark.parametrize("kind", ["date", "varchar(10)"])
def test_a_date_alone_is_read_until_its_day_is_over(source, kind):
    source.create(predicted_at=kind)
    source.add(id=1, predicted_at="2026-02-16")
    follower = Follower(source.feed({"timezone": "America/New_York"}))
    follower.poll(HOUR)
    follower.poll(17 * HOUR - MINUTE)
    source.add(id=[2, 3], predicted_at=["2026-02-16", "2026-02-17"])
    assert follower.poll(17 * HOUR + MINUTE) == [1, 2, 3]
    source.add(id=4, predicted_at="2026-02-16")
    assert 4 in follower.poll(17 * HOUR + 2 * MINUTE)


def test_a_day_that_is_over_is_left_alone(source):
    source.create(predicted_at="date")
    source.add(predicted_at="2026-02-16")
    follower = Follower(source.feed())
    assert [follower.poll(DAY), follower.poll(DAY + MINUTE)] == [[1], []]


@pytest.mark.parametrize("step", [5 * MINUTE, 3 * HOUR])
def test_a_clock_that_steps_back_loses_nothing(source, step):
    source.create()
    source.add(id=1)
    follower = Follower(source.feed())
    follower.poll(HOUR)
    for row in (2, 3):
        source.add(id=row, predicted_at=at(NOW - step - row * MINUTE))
        assert row in follower.poll(-step + row * SECOND)


def test_the_repeated_hour_of_autumn_is_followed(source):
    change = 20_751 * DAY + HOUR - NOW
    source.create()
    source.add(id=1, predicted_at="2026-10-25 02:59:00")
    follower = Follower(source.feed({"timezone": "Europe/Berlin"}))
    follower.poll(change)
    follower.poll(change + 15 * MINUTE)
    source.add(id=2, predicted_at="2026-10-25 02:20:00")
    assert 2 in follower.poll(change + 21 * MINUTE)


def test_a_later_load_does_not_move_a_cursor_past_unseen_changes(source):
    source.create()
    source.add(predicted_at=[at(NOW), at(NOW - 9 * DAY)], labeled_at=at(NOW))
    follower = Follower(source.feed(), [Span(NOW - DAY, FOREVER)])
    follower.poll(HOUR)
    source.execute(*(f"UPDATE p SET labeled_at = '{at(NOW + 2 * row * HOUR)}' WHERE id = {row}" for row in (1, 2)))
    assert ids(follower.feed.read([Span(FLOOR, NOW - DAY)], follower.cursors, NOW + 5 * HOUR)) == [2]
    assert 1 in follower.poll(5 * HOUR)


def test_cursors_survive_json_and_a_copy_stays_behind(sqlite):
    sqlite.create()
    sqlite.add(id=1)
    follower = Follower(sqlite.feed())
    before = follower.cursors.copy()
    follower.poll(HOUR)
    assert stored_cursors(json.loads(json.dumps(follower.cursors.to_json()))) == follower.cursors != before


@pytest.mark.parametrize("relation", [{"table": "p"}, {"query": "SELECT * FROM p"}], ids=["table", "query"])
@pytest.mark.parametrize("kind", SPELLINGS)
@pytest.mark.usefixtures("easily_crowded")
def test_a_crowded_lookback_is_read_only_where_it_changed(source, relation, kind):
    spell = SPELLINGS[kind]
    source.create(predicted_at=kind)
    source.add(predicted_at=[spell(NOW - row * SECOND // 2) for row in range(400)])
    most = 402 if held_back(source) else 10
    follower = Follower(source.feed(relation))
    assert len(follower.poll(SECOND)) < most
    source.execute("DELETE FROM p WHERE id = 200")
    source.add(id=[500, 501], predicted_at=[spell(NOW - 99 * SECOND - 600_000), spell(NOW + 5 * SECOND)])
    changed = follower.poll(10 * SECOND)
    assert {500, 501} <= set(changed)
    assert len(changed) < most


def held_back(source):
    """Whether an open transaction elsewhere on the server may make old rows look newly written."""
    oldest_open = "(txid_snapshot_xmin(txid_current_snapshot()) % 4294967296)::text::xid"
    sql = f"SELECT bool_or(age(xmin) <= age({oldest_open})) FROM p"
    return source.backend == "postgresql" and source.execute(sql) == [(True,)]


@pytest.mark.usefixtures("easily_crowded")
def test_a_transaction_that_was_open_during_a_crowded_poll_is_seen(postgres):
    postgres.create()
    with postgres.engine.begin() as slow:
        slow.execute(sa.text(f"INSERT INTO p VALUES (0, 0.5, 1, '{at(NOW - MINUTE)}')"))
        postgres.add(id=list(range(1, 100)))
        follower = Follower(postgres.feed())
        assert 0 not in follower.poll(SECOND)
    assert 0 in follower.poll(2 * SECOND)


@pytest.mark.usefixtures("easily_crowded")
def test_polls_keep_a_copy_right_through_random_changes(source):
    rng = np.random.default_rng(5)
    source.create()
    follower, copy, elapsed = Follower(source.feed()), {}, 0
    for _ in range(12):
        elapsed += int(rng.choice([SECOND, MINUTE, 20 * MINUTE]))
        count, late = int(rng.choice([1, 80])), int(rng.integers(0, 9 * MINUTE))
        times = [at(NOW + elapsed - age) for age in rng.integers(0, late, count).tolist()]
        source.add(id=list(range(len(copy), len(copy) + count)), predicted_at=times)
        source.execute(f"UPDATE p SET label = 1, labeled_at = '{times[0]}' WHERE id % 3 = 0 AND label IS NULL")
        records = gathered(follower.feed.changes(follower.cursors, NOW + elapsed, FLOOR))
        copy |= {record["id"]: record.tobytes() for record in records}
        assert b"".join(copy[row] for row in sorted(copy)) == gathered(follower.feed.read([ALWAYS])).tobytes()


def test_a_label_table_without_times_is_read_whole_while_it_is_small(source, monkeypatch):
    monkeypatch.setattr(feeds, "MAX_UNTIMED_ROWS", 2)
    source.execute("CREATE TABLE labels (id integer, label integer)")
    source.add("labels", id=[1, 2], label=1)
    follower = Follower(source.feed(labels=True, label_source={"table": "labels", "columns": {"labeled_at": None}}))
    assert follower.loaded == follower.poll(HOUR) == [1, 2]
    source.add("labels", id=3, label=0)
    assert (follower.poll(HOUR), follower.feed.oldest()) == ([], None)
    assert ids(follower.feed.read([Span(FLOOR, FOREVER)])) == []
