"""Trino, through its Python client. Each query stands alone, and sees the data anew."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import sqlalchemy as sa

from monitor.source.databases.dialect import Dialect
from monitor.source.driver import unless_in_url
from monitor.source.relation import Column, Kind
from monitor.times import SECOND

_KINDS = {
    r"boolean": Kind.BOOLEAN,
    r"(tiny|small|big)int|integer": Kind.INTEGER,
    r"real": Kind.REAL,
    r"double": Kind.DOUBLE,
    r"decimal.*": Kind.DECIMAL,
    r"varbinary": Kind.BYTES,
    r"uuid": Kind.UUID,
    r"date": Kind.DATE,
    r"timestamp.* with time zone": Kind.INSTANT,
    r"timestamp.*": Kind.LOCAL_TIME,
}


class Trino(Dialect):
    time_literals = "DATE '{}'", "TIMESTAMP '{:%Y-%m-%d %H:%M:%S.%f}'", "TIMESTAMP '{:%Y-%m-%d %H:%M:%S.%f} UTC'"
    type_kinds = _KINDS
    other_kind = Kind.TEXT

    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        # A timestamp without a zone must stay as it is written, which it does in a session that runs in UTC.
        arguments = {"timezone": "UTC", "request_timeout": ceil(timeout / SECOND) + 2}
        return {"connect_args": unless_in_url(url, source="aucmon") | arguments}

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        """There is no connection to check: every request is one of its own."""

    def cursor(self, connection: Any, streaming: bool = False) -> Any:
        connection.latest_cursor = connection.cursor()
        return connection.latest_cursor

    def cancel(self, engine: sa.Engine, connection: Any) -> None:
        connection.latest_cursor.cancel()

    def sever(self, connection: Any) -> None:
        """The client gives up on a request by its own timeout, and with no adapter left it cannot send that again."""
        connection._http_session.adapters.clear()

    def as_text(self, column: Column) -> str:
        return f"CAST({column.sql} AS varchar)"
