"""Warehouses and SQL Server. They are read the plain way, but each has its own names for types and for times."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from importlib import import_module
from math import ceil
from typing import Any, ClassVar

import sqlalchemy as sa

from monitor.source.databases.dialect import Dialect
from monitor.source.relation import Kind, Relation
from monitor.source.transaction import Row, Transaction
from monitor.times import SECOND

_SESSION_SECONDS = 300


class Warehouse(Dialect):
    session_settings: Sequence[str] = ()
    """Statements with the timeout as `{seconds}` or `{milliseconds}`. They also show up a dead connection."""

    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        # A session seldom outlives the wait for the next poll.
        return {"pool_recycle": _SESSION_SECONDS}

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        with closing(connection.cursor()) as cursor:
            for statement in self.session_settings:
                cursor.execute(statement.format(seconds=ceil(timeout / SECOND), milliseconds=ceil(timeout / 1000)))


class Snowflake(Warehouse):
    session_settings = ("ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",)
    time_literals = "'{}'::DATE", "'{}'::TIMESTAMP_NTZ", "'{}'::TIMESTAMP_TZ"
    type_kinds: ClassVar = {"1": Kind.DOUBLE, "2": Kind.TEXT, "3": Kind.DATE, "6|7": Kind.INSTANT, "8": Kind.LOCAL_TIME}


class Redshift(Warehouse):
    session_settings = ("SET statement_timeout TO {milliseconds}",)
    time_literals = "'{}'::DATE", "'{}'::TIMESTAMP", "'{}'::TIMESTAMPTZ"
    type_kinds: ClassVar = {
        "20|23": Kind.INTEGER,
        "700": Kind.REAL,
        "1082": Kind.DATE,
        "1114": Kind.LOCAL_TIME,
        "1184": Kind.INSTANT,
    }


class BigQuery(Warehouse):
    """It has no sessions, so each query carries the timeout."""

    time_literals = "DATE '{}'", "DATETIME '{}'", "TIMESTAMP '{}'"
    type_kinds: ClassVar = {
        "INTEGER|INT64": Kind.INTEGER,
        "FLOAT(64)?": Kind.DOUBLE,
        "STRING": Kind.TEXT,
        "DATE": Kind.DATE,
        "DATETIME": Kind.LOCAL_TIME,
        "TIMESTAMP": Kind.INSTANT,
    }

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        connection.timeout_milliseconds = ceil(timeout / 1000)

    def cursor(self, connection: Any, streaming: bool = False) -> Any:
        job = import_module("google.cloud.bigquery").QueryJobConfig(job_timeout_ms=connection.timeout_milliseconds)
        cursor = connection.cursor()
        cursor.execute = partial(cursor.execute, job_config=job)
        return cursor


class Databricks(Warehouse):
    # The driver may give an instant without its offset.
    session_settings = "SET TIME ZONE 'UTC'", "SET STATEMENT_TIMEOUT = {seconds}"
    time_literals = "DATE '{}'", "TIMESTAMP_NTZ '{}'", "TIMESTAMP '{}'"
    type_kinds: ClassVar = {
        "(big)?int": Kind.INTEGER,
        "float": Kind.REAL,
        "double": Kind.DOUBLE,
        "string": Kind.TEXT,
        "date": Kind.DATE,
        "timestamp_ntz": Kind.LOCAL_TIME,
        "timestamp": Kind.INSTANT,
    }

    def describe(self, session: Transaction, relation: Relation) -> Sequence[Row]:
        """The driver has one name for timestamps with a zone and without."""
        return session.rows(f"DESCRIBE QUERY {relation.select('*')}")


class SQLServer(Warehouse):
    session_settings = "SET DEADLOCK_PRIORITY LOW", "SET LOCK_TIMEOUT {milliseconds}"
    time_literals = "CAST('{}' AS DATE)", "CAST('{}' AS DATETIME2)", "CAST('{}' AS DATETIMEOFFSET)"
    time_slack = SECOND // 1000
    """A `datetime` counts in 300ths of a second, but is read rounded to a millisecond."""
    type_kinds: ClassVar = {
        "(big)?int": Kind.INTEGER,
        "real": Kind.REAL,
        "float": Kind.DOUBLE,
        "date": Kind.DATE,
        "datetimeoffset.*": Kind.INSTANT,
        "(small)?datetime.*": Kind.LOCAL_TIME,
    }

    def describe(self, session: Transaction, relation: Relation) -> Sequence[Row]:
        """The drivers tell neither the kinds of timestamp apart, nor the kinds of float."""
        query = relation.select("*").replace("'", "''")
        return [(field[2], field[5]) for field in session.rows(f"EXEC sp_describe_first_result_set N'{query}'")]
