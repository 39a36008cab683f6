"""Database URLs as people write them, and keeping their secrets out of messages."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, quote_plus

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from monitor.settings.section import beside

_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "clickhouse": "clickhousedb",
    "sqlserver": "mssql+pymssql",
}
FILES, GIVEN = "duckdb+files", "duckdb+given"
"""The drivers for files that are followed, and for a file or a frame that is given for one look."""
FILE_TABLE = "file"
"""What their rows are called in SQL."""
_METERED = ("snowflake", "bigquery", "databricks", "redshift")
# The password runs to the first @ that only a host, a path and options follow, so a bare @ or / in it is kept.
_CREDENTIALS = re.compile(
    r"(?P<head>[\w+]+://[^:/?]*:)(?P<password>.*?)(?P<tail>@[\w.\-:,\[\]]*(?:/[^@?]*)?(?:\?\w+=.*)?)", re.DOTALL
)
_HOST_THEN_OPTIONS = re.compile(r"[\w+]+://(?:[^@/?]*@)?[\w.\-]*(?::\d+)?/[^@?]*\?\w+=.*")
_PERCENT_ENCODED = re.compile(r"(?:[^%@/?#\s]|%[0-9A-Fa-f]{2})*")
_SECRET_OPTION = re.compile("pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)


@dataclass(frozen=True)
class DatabaseUrl:
    """A URL that cannot be printed by accident."""

    url: URL = field(repr=False)

    @classmethod
    def parse(cls, text: str, folder: Path) -> "DatabaseUrl":
        """A relative path is taken from `folder`."""
        try:
            url = make_url(_with_encoded_password(text.strip()))
        except (ArgumentError, ValueError):
            raise ValueError(
                "is not a database URL: write it like postgresql://user:password@host/database or sqlite:///file.db, "
                "in quotes if it has a space or a comma"
            ) from None
        url = url.set(drivername=_DRIVERS.get(url.drivername.lower(), url.drivername.lower()))
        if url.get_backend_name() == "sqlite":
            path = (url.database or "").removeprefix("file:")
            if url.host or path in ("", ":memory:"):
                raise ValueError("names no SQLite file: write sqlite:///relative.db or sqlite:////absolute/path.db")
            url = url.set(database=str(beside(folder, path)))
        if url.get_backend_name() == "duckdb":
            if url.host or (url.database or "").startswith("md:"):
                raise ValueError("names no DuckDB file: write duckdb:///relative.duckdb or duckdb:////absolute.duckdb")
            if url.database in (None, "", ":memory:"):
                url = url.set(database=":memory:", query={"file_search_path": str(folder), **url.query})
            else:
                url = url.set(database=str(beside(folder, url.database or "")))
        return cls(url)

    @classmethod
    def of_files(cls, pattern: Path, folder: Path) -> "DatabaseUrl":
        return cls(URL.create(FILES, database=str(beside(folder, pattern)), query={"file_search_path": str(folder)}))

    @property
    def is_given(self) -> bool:
        """Such rows do not change, and always come in the same order."""
        return self.url.drivername == GIVEN

    @property
    def backend(self) -> str:
        return self.url.get_backend_name()

    @property
    def is_metered(self) -> bool:
        """Whether the engine bills by the query, or for the time that it is awake."""
        return self.backend in _METERED

    @property
    def file(self) -> str | None:
        """A SQLite database's one true path, whatever links and `..` lead to it."""
        return os.path.realpath(self.url.database or "") if self.backend == "sqlite" else None

    @property
    def secret_options(self) -> list[str]:
        return [name for name in self.url.query if _SECRET_OPTION.search(name)]

    def redact(self, message: str) -> str:
        """The message without any of this URL's secrets, in any of their spellings."""
        secrets = [value for name in self.secret_options for value in self.url.normalized_query[name]]
        spellings = {
            spelling
            for secret in filter(None, [self.url.password, *secrets])
            for spelling in (secret, quote(secret, safe=""), quote_plus(secret), repr(secret)[1:-1])
        }
        for spelling in sorted(spellings, key=len, reverse=True):
            message = message.replace(spelling, "***")
        return message


def _with_encoded_password(text: str) -> str:
    """A password that is not valid percent-encoding can only have been meant literally."""
    parts = _CREDENTIALS.fullmatch(text)
    if parts is None or _PERCENT_ENCODED.fullmatch(parts["password"]):
        return text
    if "?" in parts["password"] and _HOST_THEN_OPTIONS.fullmatch(text):
        # That is a port, and SQLAlchemy too would take it for a password if an option kept its @.
        place, _, options = text.partition("?")
        return f"{place}?{options.replace('@', '%40')}"
    return parts["head"] + quote(parts["password"], safe="") + parts["tail"]
