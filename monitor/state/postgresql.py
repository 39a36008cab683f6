"""The state in PostgreSQL, where replicas on several machines can share it."""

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


class PostgresqlBackend(Backend):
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
        sa.event.listen(self.engine, "connect", self._limit_lock_waits)
        self._holder: sa.Connection | None = None
        self._holder_pid = 0

    def exists(self) -> bool:
        return True

    def try_lock(self) -> bool:
        connection = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        try:
            if not connection.scalar(sa.text(f"SELECT pg_try_advisory_lock({_LOCK_CLASS}, {_SCHEMA})")):
                return False
            # The server must notice a machine that vanished, or its lock would keep the standby out for hours.
            connection.exec_driver_sql(
                "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3"
            )
            self._holder_pid = connection.execute(sa.text("SELECT pg_backend_pid()")).scalar_one()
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

    def begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def prepare(self, connection: sa.Connection) -> None:
        pass

    def _limit_lock_waits(self, driver_connection: Any, _: object) -> None:
        """Reads too: a poll that waited for ever would leave its last figures looking healthy."""
        driver_connection.cursor().execute(f"SET lock_timeout = '{self.lock_seconds}s'")
        driver_connection.commit()
