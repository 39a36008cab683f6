"""A scan of SQLite in packed ranges gives what its driver gives cell by cell, and from one snapshot."""

import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest

from monitor.source.databases import sqlite_scan
from monitor.source.transaction import Transaction
from monitor.times import ALWAYS, FOREVER, SECOND, UNDATED, Span
from tests.source.tables import NOW, at

SETTINGS = {"segments": ["town"]}
USUAL = {"id": 7, "score": 0.1, "label": 1, "predicted_at": at(NOW), "labeled_at": None, "town": "Bern"}
ODD = [
    *(None, 0, 1, -(2**63), 2**63 - 1, 2**53 + 1, NOW // SECOND, NOW / SECOND + 0.25, 1.0, -0.0, 1e-30, 1e300, np.inf),
    *("", " ", "1", " 1 ", "007", "1.50", "a,b", "a\x1fb", "a\0b", "Zoë\N{NO-BREAK SPACE}", at(NOW), "20260216"),
    *(b"", b"1", b"\0", b"\xff", b"sixteen letters."),
]


@pytest.fixture(autouse=True)
def connections(sqlite, monkeypatch):
    """How many each scan used."""
    sqlite.execute("PRAGMA journal_mode = WAL")
    monkeypatch.setattr(sqlite_scan, "PAGE_ROWS", 4)
    prefetched, counts = sqlite_scan.prefetched, []
    monkeypatch.setattr(sqlite_scan, "prefetched", lambda *both: counts.append(len(both[1])) or prefetched(*both))
    return counts


@pytest.mark.parametrize("declared", ["", "text", "numeric", "real"])
@pytest.mark.parametrize("column", USUAL)
def test_any_value_alone_or_among_others(sqlite, connections, column, declared):
    sqlite.execute(f"CREATE TABLE p ({', '.join(f'{name} {declared * (name == column)}' for name in USUAL)})")
    usual = USUAL[column]
    values = [value for odd in ODD for value in (*[odd] * 4, usual, odd, None, usual, odd, usual, None, odd)]
    sqlite.add(**USUAL | {"id": list(range(len(values)))} | {column: values})
    scanned, plain = sqlite.read(**SETTINGS), sqlite.read({"query": "SELECT * FROM p"}, **SETTINGS)
    assert (scanned.tobytes(), connections) == (plain.tobytes(), [2])


def test_floats_are_packed_exactly(sqlite, monkeypatch):
    monkeypatch.setattr(sqlite_scan, "PAGE_ROWS", 500)
    monkeypatch.delattr(sqlite_scan.Cells, "of_objects")
    rng, edges = np.random.default_rng(0), 2.0 ** np.arange(-59, 36)
    sizes = np.concatenate([2 ** rng.uniform(-60, 36, 3000), edges, np.nextafter(edges, 0), np.nextafter(edges, 1e99)])
    scores = [0, 2.0**36, *sizes.tolist(), *(-sizes).tolist()]
    sqlite.create()
    sqlite.add(score=scores)
    assert sqlite.read()["score"].ravel().tolist() == scores


def test_rowids_may_be_far_apart_and_rows_outside_the_spans_stay_out(sqlite, connections):
    keys = [-(2**63), -5, *range(1, 20), *(2**power for power in range(20, 63)), 2**63 - 1]
    sqlite.create(id="integer PRIMARY KEY", indexed=False)
    sqlite.add(id=keys, predicted_at=[at(NOW - (key % 3 == 1)) for key in keys])
    records = sqlite.read({"where": "id <> 3"}, [UNDATED, Span(NOW, FOREVER)])
    assert (records["id"].tolist(), connections) == ([key for key in keys if key % 3 != 1 and key != 3], [2])


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE VIEW other AS SELECT * FROM p WHERE id > 0",
        "CREATE TABLE other AS SELECT *, NULL AS _rowid_ FROM p",
        "CREATE TABLE other (id PRIMARY KEY, score, label, predicted_at, labeled_at) WITHOUT ROWID",
    ],
    ids=["view", "hidden", "without"],
)
def test_what_has_no_rowid_is_read_whole(sqlite, statement):
    sqlite.create(id="integer PRIMARY KEY")
    sqlite.add(id=list(range(1, 20)))
    sqlite.execute(statement, *["INSERT INTO other SELECT * FROM p"] * ("WITHOUT" in statement))
    assert sqlite.read({"table": "other"})["id"].tolist() == list(range(1, 20))


def test_a_collation_that_only_the_writer_has_is_not_needed(sqlite):
    with closing(sqlite3.connect(sqlite.engine.url.database)) as writer, writer:
        writer.create_collation("own", lambda left, right: 0)
        writer.execute("CREATE TABLE p (id text COLLATE own, score, label, predicted_at, labeled_at)")
        writer.executemany("INSERT INTO p VALUES (?, 0.5, 1, ?, NULL)", [(row, at(NOW)) for row in range(20)])
    assert sqlite.read()["id"].tolist() == list(range(20))


def test_a_write_between_the_connections_leaves_the_scan_to_one(sqlite, connections, monkeypatch):
    with_others = Transaction.with_others

    @contextmanager
    def then_write(session, count):
        with with_others(session, count) as sessions:
            sqlite.execute("UPDATE p SET score = 2")
            yield sessions

    monkeypatch.setattr(Transaction, "with_others", then_write)
    sqlite.create()
    sqlite.add(id=list(range(50)))
    assert (sqlite.read()["score"].ravel().tolist(), connections) == ([2] * 50, [1])


def test_an_abandoned_scan_lets_go_of_both_connections(sqlite, connections):
    sqlite.create()
    sqlite.add(id=list(range(200)))
    with closing(sqlite.feed().read([ALWAYS])) as batches:
        next(batches)
    sqlite.execute("UPDATE p SET score = 2")
    [[is_blocked, *_]] = sqlite.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert (is_blocked, connections) == (0, [2])
