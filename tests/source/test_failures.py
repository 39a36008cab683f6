"""Sessions only read, end in time, heal, and fail with a message that helps and leaks nothing."""

import socket
import sys
import threading
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from monitor.errors import SourceError
from monitor.source.cursors import Cursors
from monitor.source.database import Database, abort_queries
from monitor.source.databases import packing, postgresql
from monitor.times import ALWAYS, DAY, SECOND
from tests.daemon.servers import Relay
from tests.source.tables import NOW, ids

CANARY = "s3cr3t%@canary"
ENDLESS = {
    "postgresql": "(SELECT count(*) FROM pg_sleep(600)) = 1",
    "mysql": f"(SELECT sum(a.id) FROM {', '.join(f'information_schema.collations {name}' for name in 'abcde')}) > id",
    "sqlite": "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n) = 1",
}
SLEEPING = "wait_event = 'PgSleep'"
OTHER_SESSIONS = {
    "postgresql": "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'aucmon'",
    "mysql": "SELECT id FROM information_schema.processlist WHERE db = database() AND id <> connection_id()",
}


@pytest.fixture(params=["postgres", "mariadb"])
def server(request):
    source = request.getfixturevalue(request.param)
    source.create()
    source.add(id=1)
    return source


def with_url(source, **parts):
    return {"url": source.engine.url.set(**parts).render_as_string(hide_password=False)}


def failure(source, relation=None, **settings):
    with pytest.raises(SourceError) as caught:
        source.read(relation, **settings)
    shown = "".join(traceback.format_exception(caught.value, limit=0))
    assert [word for word in ("canary", "://", "SELECT *", "direct cause", "During handling") if word in shown] == []
    return str(caught.value)


def test_a_missing_table_or_column_is_named_with_a_likely_one(source):
    source.create("predictions", labeled_at=None)
    assert "no table prediction: did you mean predictions?" in failure(source, {"table": "prediction"})
    assert "no schema nowhere" in failure(source, {"table": "nowhere.predictions"})
    assert "set labeled_at: null" in failure(source, {"table": "predictions"})
    message = failure(source, {"table": "predictions"}, columns={"score": "scor", "labeled_at": None})
    assert "no column scor, for columns.score: did you mean score?" in message
    assert "correct the SQL" in failure(source, {"query": "SELECT id FROM FROM predictions"})


def test_a_column_that_goes_is_named_and_its_return_heals(source):
    source.create()
    source.add(id=1)
    feed, cursors = source.feed(), Cursors()
    assert ids(feed.changes(cursors, NOW, NOW - DAY)) == [1]
    source.execute("ALTER TABLE p RENAME COLUMN score TO scores")
    with pytest.raises(SourceError, match=r"no column score.*did you mean scores"):
        ids(feed.changes(cursors, NOW, NOW - DAY))
    source.execute("ALTER TABLE p RENAME COLUMN scores TO score")
    assert ids(feed.changes(cursors, NOW, NOW - DAY)) == [1]


def test_a_missing_sqlite_file_is_not_created(sqlite, tmp_path):
    assert "no SQLite file" in failure(sqlite)
    assert list(tmp_path.iterdir()) == []


def test_a_sqlite_file_whose_wal_cannot_be_made_says_so(sqlite, tmp_path):
    sqlite.execute("PRAGMA journal_mode = WAL")
    sqlite.create()
    sqlite.engine.dispose()
    (tmp_path / "source.db-wal").mkdir()  # stops root too, as a folder's permissions would not
    assert "let aucmon write to its folder" in failure(sqlite)


