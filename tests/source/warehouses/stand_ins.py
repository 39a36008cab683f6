"""The nearest thing to each warehouse that runs on one machine. No vendor's driver opens a connection."""

import re
from contextlib import ExitStack, contextmanager

import duckdb
import psycopg
import sqlalchemy as sa
import sqlglot
from sqlglot import exp

from tests.support.databases import scratch_database

# By DuckDB's names for the types.
_IN_BIGQUERY = {
    "TIMESTAMP": "DATETIME",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
    "BIGINT": "INTEGER",
    "DOUBLE": "FLOAT",
    "VARCHAR": "STRING",
}
_IN_SQL_SERVER = {"TIMESTAMP": "datetime2(6)", "TIMESTAMP WITH TIME ZONE": "datetimeoffset(6)", "FLOAT": "real"}


def _types(**own):
    usual = {"local": "TIMESTAMP", "instant": "TIMESTAMPTZ", "date": "DATE", "real": "REAL", "integer": "BIGINT"}
    return usual | {"text": "VARCHAR"} | own


class StandIn(ExitStack):
    """`types` has the engine's name for each kind of column. `queries` are those that have reached it."""

    url: str
    types = _types()
    schema = "main"

    def __init__(self):
        super().__init__()
        self.queries = []

    def create_engine(self, url, **options):
        """With the vendor's dialect, but without its `create_connect_args`, which may look for credentials."""
        dialect = url.get_dialect()(dbapi=url.get_dialect().import_dbapi())
        dialect.default_schema_name = self.schema
        return sa.Engine(sa.QueuePool(self.connect, reset_on_return=None, dialect=dialect), dialect, url)

    def write(self, name, kinds, rows):
        """Values are texts, or None."""
        columns = [
            f"CAST(c{index} AS {self.types[kind]}) AS {column}" for index, (column, kind) in enumerate(kinds.items())
        ]
        values = ", ".join(f"({', '.join('NULL' if each is None else repr(each) for each in row)})" for row in rows)
        names = ", ".join(f"c{index}" for index in range(len(kinds)))
        self.replace(name, f"SELECT {', '.join(columns)} FROM (VALUES {values}) AS given ({names})")

    def replace(self, name, query):
        self.run(f"DROP TABLE IF EXISTS {name}")
        self.run(f"CREATE TABLE {name} AS {query}")


class _Connection:
    """A DBAPI connection for a function from SQL to a description and rows."""

    def __init__(self, answer):
        self._answer = answer

    def cursor(self):
        return _Connection(self._answer)

    def execute(self, sql, parameters=None):
        self.description, rows = self._answer(sql)
        self._rows = list(rows)

    def fetchmany(self, size):
        some, self._rows = self._rows[:size], self._rows[size:]
        return some

    def fetchall(self):
        return self.fetchmany(len(self._rows))

    def close(self):
        pass

    rollback = close


class Snowflake(StandIn):
    url, schema = "snowflake://user@nowhere.invalid/ml/public", "public"
    types = _types(local="TIMESTAMP_NTZ", instant="TIMESTAMP_TZ", real="FLOAT", integer="NUMBER(38, 0)")

    def __init__(self):
        from fakesnow.instance import FakeSnow

        super().__init__()
        self._fake = FakeSnow(nop_regexes=[r"ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = \d+$"])

    def connect(self):
        return _Connection(self._answer)

    def run(self, sql):
        return self._fake.connect(database="ml", schema="public").cursor().execute(sql)

    def _answer(self, sql):
        self.queries.append(sql)
        cursor = self.run(sql)
        return cursor.description, cursor.fetchall()


class Redshift(StandIn):
    url, schema = "redshift://user@nowhere.invalid/ml", "public"

    def __init__(self):
        super().__init__()
        url = self.enter_context(scratch_database("postgres", None)).replace("+psycopg", "")
        self.run = self.enter_context(psycopg.connect(url, autocommit=True, options="-c TimeZone=America/Lima")).execute

    def connect(self):
        return _Connection(self._answer)

    def _answer(self, sql):
        self.queries.append(sql)
        sqlglot.parse_one(sql, "redshift")
        cursor = self.run(sql)
        return cursor.description, cursor.fetchall() if cursor.description else []


@contextmanager
def spark_session():
    from pyspark.sql import SparkSession

    settings = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "1"}
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        yield spark


class Databricks(StandIn):
    url = "databricks://token:none@nowhere.invalid"
    types = _types(local="TIMESTAMP_NTZ", instant="TIMESTAMP", text="STRING")

    def __init__(self):
        super().__init__()
        self._spark = self.enter_context(spark_session())

    def connect(self):
        self._spark.sql("SET TIME ZONE 'America/Lima'")
        return _Connection(self._answer)

    def replace(self, name, query):
        self._spark.sql(query).localCheckpoint().createOrReplaceTempView(name)

    def _answer(self, sql):
        self.queries.append(sql)
        frame = self._spark.sql(sql)
        return frame.dtypes, zip(*(column.to_pylist() for column in frame.toArrow().columns), strict=True)


class _Translated(StandIn):
    """sqlglot reads the SQL as the vendor's, and DuckDB runs it. A time must be compared with one of its own type."""

    def __init__(self):
        super().__init__()
        self.run = self.enter_context(duckdb.connect()).execute
        self.run("SET TimeZone = 'America/Lima'")
        self._types = {}

    def write(self, name, kinds, rows):
        super().write(name, kinds, rows)
        self._types |= {column: self.types[kind] for column, kind in kinds.items()}

    def translated(self, sql, dialect):
        query = sqlglot.parse_one(sqlglot.transpile(sql, dialect, "duckdb")[0], "duckdb")
        for comparison in query.find_all(exp.LT, exp.GTE):
            if isinstance(comparison.right, exp.Cast):
                assert comparison.right.to.sql("duckdb") == self._types[comparison.left.name], sql
        cursor = self.run(query.sql("duckdb"))
        return [(field[0], str(field[1])) for field in cursor.description], cursor.fetchall()


class BigQuery(_Translated):
    """As the client behind the vendor's own DBAPI."""

    url = "bigquery://nowhere/ml"
    types = _types(real="DOUBLE")

    def connect(self):
        from google.cloud.bigquery import dbapi

        return dbapi.Connection(self, prefer_bqstorage_client=False)

    def query_and_wait(self, sql, job_config, page_size):
        from google.cloud.bigquery import Row, SchemaField

        self.queries.append(sql)
        assert int(job_config.job_timeout_ms) == 600_000
        fields, rows = self.translated(sql, "bigquery")
        result = _RowIterator(Row(row, {name: place for place, (name, _) in enumerate(fields)}) for row in rows)
        result.schema = [SchemaField(name, _IN_BIGQUERY.get(kind, kind)) for name, kind in fields]
        return result


class _RowIterator(list):
    total_rows = num_dml_affected_rows = None

    def _should_use_bqstorage(self, *arguments, **options):
        return False


class SQLServer(_Translated):
    url = "sqlserver://user@nowhere.invalid/ml"

    def connect(self):
        return _Connection(self._answer)

    def _answer(self, sql):
        self.queries.append(sql)
        assert " LIMIT " not in sql  # which sqlglot would let pass
        if sql.startswith("SET "):
            return None, []
        if described := re.fullmatch(r"EXEC sp_describe_first_result_set N'((?:[^']|'')*)'", sql):
            fields, _ = self.translated(described[1].replace("''", "'"), "tsql")
            return [()], [(0, 0, name, 1, 0, _IN_SQL_SERVER.get(kind, kind.lower())) for name, kind in fields]
        return self.translated(sql, "tsql")
