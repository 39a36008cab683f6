"""Turns a driver's exception into one message that names the cause and the remedy."""

import re

from sqlalchemy.exc import NoSuchModuleError

from monitor.errors import OUT_OF_MEMORY, SourceError
from monitor.settings.urls import DatabaseUrl
from monitor.times import spell_duration


class SchemaError(SourceError):
    """A table or a column is not there."""


class SourceTimeoutError(SourceError):
    """A query was ended because it took too long."""


_EXTRAS = {"psycopg": "aucmon[postgres]", "pymysql": "aucmon[mysql]", "pymssql": "aucmon[sqlserver]"}
_DIALECT_EXTRAS = {"clickhousedb": "aucmon[clickhouse]"} | {
    backend: f"aucmon[{backend}]" for backend in ("trino", "snowflake", "bigquery", "databricks", "redshift")
}
_MAX_LENGTH = 300

# Drivers share no error codes, but their words are much alike. The first match counts.
_TIMEOUT = re.compile(
    r"statement (or warehouse )?timeout|max_statement_time|maximum statement execution time|timeout exceeded"
    r"|(job|query has been) timed out",
    re.IGNORECASE,
)
_MISSING = re.compile(
    r"no such (table|column)|unknown (table|column)|(relation|column|table|schema|object) .* (does not|doesn't) exist"
    r"|invalid (identifier|object name|column name)|not found: table|unrecognized name"
    r"|table_or_view_not_found|unresolved_column|referenced column .* not found",
    re.IGNORECASE,
)
_REMEDIES = {
    r"permission denied for|command denied": "grant SELECT on it to the user in the url",
    r"authentication|access denied|password|role .* does not exist": "check the user and password in the url",
    r"unknown database|database .* does not exist": "check the database's name in the url",
    r"read.?only": "sources are only read, so take the write out of query or where",
    r"database is locked": "a writer holds the file: put it in WAL mode, in which readers need not wait",
    r"unable to open|not a database|malformed": "check that the url names a readable SQLite file",
    r"invalid connection option|unexpected keyword argument": "correct that option in the url",
    r"syntax": "correct the SQL in query or where",
    r"conflict with recovery": "turn on hot_standby_feedback on the replica",
    r"connect|resolve|server|socket": "check that the server is up, and that the url has its host and port",
}


def timed_out(timeout: int) -> SourceTimeoutError:
    return SourceTimeoutError(
        f"the source gave no answer within the timeout of {spell_duration(timeout)}: "
        "check that it is up and that the time columns have indexes, or raise source.timeout"
    )


def explain(error: Exception, url: DatabaseUrl, timeout: int) -> SourceError:
    if isinstance(error, SourceError):
        return error
    if isinstance(error, MemoryError):
        return SourceError(OUT_OF_MEMORY)
    if isinstance(error, NoSuchModuleError):
        if package := _DIALECT_EXTRAS.get(url.backend):
            return SourceError(f"the driver for {url.backend} is not installed: pip install '{package}'")
        return SourceError(f"SQLAlchemy knows no {url.url.drivername}: correct the url, or install that dialect")
    if isinstance(error, ImportError):
        package = _EXTRAS.get(url.url.get_driver_name())
        remedy = f"pip install '{package}'" if package else "install it"
        return SourceError(f"the driver for {url.url.drivername} is not installed: {remedy}")
    cause = _cause(error, url)
    if _TIMEOUT.search(cause):
        return timed_out(timeout)
    if _MISSING.search(cause):
        return SchemaError(f"the source says: {cause}: correct the name")
    remedies = (remedy for words, remedy in _REMEDIES.items() if re.search(words, cause, re.IGNORECASE))
    return SourceError(f"the source says: {cause}: {next(remedies, 'check the source and its settings')}")


def _cause(error: Exception, url: DatabaseUrl) -> str:
    """The driver's own words, without the statement that it or SQLAlchemy quotes."""
    original = getattr(error, "orig", None) or error
    coded = len(original.args) == 2 and isinstance(original.args[0], int)
    words = url.redact(str(original.args[1] if coded else original)).strip() or type(original).__name__
    words = re.sub(r"(SQL compilation error:.*)\n", r"\1 ", words)  # Snowflake gives the cause on the next line
    first_line = re.sub(r"; check the manual .* to use", "", words.splitlines()[0])
    return re.sub(r"\s+", " ", re.sub(r"\w[\w+]*://\S+", "the url", first_line))[:_MAX_LENGTH].rstrip(". ")
