"""One read-only transaction on a source, in which no wait outlasts the timeout."""

import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import chain
from math import inf
from typing import Any, Self, TypeAlias

from sqlalchemy import Connection, Engine

from monitor.errors import SourceError
from monitor.settings.urls import DatabaseUrl
from monitor.source.driver import Driver, ReadAgainError
from monitor.source.failures import SourceTimeoutError, explain, timed_out
from monitor.times import SECOND

Row: TypeAlias = Sequence[Any]

CANCEL_SECONDS = 0.5
"""How long a server gets to end a query before the connection is cut."""
_GRACE_SECONDS = 0.25
"""Lets the server's own timeout come first, which keeps the connection."""
_WATCH_SECONDS = 0.2

_open: set["Transaction"] = set()
_connecting: ContextVar["Transaction"] = ContextVar("connecting")


def open_transactions() -> list["Transaction"]:
    return list(_open.copy())


@cache
def _start_watchdog() -> None:
    """One thread for all sessions: a timer for each wait would cost more than an idle poll's queries do."""

    def watch() -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            for session in open_transactions():
                if session.expires_at < time.monotonic():
                    session.expires_at = inf
                    threading.Thread(target=session.interrupt, args=[timed_out(session.timeout)], daemon=True).start()

    threading.Thread(target=watch, name="watchdog", daemon=True).start()


def adopt_connection(driver_connection: Any, _: object) -> None:
    """Puts a new connection under its session's deadline before SQLAlchemy's own first queries run on it."""
    if session := _connecting.get(None):
        session.driver_connection = driver_connection


class Transaction:
    """Statements are sent as written, with no parameters. Every failure is a SourceError."""

    connection: Connection

    def __init__(self, url: DatabaseUrl, engine: Engine, dialect: Driver, timeout: int) -> None:
        self.url = url
        self.engine = engine
        self.dialect = dialect
        self.timeout = timeout
        self.driver_connection: Any = None
        self.expires_at = inf
        self.is_one_snapshot = True
        """False once the dialect has let writers in between two queries."""
        self._interruption: SourceError | None = None
        self._releasing = threading.Lock()

    @contextmanager
    def opened(self, *first_statements: str) -> Iterator[Self]:
        _start_watchdog()
        _open.add(self)
        try:
            self._begin(first_statements)
            yield self
        except SourceTimeoutError as error:
            # Whichever session it came from, a rollback could wait for the same server all over again.
            self._interruption = self._interruption or error
            raise
        finally:
            self._release()
            _open.discard(self)

    @contextmanager
    def with_others(self, count: int, *first_statements: str) -> Iterator[list[Self]]:
        """This session and up to `count` more on the same source. A role that may connect only once gets no more."""
        with ExitStack() as stack:
            sessions = [self]
            for _ in range(count):
                other = type(self)(self.url, self.engine, self.dialect, self.timeout)
                try:
                    sessions.append(stack.enter_context(other.opened(*first_statements)))
                except SourceTimeoutError:
                    raise
                except SourceError:
                    break
            yield sessions

    def rows(self, sql: str) -> list[Row]:
        return self._execute(sql)[1]

    def describe(self, sql: str) -> Sequence[Row]:
        """The DBAPI's description of a query's columns."""
        return self._execute(sql)[0]

    def stream(self, sql: str, size: int) -> Generator[list[list[Any]]]:
        """A query's columns, up to `size` rows at a time. The timeout applies to each such fetch."""
        with self.deadline():
            cursor = self.dialect.cursor(self.driver_connection, streaming=True)
        try:
            with self.deadline():
                cursor.execute(sql)
            while columns := self._fetch(cursor, size):
                yield columns
        except GeneratorExit:
            # Some drivers would read the rest of the rows in order to close the cursor.
            self.interrupt()
            raise
        finally:
            # psycopg learns from a first try that the connection was cut, and only a second closes its cursor.
            with suppress(Exception), closing(cursor):
                self.dialect.close_stream(cursor)
        with self.deadline():
            self.dialect.after_statement(self.driver_connection, gave_rows=True)

    @contextmanager
    def deadline(self) -> Iterator[None]:
        """Wraps whatever may wait for the server."""
        due = time.monotonic() + self.timeout / SECOND
        outer, self.expires_at = self.expires_at, due + _GRACE_SECONDS
        try:
            if self._interruption:
                raise self._interruption
            yield
        except Exception as error:
            failure = self._interruption or explain(error, self.url, self.timeout)
            # Whatever the driver calls it, a failure that took this long must not be tried again.
            is_overdue = time.monotonic() >= due and not isinstance(failure, ReadAgainError)
            raise (SourceTimeoutError(str(failure)) if is_overdue else failure) from None
        finally:
            self.expires_at = outer

    def interrupt(self, reason: SourceError | None = None) -> None:
        """Ends the running query, and the session with it. Any thread may call this."""
        with self._releasing:
            if self._interruption:
                return
            self._interruption = reason or SourceError("the query was stopped on request")
            if self.driver_connection is None:
                return
            # A server that does not answer the query may not answer the request to cancel it either.
            request = threading.Thread(target=self._cancel, args=[self.driver_connection], daemon=True)
            request.start()
            request.join(CANCEL_SECONDS)
            with suppress(Exception):
                self.dialect.sever(self.driver_connection)

    def _fetch(self, cursor: Any, size: int) -> list[list[Any]]:
        with self.deadline():
            rows = cursor.fetchmany(size)
            self.dialect.during_stream(self.driver_connection)
        cells, width = list(chain.from_iterable(rows)), len(rows[0]) if rows else 0
        return [cells[index::width] for index in range(width)]

    def _cancel(self, driver_connection: Any) -> None:
        with suppress(Exception):
            self.dialect.cancel(self.engine, driver_connection)

    def _execute(self, sql: str) -> tuple[Sequence[Row], list[Row]]:
        with self.deadline(), closing(self.dialect.cursor(self.driver_connection)) as cursor:
            cursor.execute(sql)
            description = cursor.description
            rows = list(cursor.fetchall()) if description else []
            self.dialect.after_statement(self.driver_connection, gave_rows=bool(description))
            return description, rows

    def _begin(self, first_statements: Sequence[str]) -> None:
        """A pooled connection may have been dropped while idle. Its fellows are then suspect too."""
        for last_try in (False, True):
            self._connect()
            try:
                with self.deadline():
                    self.dialect.begin(self.driver_connection, self.timeout, first_statements)
            except SourceError as error:
                self.engine.dispose()
                if last_try or self._interruption or isinstance(error, SourceTimeoutError):
                    raise
                self._release()
            else:
                return

    def _connect(self) -> None:
        token = _connecting.set(self)
        try:
            with self.deadline():
                self.connection = self.engine.connect()
                self.driver_connection = self.connection.connection.dbapi_connection
        finally:
            _connecting.reset(token)

    def _release(self) -> None:
        if not hasattr(self, "connection") or self.connection.closed:
            self.driver_connection = None
            return
        ended = False
        with suppress(SourceError), self.deadline():
            self.engine.dialect.do_rollback(self.driver_connection)
            self.connection.rollback()
            ended = True
        with self._releasing:
            self.driver_connection = None
            if self._interruption or not ended:
                self.connection.invalidate()
            self.connection.close()
