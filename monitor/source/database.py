"""Source databases: one pool of connections for each, shared by the models that read it."""

import threading
from collections import defaultdict
from contextlib import AbstractContextManager

from sqlalchemy import Engine, QueuePool, create_engine, event

from monitor.settings.urls import DatabaseUrl
from monitor.source.databases.clickhouse import ClickHouse
from monitor.source.databases.dialect import Dialect
from monitor.source.databases.duckdb import DuckDB
from monitor.source.databases.mysql import MySQL
from monitor.source.databases.postgresql import PostgreSQL
from monitor.source.databases.sqlite import SQLite
from monitor.source.databases.trino import Trino
from monitor.source.databases.warehouses import BigQuery, Databricks, Redshift, Snowflake, SQLServer
from monitor.source.failures import explain
from monitor.source.session import Session
from monitor.source.transaction import CANCEL_SECONDS, adopt_connection, open_transactions

DIALECTS: dict[str, type[Dialect]] = {
    "postgresql": PostgreSQL,
    "mysql": MySQL,
    "mariadb": MySQL,
    "sqlite": SQLite,
    "clickhousedb": ClickHouse,
    "trino": Trino,
    "duckdb": DuckDB,
    "snowflake": Snowflake,
    "bigquery": BigQuery,
    "databricks": Databricks,
    "redshift": Redshift,
    "mssql": SQLServer,
}
"""By SQLAlchemy's name for the backend. Any other is read with `Dialect` itself."""

# Overflow has no limit, so that a model whose query hangs keeps no other from a connection.
_POOLING = {"poolclass": QueuePool, "pool_size": 4, "max_overflow": -1, "pool_use_lifo": True}

_lock = threading.Lock()
_engines: dict[tuple[DatabaseUrl, int], tuple[Engine, Dialect]] = {}
_users: defaultdict[tuple[DatabaseUrl, int], set["Database"]] = defaultdict(set)


class Database:
    """One user's hold on a source. It connects when first asked for a session."""

    def __init__(self, url: DatabaseUrl, timeout: int) -> None:
        self._url = url
        self._timeout = timeout

    def hold(self) -> "Database":
        """Until this is closed, the connections that others open stay open."""
        with _lock:
            _users[self._url, self._timeout].add(self)
        return self

    def session(self) -> AbstractContextManager[Session]:
        self.hold()
        with _lock:
            if (key := (self._url, self._timeout)) not in _engines:
                _engines[key] = self._create_engine()
            engine, dialect = _engines[key]
        return Session(self._url, engine, dialect, self._timeout).opened()

    def close(self) -> None:
        """The last user to leave closes the connections."""
        key = self._url, self._timeout
        with _lock:
            _users[key].discard(self)
            if not _users[key]:
                del _users[key]
                if key in _engines:
                    _engines.pop(key)[0].dispose()

    def _create_engine(self) -> tuple[Engine, Dialect]:
        dialect = DIALECTS.get(self._url.backend, Dialect)
        try:
            options = dialect.engine_options(self._url.url, self._timeout)
            if "poolclass" not in options:
                options |= _POOLING
            engine = create_engine(self._url.url, pool_reset_on_return=None, **options)
        except Exception as error:
            raise explain(error, self._url, self._timeout) from None
        event.listen(engine, "connect", adopt_connection, insert=True)
        return engine, dialect(engine.dialect)


def abort_queries() -> None:
    """Ends every query that is running now, as far as that can be done within a second."""
    requests = [threading.Thread(target=session.interrupt, daemon=True) for session in open_transactions()]
    for request in requests:
        request.start()
    for request in requests:
        request.join(2 * CANCEL_SECONDS)
