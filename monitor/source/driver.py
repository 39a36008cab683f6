"""What differs between databases in connecting, waiting and giving up. This class asks for nothing beyond the DBAPI."""

import socket
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from monitor.errors import SourceError


class ReadAgainError(SourceError):
    """Another program's work on the table ended a read. The source is well, and a new read may start at once."""


class Driver:
    def __init__(self, sqlalchemy_dialect: sa.Dialect) -> None:
        self.sqlalchemy = sqlalchemy_dialect

    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        return {}

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        """Starts a read-only snapshot in which the server enforces the timeout. Fails if the connection is dead."""
        self.sqlalchemy.do_ping(connection)

    def cursor(self, connection: Any, streaming: bool = False) -> Any:
        return connection.cursor()

    def after_statement(self, connection: Any, gave_rows: bool) -> None:
        """Runs before a statement's rows are used, and after a stream's. May raise ReadAgainError."""

    def during_stream(self, connection: Any) -> None:
        """Runs before each part of a stream is used. May raise ReadAgainError."""

    def close_stream(self, cursor: Any) -> None:
        cursor.close()

    def cancel(self, engine: sa.Engine, connection: Any) -> None:
        """Asks the server, from another thread, to end the connection's query."""
        for name in ("cancel", "interrupt"):
            if hasattr(connection, name):
                getattr(connection, name)()

    def sever(self, connection: Any) -> None:
        """Ends, from another thread, a wait for a server that does not answer."""
        connection.close()


def shut_down_socket(descriptor: int) -> None:
    """Wakes whichever thread waits on the socket, and leaves closing it to its owner."""
    with socket.socket(fileno=socket.dup(descriptor)) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)


def unless_in_url(url: sa.URL, **defaults: object) -> dict[str, object]:
    """The connection arguments that the URL's own options leave open."""
    return {name: value for name, value in defaults.items() if name not in url.query}