def test_a_missing_driver_names_the_extra(sqlite, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "aucmon[postgres]" in failure(sqlite, {"url": "postgres://user:canary@127.0.0.1/none"})
    assert "knows no nosuchbase" in failure(sqlite, {"url": "nosuchbase://user:canary@127.0.0.1/none"})


def test_a_bad_login_or_address_leaks_no_password(server):
    assert "user and password" in failure(server, with_url(server, username="nobody_at_all", password=CANARY))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = with_url(server, host="127.0.0.1", port=closed.getsockname()[1], password=CANARY)
        assert "server is up" in failure(server, url)


def test_sessions_cannot_write(source):
    source.create()
    held = Database(source.model().source.url, 10 * SECOND)
    source.callback(held.close)
    for statement in ("INSERT INTO p (id) VALUES (1)", "DROP TABLE p"):
        with pytest.raises(SourceError, match="only read"), held.session() as session:
            session.rows(statement)


def test_a_role_with_select_alone_suffices(server, monkeypatch):
    monkeypatch.setattr(packing, "PAGE_ROWS", 64)
    monkeypatch.setattr(postgresql, "PAGE_ROWS", 64)
    monkeypatch.setattr(postgresql, "_BLOCKS_IN_PAGE", 1)
    server.add(id=list(range(2, 1001)))
    server.create("secret")
    server.execute("CREATE VIEW shown AS SELECT * FROM p")
    name = f"reader_{uuid.uuid4().hex[:12]}"
    if server.backend == "postgresql":
        server.execute(f"CREATE USER {name} PASSWORD '{CANARY}' CONNECTION LIMIT 1", f"GRANT SELECT ON p TO {name}")
        server.callback(server.execute, f"DROP OWNED BY {name}", f"DROP USER {name}")
    else:
        server.execute(f"CREATE USER {name} IDENTIFIED BY '{CANARY}'", f"GRANT SELECT ON p TO {name}")
        server.callback(server.execute, f"DROP USER {name}")
    server.execute(f"GRANT SELECT ON shown TO {name}")
    url = with_url(server, username=name, password=CANARY)
    for relation in ({"table": "p"}, {"table": "shown"}, {"query": "SELECT * FROM shown"}):
        assert len(server.read(url | relation)) == 1000
    assert "grant SELECT" in failure(server, url | {"table": "secret"})


def test_a_timeout_ends_the_query(source):
    source.create()
    source.add(id=1)
    assert "timeout of 0.2s" in failure(source, {"where": ENDLESS[source.backend], "timeout": "200ms"})
    source.execute("DROP TABLE p")  # waits for as long as the query runs


@pytest.mark.parametrize("streamed", [False, True])
def test_aborting_ends_the_query_and_the_wait(source, streamed):
    source.create()
    source.add(id=1)
    held, started = Database(source.model().source.url, 20 * SECOND), threading.Event()
    source.callback(held.close)

    def wait():
        with held.session() as session:
            session.rows("SELECT id FROM p")
            started.set()
            sql = f"SELECT id FROM p WHERE {ENDLESS[source.backend]}"
            return list(session.stream(sql, 10)) if streamed else session.rows(sql)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(wait)
        started.wait()
        while source.backend == "postgresql" and not source.execute(f"{OTHER_SESSIONS[source.backend]} AND {SLEEPING}"):
            assert not waiting.done()
        abort_queries()
        assert "stopped on request" in str(waiting.exception())
    source.execute("DROP TABLE p")  # waits for as long as the query runs


def test_a_frozen_server_ends_the_wait_and_a_thawed_one_heals(server):
    with Relay(server.url) as relay:
        feed = server.feed({"url": relay.url, "timeout": "1s"})
        assert ids(feed.read([ALWAYS])) == [1]
        relay.mode = "hung"
        with pytest.raises(SourceError, match="no answer within the timeout"):
            ids(feed.read([ALWAYS]))
        relay.mode = "up"
        assert ids(feed.read([ALWAYS])) == [1]
        feed.close()


def test_a_server_that_never_greets_ends_the_wait(server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = with_url(server, host="127.0.0.1", port=silent.getsockname()[1], password=CANARY)
        assert "no answer within the timeout" in failure(server, url | {"timeout": "100ms"})


def test_models_share_a_connection_and_a_dropped_one_is_made_again(server):
    feeds = [server.feed() for _ in range(5)]
    assert [ids(feed.read([ALWAYS])) for feed in feeds] == [[1]] * 5
    [[session]] = server.execute(OTHER_SESSIONS[server.backend])
    with server.engine.connect() as connection:
        end = "SELECT pg_terminate_backend({}, 5000)" if server.backend == "postgresql" else "KILL {}"
        connection.execute(sa.text(end.format(session)))
    assert ids(feeds[0].read([ALWAYS])) == [1]
