"""A source that hangs is waited for once."""

import socket
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from monitor.errors import SourceError
from monitor.source.database import Database
from monitor.source.databases.sqlite import SQLite
from monitor.source.failures import SourceTimeoutError
from monitor.times import SECOND
from tests.daemon.servers import Relay


def test_a_locked_sqlite_file_is_waited_for_once(sqlite, monkeypatch):
    sqlite.create()
    waits, begin = [], SQLite.begin
    monkeypatch.setattr(SQLite, "begin", lambda *given: waits.append(1) or begin(*given))
    with closing(sqlite3.connect(sqlite.engine.url.database)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(SourceTimeoutError, match="WAL mode"):
            sqlite.read({"timeout": "100ms"})
    assert len(waits) == 1


def test_a_timeout_is_not_waited_for_again_to_end_the_other_sessions(postgres, monkeypatch):
    rollbacks = []

    def hang(database):
        with database.session() as labels, database.session() as predictions:
            monkeypatch.setattr(labels.engine.dialect, "do_rollback", rollbacks.append)
            relay.mode = "hung"
            predictions.rows("SELECT 1")

    with Relay(postgres.url) as relay:
        url = postgres.model({"url": relay.url}).source.url
        with closing(Database(url, SECOND)) as database, pytest.raises(SourceTimeoutError):
            hang(database)
    assert rollbacks == []


@pytest.mark.parametrize("scheme", ["trino", "clickhousedb"])
def test_a_silent_http_server_is_asked_once(sqlite, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = sa.URL.create(scheme, "reader", host="127.0.0.1", port=silent.getsockname()[1])
        with pytest.raises(SourceError, match="no answer within the timeout"):
            sqlite.read({"url": str(url), "timeout": "100ms"})
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
