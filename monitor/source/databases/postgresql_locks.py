"""Keeps a PostgreSQL snapshot for a whole read, but its locks for only one statement.

A lock of ours makes ALTER TABLE or TRUNCATE wait, and every INSERT then waits behind that. Rolling back to a savepoint
gives up the locks and keeps the snapshot. But a snapshot sees no rows in a table that was truncated, rewritten or
swapped after it was taken, so each statement's tables are checked while it still holds them.
"""

from typing import Any

from monitor.source.driver import ReadAgainError

MARK = "SAVEPOINT aucmon"
_UNMARK = "RELEASE aucmon"

# pg_class is as the snapshot saw it, and the functions answer for now. A new partition is harmless while it is empty.
_REPLACED = """SELECT present.identity
    FROM pg_locks held LEFT JOIN pg_class seen ON seen.oid = held.relation,
         pg_identify_object('pg_class'::regclass, held.relation, 0) present
    WHERE held.pid = pg_backend_pid() AND held.locktype = 'relation' AND held.relation >= 16384
      AND present.type IN ('table', 'materialized view')
      AND CASE WHEN seen.oid IS NULL THEN pg_relation_size(held.relation) > 0
          ELSE nullif(seen.relfilenode, 0) <> pg_relation_filenode(held.relation)
            OR seen.relnamespace::regnamespace || '.' || quote_ident(seen.relname) <> present.identity END"""
_AWAITED = """SELECT relation::regclass::text FROM pg_locks
    WHERE locktype = 'relation' AND CASE WHEN NOT granted THEN pg_backend_pid() = ANY(pg_blocking_pids(pid)) END"""


def let_go(connection: Any) -> None:
    _refuse_replaced(connection)
    connection.cursor().execute(f"ROLLBACK TO {MARK}")


def keep_settings(connection: Any) -> None:
    """Or the next rollback would undo them."""
    connection.cursor().execute(f"{_UNMARK}; {MARK}")


def give_way(connection: Any) -> None:
    """For a stream, which cannot let go of its locks and carry on."""
    _refuse_replaced(connection)
    if table := _first(connection, _AWAITED):
        raise ReadAgainError(f"a long read gave way to a program that waited to lock {table}: it will be tried again")


def export_snapshot(connection: Any) -> str | None:
    """The server refuses this within a savepoint."""
    connection.cursor().execute(_UNMARK)
    name = _first(connection, "SELECT pg_export_snapshot()")
    connection.cursor().execute(MARK)
    return name


def _refuse_replaced(connection: Any) -> None:
    if table := _first(connection, _REPLACED):
        raise ReadAgainError(f"{table} was replaced or truncated while it was being read: it will be read again")


def _first(connection: Any, sql: str) -> str | None:
    cursor = connection.cursor()
    cursor.execute(sql)
    return next((str(value) for [value] in cursor.fetchall()), None)
