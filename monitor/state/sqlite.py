"""The state in a SQLite file."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import sqlalchemy as sa
from filelock import FileLock, Timeout

from monitor.errors import StateError, StateUnfitError
from monitor.state.backend import IF_CORRUPT, IF_FULL, IF_LOCKED, Backend, Remedies

_PRIVATE = 0o600


class SqliteBackend(Backend):
    remedies: ClassVar[Remedies] = {
        "not a database|malformed": (StateUnfitError, f"it is corrupt, or not aucmon's, and {IF_CORRUPT}"),
        "disk is full|no space|quota|disk i/o": (StateError, IF_FULL),
        "readonly|read-only file|permission denied|unable to open|no such file": (
            StateUnfitError,
            "let aucmon's user write to it and to its folder",
        ),
        "locked": (StateError, IF_LOCKED),
    }

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self._path = path.resolve()
        self._durable = durable
        self._lock = FileLock(f"{self._path}.lock", mode=_PRIVATE, thread_local=False, blocking=False)
        self.engine = sa.create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=sa.QueuePool,
            pool_size=4,
            max_overflow=-1,
            hide_parameters=True,
        )

    def exists(self) -> bool:
        return self._path.exists()

    def try_lock(self) -> bool:
        try:
            self._lock.acquire()
        except Timeout:
            return False
        # Opening an existing file here would, on closing, drop the locks that SQLite holds on it in this process.
        if not self.exists():
            self._path.touch(_PRIVATE)
        # A restored backup has the mode that it was copied with.
        for ending in ("", "-wal", "-shm"):
            with suppress(OSError):
                file = Path(f"{self._path}{ending}")
                file.chmod(file.stat().st_mode & _PRIVATE)
        return True

    def holds_lock(self, connection: sa.Connection) -> bool:
        return self._lock.is_locked and self.exists()

    def unlock(self) -> None:
        self._lock.release(force=True)

    def begin_write(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def prepare(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("PRAGMA page_size = 8192")
        connection.exec_driver_sql(f"PRAGMA journal_mode = {'WAL' if self._durable else 'MEMORY'}")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw",
            uri=True,
            timeout=self.lock_seconds,
            isolation_level=None,
            check_same_thread=False,
        )
        # NORMAL can lose the last commits to a power cut, but never half of one, and the next poll reads them again.
        connection.execute(f"PRAGMA synchronous = {'NORMAL' if self._durable else 'OFF'}")
        connection.execute("PRAGMA wal_autocheckpoint = 8192")
        connection.execute("PRAGMA journal_size_limit = 134217728")
        # Some builds zero every freed page, which doubles the cost of rewriting a blob.
        connection.execute("PRAGMA secure_delete = OFF")
        return connection
