"""The state in PostgreSQL, where replicas on several machines can share it.

Behind a pooler such as PgBouncer, nothing outlasts a transaction: no lock, setting or prepared statement.
"""

from typing import Any, ClassVar

import sqlalchemy as sa

from monitor.errors import StateError, StateUnfitError
from monitor.state.backend import IF_CORRUPT, IF_FULL, IF_LOCKED, Backend, Remedies

_LOCK_CLASS = 0x6175636D  # "aucm"
_SCHEMA = "(hashtext(coalesce(current_schema(), '')) & 2147483647)"
_PATIENCE = {
    "connect_timeout": 10,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
_WHILE_HOLDING = """VALUES
    ('tcp_keepalives_idle', '5'), ('tcp_keepalives_interval', '2'), ('tcp_keepalives_count', '3'),
    ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'), ('transaction_timeout', '0')"""
"""The server must notice a machine that vanished, or its lock would keep the standby out for hours, and must not end
a holder for being idle. Older servers lack some of these settings."""


class PostgresqlBackend(Backend):
    begin_snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    remedies: ClassVar[Remedies] = {
        "invalid page|missing chunk": (StateUnfitError, f"it is corrupt, and {IF_CORRUPT}"),
        "no space|quota": (StateError, IF_FULL),
        "lock timeout": (StateError, IF_LOCKED),
        "read-only transaction": (StateError, "point `state` at a primary that takes writes"),
        "permission denied for": (StateUnfitError, "grant its user CREATE on the schema and all on aucmon's tables"),
        "authentication|password": (StateError, "check the user and password in `state`"),
    }

    def __init__(self, url: sa.URL) -> None:
        options = {name: value for name, value in _PATIENCE.items() if name not in url.query}
        try:
            self.engine = sa.create_engine(
                url, connect_args=options, pool_size=4, max_overflow=16, pool_pre_ping=True, hide_parameters=True
            )
        except (ImportError, sa.exc.NoSuchModuleError):
            raise StateError(
                "the state's PostgreSQL driver is missing: install aucmon with the postgres extra"
            ) from None
        sa.event.listen(self.engine, "connect", _notice_pooler)
        sa.event.listen(self.engine, "begin", self._limit_lock_waits)
        self._holder: sa.Connection | None = None
        self._holder_pid = 0

    def try_lock(self) -> bool:
        connection = self.engine.connect()
        try:
            # A pooler may hand its session to others between transactions, so there the lock's transaction stays open.
            pooled = connection.info["pooled"]
            take = "pg_try_advisory_xact_lock" if pooled else "pg_try_advisory_lock"
            # A stricter level would keep its snapshot, and with it every dead row of the database.
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            if not connection.scalar(sa.text(f"SELECT {take}({_LOCK_CLASS}, {_SCHEMA})")):
                return False
            connection.exec_driver_sql(
                f"SELECT set_config(name, wanted, {pooled}) FROM ({_WHILE_HOLDING}) w (name, wanted) "
                "JOIN pg_settings USING (name)"
            )
            self._holder_pid = connection.execute(sa.text("SELECT pg_backend_pid()")).scalar_one()
            if not pooled:
                connection.commit()
            self._holder = connection
            return True
        finally:
            if self._holder is not connection:
                connection.close()

    def holds_lock(self, connection: sa.Connection) -> bool:
        held = (
            f"SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = {_LOCK_CLASS} AND granted AND pid = :pid"
        )
        return connection.scalar(sa.text(held), {"pid": self._holder_pid}) is not None

    def unlock(self) -> None:
        holder, self._holder, self._holder_pid = self._holder, None, 0
        if holder is not None:
            holder.invalidate()
            holder.close()

    def begin_write(self, connection: sa.Connection) -> None:
        # A frozen writer's open transaction must not hold up the one that takes over.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '15s'")

    def _limit_lock_waits(self, connection: sa.Connection) -> None:
        """Reads too: a poll that waited for ever would leave its last figures looking healthy."""
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{self.lock_seconds}s'")


def _notice_pooler(driver_connection: Any, entry: sa.pool.ConnectionPoolEntry) -> None:
    entry.info["pooled"] = _is_pooled(driver_connection)
    if entry.info["pooled"] and hasattr(driver_connection, "prepare_threshold"):
        driver_connection.prepare_threshold = None  # the next transaction may run in another session


def _is_pooled(driver_connection: Any) -> bool:
    """A pooler greets its client with a process id of its own making."""
    cursor = driver_connection.cursor()
    cursor.execute("SELECT pg_backend_pid()")
    [pid] = cursor.fetchone()
    driver_connection.rollback()
    return bool(pid != driver_connection.info.backend_pid)
