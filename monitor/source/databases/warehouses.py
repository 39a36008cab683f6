"""Warehouses and SQL Server. They are read the plain way, but each has its own names for types and for times."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from importlib import import_module
from math import ceil
from typing import Any

import sqlalchemy as sa

from monitor.source.databases.dialect import Dialect, kind_of_type
from monitor.source.relation import Kind, Relation
from monitor.source.transaction import Row, Transaction
from monitor.times import SECOND

_SESSION_SECONDS = 300


@dataclass(frozen=True)
class _Vendor:
    literal: str
    """Spells the ISO `{text}` of a time as the `{type}`."""
    time_types: tuple[str, str]
    """For a timestamp without a zone, and for an instant."""
    kinds: Mapping[str, Kind]
    """By a pattern for the type in a description. Values of any other type speak for themselves."""
    first_statements: Sequence[str] = ()
    """With the timeout as `{seconds}` or `{milliseconds}`. They also show up a dead connection."""


_VENDORS = {
    "snowflake": _Vendor(
        "'{text}'::{type}",
        ("TIMESTAMP_NTZ", "TIMESTAMP_TZ"),
        {"1": Kind.DOUBLE, "2": Kind.TEXT, "3": Kind.DATE, "6|7": Kind.INSTANT, "8": Kind.LOCAL_TIME},
        ["ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {seconds}"],
    ),
    "bigquery": _Vendor(
        "{type} '{text}'",
        ("DATETIME", "TIMESTAMP"),
        {
            "INTEGER|INT64": Kind.INTEGER,
            "FLOAT(64)?": Kind.DOUBLE,
            "STRING": Kind.TEXT,
            "DATE": Kind.DATE,
            "DATETIME": Kind.LOCAL_TIME,
            "TIMESTAMP": Kind.INSTANT,
        },
    ),
    "databricks": _Vendor(
        "{type} '{text}'",
        ("TIMESTAMP_NTZ", "TIMESTAMP"),
        {
            "(big)?int": Kind.INTEGER,
            "float": Kind.REAL,
            "double": Kind.DOUBLE,
            "string": Kind.TEXT,
            "date": Kind.DATE,
            "timestamp_ntz": Kind.LOCAL_TIME,
            "timestamp": Kind.INSTANT,
        },
        # The driver may give an instant without its offset.
        ["SET TIME ZONE 'UTC'", "SET STATEMENT_TIMEOUT = {seconds}"],
    ),
    "redshift": _Vendor(
        "'{text}'::{type}",
        ("TIMESTAMP", "TIMESTAMPTZ"),
        {"20|23": Kind.INTEGER, "700": Kind.REAL, "1082": Kind.DATE, "1114": Kind.LOCAL_TIME, "1184": Kind.INSTANT},
        ["SET statement_timeout TO {milliseconds}"],
    ),
    "mssql": _Vendor(
        "CAST('{text}' AS {type})",
        ("DATETIME2", "DATETIMEOFFSET"),
        {
            "(big)?int": Kind.INTEGER,
            "real": Kind.REAL,
            "float": Kind.DOUBLE,
            "date": Kind.DATE,
            "datetimeoffset.*": Kind.INSTANT,
            "(small)?datetime.*": Kind.LOCAL_TIME,
        },
        ["SET DEADLOCK_PRIORITY LOW", "SET LOCK_TIMEOUT {milliseconds}"],
    ),
}


class Warehouse(Dialect):
    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        # A session seldom outlives the wait for the next poll.
        return {"pool_recycle": _SESSION_SECONDS}

    @property
    def _vendor(self) -> _Vendor:
        return _VENDORS[self.sqlalchemy.name]

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        with closing(connection.cursor()) as cursor:
            for statement in self._vendor.first_statements:
                cursor.execute(statement.format(seconds=ceil(timeout / SECOND), milliseconds=ceil(timeout / 1000)))

    def kinds(self, session: Transaction, relation: Relation, description: Sequence[Row]) -> list[Kind]:
        return [kind_of_type(str(field[1]), {**self._vendor.kinds, ".*": Kind.ANY}) for field in description]

    def time_literal(self, moment: date) -> str:
        if not isinstance(moment, datetime):
            return self._vendor.literal.format(text=moment, type="DATE")
        local, instant = self._vendor.time_types
        return self._vendor.literal.format(text=moment, type=instant if moment.tzinfo else local)


class BigQuery(Warehouse):
    """It has no sessions, so each query carries the timeout."""

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        connection.timeout_milliseconds = ceil(timeout / 1000)

    def cursor(self, connection: Any, streaming: bool = False) -> Any:
        job = import_module("google.cloud.bigquery").QueryJobConfig(job_timeout_ms=connection.timeout_milliseconds)
        cursor = connection.cursor()
        cursor.execute = partial(cursor.execute, job_config=job)
        return cursor


class Databricks(Warehouse):
    def describe(self, session: Transaction, relation: Relation) -> Sequence[Row]:
        """The driver has one name for timestamps with a zone and without."""
        return session.rows(f"DESCRIBE QUERY {relation.select('*')}")


class SQLServer(Warehouse):
    time_slack = SECOND // 1000
    """A `datetime` counts in 300ths of a second, but is read rounded to a millisecond."""

    def describe(self, session: Transaction, relation: Relation) -> Sequence[Row]:
        """The drivers tell neither the kinds of timestamp apart, nor the kinds of float."""
        query = relation.select("*").replace("'", "''")
        return [(field[2], field[5]) for field in session.rows(f"EXEC sp_describe_first_result_set N'{query}'")]
