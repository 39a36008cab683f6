"""PostgreSQL. Every setting lasts for one transaction, so that a pooler in between does no harm."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import sqlalchemy as sa

from monitor.errors import SourceError
from monitor.source.databases import postgresql_locks as locks
from monitor.source.databases import postgresql_wire as wire
from monitor.source.databases.crowded_lookback import Buckets
from monitor.source.databases.dialect import epoch_seconds
from monitor.source.databases.packing import PAGE_ROWS, PackingDialect, Projection
from monitor.source.databases.prefetch import prefetched
from monitor.source.decoding.cells import Page
from monitor.source.driver import shut_down_socket, unless_in_url
from monitor.source.relation import NUMBER_KINDS, TIME_KINDS, Column, Kind, Relation, Selection
from monitor.source.transaction import Row, Transaction
from monitor.times import SECOND

_MAX_ROWS_IN_BLOCK = 291
_USUAL_ROWS_IN_BLOCK = 40
_BLOCKS_IN_PAGE = 448
_SHARE_WORTH_A_SCAN = 0.2
_FIRST_VERSION_WITH_BLOCK_RANGES = (14,)


class _Heap(NamedTuple):
    """An ordinary table as one snapshot finds it."""

    file: int
    blocks: int
    estimated_rows: float
    oldest_open_transaction: int

    def follows(self, earlier: "_Heap") -> bool:
        """Whether this is the same table, with transaction numbers that can be compared."""
        return self.file == earlier.file and 0 <= self.oldest_open_transaction - earlier.oldest_open_transaction < 2**30


class PostgreSQL(PackingDialect):
    time_literals = "'{}'", "'{}'", "'{}'"
    type_kinds = wire.KINDS_BY_TYPE_OID
    other_kind = Kind.TEXT
    _encoding: str | None = None

    @classmethod
    def engine_options(cls, url: sa.URL, timeout: int) -> dict[str, Any]:
        arguments = unless_in_url(url, connect_timeout=ceil(timeout / SECOND), application_name="aucmon")
        if url.get_driver_name() == "psycopg":
            arguments["prepare_threshold"] = None
        return {"connect_args": arguments | {"client_encoding": "utf8"}, "use_native_hstore": False}

    def begin(self, connection: Any, timeout: int, first_statements: Sequence[str]) -> None:
        settings = {
            "statement_timeout": min(ceil(timeout / 1000), 2**31 - 1),
            "jit": "off",  # compiling takes longer than a page does
            "datestyle": "ISO",
            "extra_float_digits": 3,
            "cursor_tuple_fraction": 1,
            "synchronize_seqscans": "off",  # or a table's first rows are wherever the last scan stopped
        }
        statements = [
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            *first_statements,
            *(f"SET LOCAL {name} = {value}" for name, value in settings.items()),
            locks.MARK,
        ]
        cursor = connection.cursor()
        cursor.execute("; ".join(statements))
        if self._encoding is None:
            cursor.execute("SHOW server_encoding")
            [self._encoding] = cursor.fetchone()

    def after_statement(self, connection: Any, gave_rows: bool) -> None:
        (locks.let_go if gave_rows else locks.keep_settings)(connection)

    def during_stream(self, connection: Any) -> None:
        locks.give_way(connection)

    def cursor(self, connection: Any, streaming: bool = False) -> Any:
        options = {"binary": True} if self.sqlalchemy.driver == "psycopg" else {}
        return connection.cursor("aucmon_rows", **options) if streaming else connection.cursor(**options)

    def cancel(self, engine: sa.Engine, connection: Any) -> None:
        if self.sqlalchemy.driver == "psycopg":
            connection.cancel_safe(timeout=5)
        else:
            super().cancel(engine, connection)

    def sever(self, connection: Any) -> None:
        shut_down_socket(connection.fileno())

    def table_names(self, inspector: Any, schema: str | None) -> list[str]:
        others: list[str] = inspector.get_materialized_view_names(schema) + inspector.get_foreign_table_names(schema)
        return super().table_names(inspector, schema) + others

    def granted_columns(self, session: Transaction, relation: Relation) -> list[str]:
        rows = session.rows(
            f"""SELECT attname::text FROM pg_attribute WHERE attrelid = {_oid(relation)} AND attnum > 0
                AND NOT attisdropped AND has_column_privilege(attrelid, attnum, 'SELECT') ORDER BY attnum"""
        )
        return [name for [name] in rows]

    def as_text(self, column: Column) -> str:
        return f"{column.sql}::text"

    def sent_as_text(self, column: Column) -> str:
        # Such a database stores any bytes, but refuses to send as text those that are no UTF-8.
        is_unchecked = self._encoding == "SQL_ASCII" and column.kind is Kind.TEXT
        return f"convert_to({self.as_text(column)}, 'SQL_ASCII')" if is_unchecked else self.as_text(column)

    def literal_of(self, expression: str, kind: Kind) -> str:
        if self._encoding == "SQL_ASCII" and kind is Kind.TEXT:
            escaped = f"encode({self.sent_as_text(Column('', expression, kind))}, 'escape')"
            return f"'E' || chr(39) || replace({escaped}, chr(39), repeat(chr(39), 2)) || chr(39)"
        return f"quote_literal({expression})"

    def greatest(self, column: Column) -> str:
        """Some types that can be sorted, such as uuid and bytea, have no `max`."""
        if column.kind in TIME_KINDS | NUMBER_KINDS:
            return super().greatest(column)
        return f"(array_agg({column.sql} ORDER BY {column.sql} DESC))[1]"

    def packed(self, columns: Sequence[Column]) -> list[str]:
        return [wire.packed(column, self._encoding) for column in columns]

    def unpack(self, columns: Sequence[Column], count: int, packed: Row) -> Page:
        return [wire.unpack(column, joined) for column, joined in zip(columns, packed, strict=True)]

    def streamed(self, projection: Projection, condition: str) -> Generator[Page]:
        session, columns = projection.session, projection.columns
        sql = projection.relation.select([wire.sent(column, self._encoding) for column in columns], condition)
        with closing(session.stream(sql, PAGE_ROWS)) as fetches:
            for fetched in fetches:
                packed = [wire.separator(column).join(values) for column, values in zip(columns, fetched, strict=True)]
                yield self.unpack(columns, len(fetched[0]), packed)

    def is_in_index_order(self, session: Transaction, sql: str) -> bool:
        steps = {step["Node Type"] for step in _steps(_plan(session, sql))}
        return "Sort" not in steps and any(step.startswith("Index") for step in steps)

    def pages(
        self, session: Transaction, relation: Relation, columns: Sequence[Column], selection: Selection
    ) -> Generator[Page]:
        """To find any one page of many rows, the planner scans from the table's start, though they lie at its end."""
        projection = Projection(session, relation, columns)
        if selection.is_bulk and _plan(session, projection.select(selection.sql))["Plan Rows"] > PAGE_ROWS:
            return self.many_pages(projection, selection)
        return super().pages(session, relation, columns, selection)

    def many_pages(self, projection: Projection, selection: Selection) -> Generator[Page]:
        session, relation = projection.session, projection.relation
        heap = self._heap(session, relation)
        # A table too small for a page of rows keeps them elsewhere, as distributed ones do.
        if heap and heap.blocks * _MAX_ROWS_IN_BLOCK >= PAGE_ROWS:
            plan = _plan(session, projection.select(selection.sql))
            scans = any(step["Node Type"] == "Seq Scan" for step in _steps(plan))
            if scans or plan["Plan Rows"] > _SHARE_WORTH_A_SCAN * heap.estimated_rows:
                return self._by_blocks(projection, selection.sql, heap.blocks)
        return super().many_pages(projection, selection)

    def scans_for(self, session: Transaction, relation: Relation, recent: Selection) -> bool:
        """Asks about the poll's own range, which a BRIN or partial index may serve though it gives no order."""
        column, sql = recent.column.sql, relation.select([recent.column.sql], recent.sql)
        session.rows("SET LOCAL enable_seqscan = off")  # a table that is still small is cheapest to scan
        steps = list(_steps(_plan(session, sql)))
        is_ordered = self.is_in_index_order(session, f"{sql} ORDER BY {column} LIMIT 1")
        session.rows("SET LOCAL enable_seqscan = DEFAULT")
        # A view may rename the column, so its condition is known by the bound's first digits.
        digits = re.findall(r">= '?(\d{4})", recent.sql)[0]
        return not is_ordered and any(
            digits in step.get("Filter", "") and digits not in step.get("Index Cond", step.get("Recheck Cond", ""))
            for step in steps
        )

    def index_statements(self, session: Transaction, relation: Relation, column: Column) -> list[str]:
        """CONCURRENTLY lets writes go on. A parent cannot take it, but adopts its partitions' indexes."""
        parts = session.rows(
            f"""SELECT c.oid::regclass::text, relkind = 'p' FROM pg_class c
                WHERE relkind IN ('r', 'm', 'p') AND c.oid IN
                (SELECT relid FROM pg_partition_tree({_oid(relation)}) WHERE isleaf UNION SELECT {_oid(relation)})
                ORDER BY 2, 1"""
        )
        return [
            f"CREATE INDEX {'' if is_parent else 'CONCURRENTLY '}ON {name} ({column.sql})" for name, is_parent in parts
        ]

    def hides_rows(self, session: Transaction, relation: Relation) -> bool:
        session.rows("SET LOCAL row_security = off")  # which fails any query that a policy would filter
        try:
            session.rows(relation.select(["1"], "1 = 0"))
        except SourceError as error:
            if "row-level security" in str(error):
                return True
            raise
        return False

    def stored_last(self, session: Transaction, relation: Relation, rows: int) -> str | None:
        heap = self._heap(session, relation)
        return f"ctid >= '({max(0, heap.blocks - rows // _USUAL_ROWS_IN_BLOCK)},0)'" if heap else None

    def buckets(self, column: Column) -> Buckets:
        name = column.sql
        if column.kind in TIME_KINDS:
            key, fraction = f"date_trunc('second', {name})", f"date_part('microseconds', {name} + interval '0')"
        elif column.kind in NUMBER_KINDS:
            key, fraction = f"floor({epoch_seconds(name)})", f"hashfloat8({name})"
        else:
            key, fraction = f"left({name}::text, 19)", f"hashtext({name}::text)"
        return Buckets(key, fraction, partial(self.literal_of, kind=column.kind))

    def unseen(
        self, session: Transaction, relation: Relation, older: Selection, newer: Selection, memo: object
    ) -> tuple[list[Selection], object]:
        """A table's rows say which transaction wrote them. Unlike a tally, that is not upset by rows that left."""
        depends_on_other_tables = "select" in (relation.where or "").lower()
        if depends_on_other_tables or (heap := self._heap(session, relation)) is None:
            return super().unseen(session, relation, older, newer, memo)
        if isinstance(memo, _Heap) and heap.follows(memo):
            written_since = f"age(xmin) <= age('{memo.oldest_open_transaction % 2**32}'::xid)"
            older = replace(older, ranges=tuple(f"{each} AND {written_since}" for each in older.ranges))
        # Apart, or the many older rows would be checked again when the newer ones overflow a page.
        return [older, newer], heap

    def _heap(self, session: Transaction, relation: Relation) -> _Heap | None:
        if not relation.table or (self.sqlalchemy.server_version_info or ()) < _FIRST_VERSION_WITH_BLOCK_RANGES:
            return None
        rows = session.rows(
            f"""SELECT pg_relation_filenode(c.oid)::int8, pg_relation_size(c.oid) / current_setting('block_size')::int,
                       reltuples, txid_snapshot_xmin(txid_current_snapshot())
                FROM pg_class c JOIN pg_am a ON a.oid = relam
                WHERE c.oid = {_oid(relation)}
                  AND amname = 'heap' AND NOT relhassubclass AND has_table_privilege(c.oid, 'SELECT')"""
        )
        return _Heap(*rows[0]) if rows else None

    def _by_blocks(self, projection: Projection, condition: str, blocks: int) -> Generator[Page]:
        """Scans the table on two connections that share one snapshot, each taking the next range of blocks."""
        starts = iter(range(0, blocks, _BLOCKS_IN_PAGE))
        figures = ["count(*)", *self.packed(projection.columns)]

        def scan(session: Transaction) -> Generator[Page]:
            for start in starts:
                in_range = f"ctid >= '({start},0)' AND ctid < '({start + _BLOCKS_IN_PAGE},0)'"
                # IS TRUE keeps the planner from walking an index once for every range.
                [[count, *packed]] = session.rows(
                    projection.relation.select(figures, in_range, f"({condition}) IS TRUE")
                )
                if count:
                    yield self.unpack(projection.columns, count, packed)

        first = projection.session
        with first.deadline():
            snapshot = locks.export_snapshot(first.driver_connection)
        others = 1 if blocks > 2 * _BLOCKS_IN_PAGE else 0
        with first.with_others(others, f"SET TRANSACTION SNAPSHOT '{snapshot}'") as sessions:
            yield from prefetched([scan(session) for session in sessions], sessions)


def _oid(relation: Relation) -> str:
    return f"convert_from(decode('{relation.from_sql.encode().hex()}', 'hex'), 'UTF8')::regclass"


def _plan(session: Transaction, sql: str) -> dict[str, Any]:
    plan: dict[str, Any] = session.rows(f"EXPLAIN (FORMAT JSON) {sql}")[0][0][0]["Plan"]
    return plan


def _steps(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The plan's steps, without those of subqueries in conditions."""
    yield plan
    for child in plan.get("Plans", ()):
        if child["Parent Relationship"] not in ("InitPlan", "SubPlan"):
            yield from _steps(child)
