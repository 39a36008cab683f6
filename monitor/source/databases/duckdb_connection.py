"""Connections to DuckDB, and the little that SQLAlchemy needs to know of it. It is imported when first connected to."""

import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect

from monitor.errors import SourceError
from monitor.source.files.folder import Listing

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_LOCK_RETRY_SECONDS = 0.05


def connect(path: str = ":memory:", **settings: str) -> "DuckDBPyConnection":
    import duckdb

    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        # It would keep whole files in memory that are read but once.
        "enable_external_file_cache": False,
    }
    native = duckdb.connect(path, read_only=path != ":memory:", config=config | settings)
    native.execute("SET GLOBAL TimeZone = 'UTC'")
    return native


def scratch_folder() -> str:
    """DuckDB makes it if a query outgrows the memory, and removes it. Its default lies beside the user's files."""
    return str(Path(tempfile.gettempdir(), f"aucmon-{uuid.uuid4().hex}"))


def open_file(path: str, patience: float, **settings: str) -> "DuckDBPyConnection":
    """A writer has the file to itself, so it is waited for, up to so many seconds."""
    import duckdb

    if not Path(path).is_file():
        raise SourceError(f"there is no DuckDB file {path}: correct the url")
    end = time.monotonic() + patience
    while True:
        try:
            return connect(path, **settings)
        except duckdb.IOException as error:
            if "set lock" not in str(error):
                raise
            if time.monotonic() > end:
                raise SourceError(
                    f"a writer holds the DuckDB file {path}: have it close the file between its writes"
                ) from None
            time.sleep(_LOCK_RETRY_SECONDS)


class Connection:
    """DuckDB's own cursors are further connections, which see neither this one's views nor its interrupts."""

    listing: Listing
    """The files that the session sees, if it is on files."""

    def __init__(self, native: "DuckDBPyConnection", prepare: Callable[["Connection"], None] | None = None) -> None:
        # In a notebook DuckDB would draw its own, on stdout.
        native.execute("SET enable_progress_bar = false")
        self.native = native
        self.prepare = prepare

    def cursor(self) -> "_Cursor":
        return _Cursor(self.native)

    def rollback(self) -> None:
        """Nothing is written, and nobody else can write while it is open."""

    def interrupt(self) -> None:
        self.native.interrupt()

    def close(self) -> None:
        self.native.close()


class _Cursor:
    def __init__(self, native: "DuckDBPyConnection") -> None:
        self._native = native

    def __getattr__(self, name: str) -> Any:
        return getattr(self._native, name)

    def close(self) -> None:
        """The connection stays open."""


class Catalog(DefaultDialect):
    name = driver = "duckdb"
    supports_statement_cache = False
    default_schema_name = "main"

    @classmethod
    def import_dbapi(cls) -> Any:
        import duckdb

        return duckdb

    def initialize(self, connection: sa.Connection) -> None:
        """There is no server to ask about itself."""

    def get_schema_names(self, connection: sa.Connection, **_: Any) -> list[str]:
        return list(connection.exec_driver_sql("SELECT schema_name FROM information_schema.schemata").scalars())

    def get_table_names(self, connection: sa.Connection, schema: str | None = None, **_: Any) -> list[str]:
        return self._names(connection, schema, views=False)

    def get_view_names(self, connection: sa.Connection, schema: str | None = None, **_: Any) -> list[str]:
        return self._names(connection, schema, views=True)

    def _names(self, connection: sa.Connection, schema: str | None, *, views: bool) -> list[str]:
        tables = connection.exec_driver_sql(
            "SELECT table_schema, table_name, table_type FROM information_schema.tables"
        )
        return [name for own, name, kind in tables if own == (schema or "main") and (kind == "VIEW") == views]


for _name in ("duckdb", "duckdb.files", "duckdb.given"):
    registry.register(_name, __name__, Catalog.__name__)
