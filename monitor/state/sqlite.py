"""The state in a SQLite file."""

import sqlite3
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import ClassVar

import sqlalchemy as sa
from filelock import FileLock, Timeout

from monitor.errors import StateError, StateUnfitError
from monitor.state.backend import IF_CORRUPT, IF_FULL, IF_LOCKED, Backend, Remedies

_PRIVATE = 0o600
_PAGE_BYTES = 16_384
_LOG_BYTES = 32 << 20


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
        self._checkpointer = ThreadPoolExecutor(1, "checkpoint")
        self._checkpoint: Future[None] = Future()
        self._checkpoint.set_result(None)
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
        self._checkpointer.shutdown()
        self._lock.release(force=True)

    def begin_write(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        # A checkpoint waits for the disk, which a load or a poll need not.
        with suppress(OSError, RuntimeError):
            if self._checkpoint.done() and Path(f"{self._path}-wal").stat().st_size > _LOG_BYTES:
                self._checkpoint = self._checkpointer.submit(self._write_log_back)

    def begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def prepare(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(f"PRAGMA page_size = {_PAGE_BYTES}")
        connection.exec_driver_sql(f"PRAGMA journal_mode = {'WAL' if self._durable else 'MEMORY'}")

    def _write_log_back(self) -> None:
        """A failure leaves the log as it is, and shows at the next commit if it matters."""
        with closing(self._connect()) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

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
        # In case the checkpoints in the background fall behind.
        connection.execute(f"PRAGMA wal_autocheckpoint = {16 * _LOG_BYTES // _PAGE_BYTES}")
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        # Some builds zero every freed page, which doubles the cost of rewriting a blob.
        connection.execute("PRAGMA secure_delete = OFF")
        return connection
