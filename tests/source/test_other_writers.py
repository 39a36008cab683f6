"""A read of PostgreSQL never keeps its owners waiting, and never takes a table that they reloaded for empty."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from monitor.errors import SourceError
from monitor.source.databases import packing, postgresql
from monitor.times import ALWAYS
from tests.source.tables import NOW, at, ids
from tests.support.site import Site

ROWS = list(range(1, 3001))
AT_ONCE = "SET LOCAL lock_timeout = '3s'"
WAITING = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
PARTITIONED = (
    "CREATE TABLE p (id bigint, score float8, label int, predicted_at timestamp, labeled_at timestamp) "
    "PARTITION BY RANGE (id)",
    "CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (2000)",
    "CREATE TABLE high PARTITION OF p FOR VALUES FROM (2000) TO (4000)",
    "CREATE INDEX ON p (predicted_at)",
)
FILL = f"INSERT INTO p SELECT n, 0.5, 1, '{at(NOW)}'::timestamp - n * interval '1 s' FROM generate_series({{}}, 3000) n"


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(packing, "PAGE_ROWS", 64)
    monkeypatch.setattr(postgresql, "PAGE_ROWS", 64)
    monkeypatch.setattr(postgresql, "_BLOCKS_IN_PAGE", 1)


def until_blocked(postgres, work):
    while not postgres.execute(WAITING):
        assert not work.done()


@pytest.mark.parametrize("relation", [{"table": "p"}, {"query": "SELECT * FROM p"}], ids=["by blocks", "by index"])
def test_a_table_may_be_altered_and_written_amid_a_read(postgres, relation):
    postgres.create()
    postgres.execute(FILL.format(1))
    batches = postgres.feed(relation).read([ALWAYS])
    first = next(batches)
    postgres.execute(AT_ONCE, "ALTER TABLE p ADD note text", "INSERT INTO p (id) VALUES (0)")
    assert ids([first, *batches]) == ROWS


def test_a_table_may_be_altered_before_the_second_connection_reads(postgres, monkeypatch):
    postgres.create()
    postgres.execute(FILL.format(1))
    prefetched, connections = postgresql.prefetched, []

    def alter_first(producers, sessions):
        connections.append(len(sessions))
        postgres.execute(AT_ONCE, "ALTER TABLE p ADD note text")
        return prefetched(producers, sessions)

    monkeypatch.setattr(postgresql, "prefetched", alter_first)
    assert (postgres.read()["id"].tolist(), connections) == (ROWS, [2])


def test_a_stream_gives_way_to_whoever_waits_for_it(postgres, monkeypatch):
    monkeypatch.setattr(postgresql, "PAGE_ROWS", 16)
    postgres.create(indexed=False)
    postgres.execute(FILL.format(1))
    batches = postgres.feed({"query": "SELECT * FROM p"}).read([ALWAYS])
    next(batches)
    with ThreadPoolExecutor() as pool:
        altering = pool.submit(postgres.execute, AT_ONCE, "ALTER TABLE p ADD note text")
        until_blocked(postgres, altering)
        with pytest.raises(SourceError, match="gave way"):
            list(batches)
        altering.result()


@pytest.mark.parametrize(
    ("relation", "change"),
    [
        ({"table": "p"}, ["TRUNCATE low", f"{FILL.format(1)} WHERE n < 2000"]),
        ({"query": "SELECT * FROM p"}, ["TRUNCATE p", FILL.format(1)]),
        ({"table": "low"}, ["ALTER TABLE low RENAME TO old", "CREATE TABLE low AS TABLE old"]),
        ({"table": "low"}, ["ALTER TABLE low RENAME TO old", "ALTER TABLE high RENAME TO low"]),
    ],
    ids=["partition", "all", "new table", "swapped"],
)
def test_a_table_that_is_replaced_amid_a_read_is_not_taken_for_empty(postgres, relation, change):
    postgres.execute(*PARTITIONED, FILL.format(1))
    feed = postgres.feed(relation)
    batches = feed.read([ALWAYS])
    next(batches)
    postgres.execute(AT_ONCE, *change)
    with pytest.raises(SourceError, match=r"(low|high) was replaced"):
        list(batches)
    assert len(ids(feed.read([ALWAYS]))) == postgres.execute(f"SELECT count(*) FROM {relation.get('table', 'p')}")[0][0]


def test_upkeep_that_moves_no_rows_disturbs_no_read(postgres):
    postgres.execute(*PARTITIONED, FILL.format(1))
    batches = postgres.feed().read([ALWAYS])
    first = next(batches)
    ahead = "CREATE TABLE ahead PARTITION OF p FOR VALUES FROM (4000) TO (6000)"
    postgres.execute(AT_ONCE, ahead, "CREATE INDEX ON p (id)", "ANALYZE p")
    assert ids([first, *batches]) == ROWS


@pytest.mark.parametrize("mode", ["rows", "aggregate"])
def test_a_poll_that_waited_for_a_reload_counts_the_new_rows(postgres, tmp_path, mode):
    postgres.execute(*PARTITIONED, FILL.format(1))
    with Site(tmp_path, postgres.url) as site, ThreadPoolExecutor() as pool:
        site.configure({"query": "SELECT * FROM p", "mode": mode})
        with postgres.engine.begin() as reload:
            reload.exec_driver_sql(f"TRUNCATE low; {FILL.format(1)} WHERE n < 2000")
            polled = pool.submit(site.poll)
            until_blocked(postgres, polled)
        assert (polled.result()("positives"), polled.result()("poll_failures_total")) == (3000, 0)
