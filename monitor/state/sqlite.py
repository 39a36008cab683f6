"""The state in a SQLite file."""

import sqlite3
import threading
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
    begin_snapshot = "BEGIN"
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
        self._log = Path(f"{self._path}-wal")
        self._durable = durable
        self._lock = FileLock(f"{self._path}.lock", mode=_PRIVATE, thread_local=False, blocking=False)
        self._checkpointing = threading.Lock()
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
        with self._checkpointing:
            self._lock.release(force=True)

    def begin_write(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        # A checkpoint waits for the disk, which a load or a poll need not.
        if not self._checkpointing.locked() and self._log_is_long():
            with suppress(RuntimeError):  # no thread can start, and the upkeep after the poll will do it
                threading.Thread(target=self._checkpoint, name="checkpoint").start()

    def prepare(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(f"PRAGMA page_size = {_PAGE_BYTES}")
        connection.exec_driver_sql(f"PRAGMA journal_mode = {'WAL' if self._durable else 'MEMORY'}")

    def trim_log(self) -> None:
        if self._log_is_long():
            self._checkpoint(cutting=True)

    def _log_is_long(self) -> bool:
        with suppress(OSError):
            return self._log.stat().st_size > _LOG_BYTES
        return False

    def _checkpoint(self, *, cutting: bool = False) -> None:
        """A failure leaves the log as it is, and shows at the next commit if it matters."""
        with self._checkpointing, suppress(sqlite3.Error), closing(self._connect()) as connection:
            # Writers are kept out while this waits for readers, and one of those may be a backup.
            connection.executescript("PRAGMA busy_timeout = 20; PRAGMA wal_checkpoint(PASSIVE)")
            if cutting:
                # Only a log that is written back to its end starts again, and only the write after that cuts the file.
                [[as_it_is]] = connection.execute("PRAGMA user_version")
                connection.executescript(f"PRAGMA wal_checkpoint(RESTART); PRAGMA user_version = {as_it_is}")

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
        # The limit within one large load, whose writes leave the checkpoints in the background no time to catch up.
        connection.execute(f"PRAGMA wal_autocheckpoint = {16 * _LOG_BYTES // _PAGE_BYTES}")
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        # Some builds zero every freed page, which doubles the cost of rewriting a blob.
        connection.execute("PRAGMA secure_delete = OFF")
        return connection
