"""Naming a relation, and the ways of reading it."""

import threading

import numpy as np
import pytest

from monitor.errors import SourceError
from monitor.source import database
from monitor.source.catalog import describe
from monitor.source.cursors import Cursors
from monitor.source.databases import packing, postgresql, sqlite_scan
from monitor.source.transaction import Transaction
from monitor.times import ALWAYS, DAY, FOREVER, HOUR, MINUTE, SECOND, UNDATED, Span
from tests.source.tables import NOW, Source, at, gathered, ids

SETTINGS = {"columns": {"weight": "w"}, "segments": ["town"]}
SPANS = [UNDATED, Span(NOW - 900 * SECOND, NOW - 600 * SECOND), Span(NOW - 500 * SECOND, FOREVER)]


def fill(source, rows=1500, **options):
    """Untidy rows out of time order, of which a third share one time."""
    rng = np.random.default_rng(1)

    def some_null(values):
        return np.where(rng.random(rows) < 0.1, None, np.array(values, object)).tolist()

    ages = np.where(rng.random(rows) < 0.3, 100 * SECOND, rng.integers(0, 1000 * SECOND, rows)).tolist()
    source.create(w="decimal(6, 2)", town="varchar(20)", **options)
    source.add(
        id=[2**62 + row for row in range(rows)],
        score=some_null(rng.random(rows)),
        label=some_null(rng.integers(0, 3, rows)),
        predicted_at=some_null([at(NOW - age) for age in ages]),
        labeled_at=some_null([at(NOW - age // 2) for age in ages]),
        w=some_null(rng.integers(-5, 100, rows) / 4),
        town=some_null(rng.choice(["Zürich", "a,b", "it's", "", "50%\n\\"], rows)),
    )


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    with Source(f"sqlite:///{tmp_path_factory.mktemp('source')}/expected.db") as sqlite:
        fill(sqlite)
        records = sqlite.read(**SETTINGS)
    assert len(records) == 1500
    return records[[any(start <= time < end for start, end in SPANS) for time in records["time"]]]


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(packing, "PAGE_ROWS", 64)
    monkeypatch.setattr(postgresql, "PAGE_ROWS", 64)
    monkeypatch.setattr(sqlite_scan, "PAGE_ROWS", 64)
    monkeypatch.setattr(postgresql, "_BLOCKS_IN_PAGE", 2)


def test_one_packed_query_gives_the_same_bytes_everywhere(source, expected):
    fill(source)
    assert source.read(spans=SPANS, **SETTINGS).tobytes() == expected.tobytes()


@pytest.mark.parametrize("relation", [{"table": "p"}, {"query": "SELECT * FROM p"}], ids=["table", "query"])
@pytest.mark.parametrize(
    "options", [{}, {"indexed": False}, {"id": "bigint PRIMARY KEY"}], ids=["indexed", "unindexed", "keyed"]
)
@pytest.mark.usefixtures("small_pages")
def test_pages_and_streams_give_the_same_bytes(source, expected, relation, options):
    fill(source, **options)
    assert source.read(relation, SPANS, **SETTINGS).tobytes() == expected.tobytes()


@pytest.mark.usefixtures("small_pages")
def test_a_load_of_the_newest_rows_does_not_scan_the_history_before_them(postgres, monkeypatch):
    postgres.create()
    postgres.add(id=list(range(20_000)), predicted_at=[at(NOW - age * SECOND) for age in range(20_000, 0, -1)])
    postgres.execute("ANALYZE p")
    scanned, rows = [], Transaction.rows

    def metered(session, sql):
        found = rows(session, sql)
        scanned.extend(*rows(session, "SELECT pg_stat_get_xact_tuples_returned('p'::regclass)"))
        return found

    feed = postgres.feed()
    feed.oldest()
    monkeypatch.setattr(Transaction, "rows", metered)
    assert len(ids(feed.read([UNDATED, Span(NOW - 2000 * SECOND, FOREVER)]))) >= 2000
    assert scanned[-1] - scanned[0] < 2000


def test_the_plain_path_gives_the_same_bytes(source, expected, monkeypatch):
    monkeypatch.setattr(database, "DIALECTS", {})
    fill(source)
    assert source.read(spans=SPANS, **SETTINGS).tobytes() == expected.tobytes()


def test_the_plain_path_learns_a_columns_kind_once_it_holds_something(source, monkeypatch):
    monkeypatch.setattr(database, "DIALECTS", {})
    source.create()
    feed, cursors = source.feed(), Cursors()
    assert (ids(feed.read([ALWAYS], cursors, NOW)), feed.oldest()) == ([], None)
    source.add(labeled_at=at(NOW))
    assert (ids(feed.changes(cursors, NOW, NOW - DAY)), feed.oldest()) == ([1], NOW)


def test_a_packed_page_that_the_server_cuts_short_is_read_again(mariadb, expected, monkeypatch):
    monkeypatch.setattr("monitor.source.databases.mysql._MAX_PACKED_BYTES", 1000)
    fill(mariadb)
    assert mariadb.read(spans=SPANS, **SETTINGS).tobytes() == expected.tobytes()


@pytest.mark.usefixtures("small_pages")
def test_one_read_is_one_snapshot(source, expected):
    if source.backend == "sqlite":
        source.execute("PRAGMA journal_mode = WAL")
    fill(source)
    batches = source.feed(**SETTINGS).read(SPANS)
    first = next(batches)
    source.execute("UPDATE p SET score = 2")
    assert gathered([first, *batches]).tobytes() == expected.tobytes()


def test_a_long_read_of_sqlite_without_wal_lets_its_writers_in(sqlite, expected, monkeypatch):
    monkeypatch.setattr("monitor.source.databases.sqlite._ROWS_READ_UNDER_LOCK", 100)
    monkeypatch.setattr(sqlite_scan, "PAGE_ROWS", 64)
    fill(sqlite)
    batches = sqlite.feed(**SETTINGS).read(SPANS)
    first = next(batches)
    sqlite.execute("PRAGMA busy_timeout = 0", "UPDATE p SET score = 2")
    assert gathered([first, *batches]).tobytes() == expected.tobytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("relation", [{"table": "p"}, {"query": "SELECT * FROM p"}], ids=["table", "query"])
@pytest.mark.usefixtures("small_pages")
def test_an_abandoned_read_leaves_no_lock_or_thread(source, relation):
    fill(source, indexed=False)
    feed, cursors = source.feed(relation), Cursors()
    batches = feed.read([ALWAYS], cursors, NOW)
    next(batches)
    batches.close()
    for thread in threading.enumerate():
        if thread.name == "prefetch":
            thread.join()
    source.execute("ALTER TABLE p ADD COLUMN extra integer")
    assert (cursors, len(ids(feed.read([ALWAYS])))) == (Cursors(), 1500)


def test_very_many_spans(source):
    source.create()
    source.add(predicted_at=[at(NOW + minutes * MINUTE) for minutes in range(600)])
    spans = [Span(NOW + minutes * MINUTE, NOW + minutes * MINUTE + 1) for minutes in range(0, 600, 2)]
    assert source.read(spans=spans)["id"].tolist() == list(range(1, 601, 2))
    assert not len(source.read(spans=[]))


def test_sql_is_sent_as_written(source):
    source.create(town="varchar(20)")
    source.add(town=["50% :off", "5 :off", "x", "y"])
    condition = "town LIKE '5%:off' OR id = 3 -- not the last"
    assert source.read({"where": condition})["id"].tolist() == [1, 2, 3]
    assert source.read({"query": f"SELECT * FROM p WHERE {condition}", "where": "id > 1"})["id"].tolist() == [2, 3]
    assert not len(source.read({"where": condition}, [Span(NOW + DAY, FOREVER)]))


def test_names_match_exactly_or_else_in_any_case(source):
    quote = "`" if source.backend == "mysql" else '"'
    source.create()
    source.add(score=0.25)
    view = 'CREATE VIEW "My View" AS SELECT id AS "ID", score AS "p(%)", label, predicted_at, labeled_at FROM p'
    source.execute(view.replace('"', quote))
    schema = {"sqlite": "main", "postgresql": "PUBLIC", "mysql": source.engine.url.database}[source.backend]
    for table in ("My View", "my view", '"My View"', f"{schema}.MY VIEW"):
        assert source.read({"table": table}, columns={"score": "P(%)"})["score"].tolist() == [[0.25]]


def test_a_changed_column_type_is_not_misread(postgres):
    postgres.create(score="integer")
    feed, cursors = postgres.feed(), Cursors()
    assert ids(feed.changes(cursors, NOW, NOW - DAY)) == []
    postgres.execute("ALTER TABLE p ALTER score TYPE double precision")
    postgres.add(score=0.25)
    with pytest.raises(SourceError):
        ids(feed.changes(cursors, NOW, NOW - DAY))
    assert gathered(feed.changes(cursors, NOW, NOW - DAY))["score"].tolist() == [[0.25]]


def test_the_oldest_time_ignores_where_and_stand_ins(source):
    source.create()
    feed = source.feed({"where": "id = 1"})
    assert feed.oldest() is None
    source.add(predicted_at=[at(NOW), at(NOW - DAY), at(0), None])
    assert feed.oldest() == NOW - DAY


def test_the_oldest_text_time_is_not_the_lowest_text(source):
    source.create(predicted_at="varchar(40)")
    source.add(predicted_at=["2020-99-99", "2026-02-16T12:00:00Z", "2026-02-16T20:00:00+09:00", f"{NOW // SECOND}"])
    assert source.feed().oldest() == NOW - HOUR
    source.add(id=9, predicted_at=f"{(NOW - DAY) // SECOND}")
    assert source.feed().oldest() == NOW - DAY


def test_an_index_is_noticed(source):
    fill(source)
    named = source.model().source
    held = database.Database(named.url, named.timeout)
    source.callback(held.close)
    relation = describe(held, named)
    with held.session() as session:
        indexed = [column.name for column in relation.columns if session.dialect.has_index(session, relation, column)]
    assert indexed == ["predicted_at", "labeled_at"]


@pytest.mark.parametrize(
    "setting",
    [
        "sql_mode = 'ANSI,ONLY_FULL_GROUP_BY,NO_BACKSLASH_ESCAPES,TRADITIONAL,HIGH_NOT_PRECEDENCE'",
        "sql_select_limit = 10",
        "character_set_connection = latin1, time_zone = '+09:00', group_concat_max_len = 4, sql_auto_is_null = 1",
    ],
    ids=["modes", "row limit", "others"],
)
@pytest.mark.usefixtures("small_pages")
def test_a_mariadb_servers_own_settings_change_nothing(mariadb, expected, setting):
    fill(mariadb)
    url = mariadb.engine.url.update_query_dict({"init_command": f"SET {setting}"}).render_as_string(False)
    assert mariadb.read({"url": url}, SPANS, **SETTINGS).tobytes() == expected.tobytes()


@pytest.mark.parametrize("indexed", [False, True])
def test_many_spans_of_text_give_their_rows_and_no_others(sqlite, indexed):
    sqlite.create(indexed=indexed)
    sqlite.add(id=list(range(200)), predicted_at=[at(NOW - row * HOUR) for row in range(200)])
    spans = [Span(NOW - row * HOUR, NOW - (row - 2) * HOUR) for row in range(10, 200, 29)]
    assert sqlite.read(spans=spans)["id"].tolist() == [row - later for row in range(10, 200, 29) for later in (1, 0)]
