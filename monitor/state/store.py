"""The connection to the state: who may write, transactions, and failures in the user's terms."""

import itertools
import re
import sqlite3
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from monitor.errors import LockLostError, StateError
from monitor.settings.urls import DatabaseUrl
from monitor.state import tables
from monitor.state.backend import Backend
from monitor.state.migration import REVISIONS, migrate, revision_of
from monitor.state.postgresql import PostgresqlBackend
from monitor.state.sqlite import SqliteBackend

# The shared row lock makes a takeover wait until the transaction has ended.
_TOKEN = sa.select(tables.writer.c.token).with_for_update(read=True)


class Store:
    def __init__(self, url: DatabaseUrl, *, durable: bool = True) -> None:
        self._url = url
        self._backend: Backend = (
            SqliteBackend(Path(url.url.database or ""), durable=durable)
            if url.backend == "sqlite"
            else PostgresqlBackend(url.url)
        )
        self._token: str | None = None
        self._blob_ids = itertools.count()
        self._snapshot: sa.Connection | None = None
        # SQLite has one writer at a time, and waiting here is fair and prompt where its own busy loop is neither.
        self._turn = threading.RLock()

    @classmethod
    @contextmanager
    def scratch(cls) -> Iterator[Self]:
        """A state that lasts as long as the block, for work that must leave the real one alone."""
        with tempfile.TemporaryDirectory(prefix="aucmon-") as folder:
            store = cls(DatabaseUrl.parse("sqlite:///scratch.db", Path(folder)), durable=False)
            try:
                store.become_writer()
                yield store
            finally:
                store.close()

    def become_writer(self) -> bool:
        """Take the lock and migrate, or return False if another process is the writer."""
        with self._explained():
            if not self._backend.try_lock():
                return False
            try:
                self._take_over()
            except BaseException:
                self._backend.unlock()
                raise
        return True

    def confirm_writer(self) -> None:
        with self.reading() as connection:
            self._confirm(connection)

    def close(self) -> None:
        """For good: whoever still holds this store can commit nothing."""
        self._token = None
        self._backend.unlock()
        self._backend.engine.dispose()

    def is_current(self) -> bool:
        """Whether there is a state in this release's format. Creates nothing."""
        return self.format() == REVISIONS[-1]

    def format(self) -> str | None:
        """None if there is no state yet. Only a writer migrates an older one."""
        if not self._backend.exists():
            return None
        with self.reading() as connection:
            return revision_of(connection)

    def trim_log(self) -> None:
        self._backend.trim_log()

    def new_blob_id(self) -> int:
        return next(self._blob_ids)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        engine, snapshot = self._backend.engine, self._snapshot
        with self._explained(), nullcontext(snapshot) if snapshot else engine.connect() as connection:
            yield connection

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Within the block, reads see the state as it is now, whatever the writer does meanwhile."""
        with self.reading() as connection:
            connection.exec_driver_sql(self._backend.begin_snapshot)
            self._snapshot = connection
            try:
                yield
            finally:
                self._snapshot = None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that commits only while this process is the writer."""
        with self.transaction() as connection:
            yield connection
            self._confirm(connection)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """For the one table that any process may write: requests to the writer."""
        with self._explained(), self._turn, self._backend.engine.begin() as connection:
            self._backend.begin_write(connection)
            yield connection

    def _take_over(self) -> None:
        with self._backend.engine.connect() as connection:
            revision_of(connection)  # refuses a newer format before anything is written
            self._backend.prepare(connection)
        token = uuid.uuid4().hex
        with self.transaction() as connection:
            migrate(connection)
            connection.execute(tables.writer.delete())
            connection.execute(tables.writer.insert().values(token=token))
            # What an earlier writer took on but never answered is open again.
            connection.execute(tables.requests.update().filter_by(answer=tables.TAKEN).values(answer=None))
            self._blob_ids = itertools.count((connection.scalar(sa.func.max(tables.blobs.c.id).select()) or 0) + 1)
        self._token = token

    def _confirm(self, connection: sa.Connection) -> None:
        token = connection.scalar(_TOKEN)
        if token is None or token != self._token or not self._backend.holds_lock(connection):
            raise LockLostError("this process has lost the state's lock, and commits nothing until it has it again")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, sqlite3.Error, OSError) as error:
            said = " ".join(self._url.redact(str(getattr(error, "orig", None) or error)).split())[:300]
            remedies = (remedy for words, remedy in self._backend.remedies.items() if re.search(words, said.lower()))
            kind, remedy = next(remedies, (StateError, "check the `state` setting and that its database is up"))
            raise kind(f"the state cannot be used ({said}): {remedy}") from None
