"""The SQL that goes into a `query` or `where` and differs between databases."""

import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

JsonPath: TypeAlias = tuple[str | int, ...]

SAFE_KEY = re.compile(r"\w[\w .\-]*")
"""The keys that a path may have, since they need no escaping in any database's paths."""

_BACKSLASH_ESCAPES = ("mysql", "mariadb", "clickhousedb", "snowflake", "redshift", "bigquery", "databricks")
_NO_DOUBLED_QUOTES = ("bigquery", "databricks")
_SAFE_CASTS = {"bigquery": "SAFE_CAST"} | dict.fromkeys(
    ("duckdb", "databricks", "mssql", "snowflake", "trino"), "TRY_CAST"
)
_MATCHES = {"postgresql": "~", "redshift": "~", "mysql": "REGEXP", "mariadb": "REGEXP"}
_NUMBER = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$"
_PREFERS_EXISTS = ("postgresql", "mssql", "bigquery")
"""PostgreSQL's NOT IN is quadratic past work_mem, and the others have no IN for several columns.

Elsewhere IN is the safe form: SQLite would scan for each row in EXISTS, and ClickHouse lacks it.
"""


def text_literal(backend: str, text: str) -> str:
    if backend in _BACKSLASH_ESCAPES:
        text = text.replace("\\", "\\\\")
    return "'" + text.replace("'", "\\'" if backend in _NO_DOUBLED_QUOTES else "''") + "'"


def as_number(backend: str, text: str) -> str:
    """NULL for a text that is no number, where a plain cast would fail the query or give 0."""
    kinds = {"postgresql": "DOUBLE PRECISION", "clickhousedb": "Nullable(Float64)", "bigquery": "FLOAT64"}
    kinds |= dict.fromkeys(("mssql", "redshift"), "FLOAT")
    number = f"{_SAFE_CASTS.get(backend, 'CAST')}(NULLIF({text}, '') AS {kinds.get(backend, 'DOUBLE')})"
    if backend in _MATCHES:
        return f"CASE WHEN {text} {_MATCHES[backend]} '{_NUMBER}' THEN {number} END"
    # SQLite makes a number of a text for a comparison only if all of it is one.
    return f"CASE WHEN {number} = {text} THEN {number} END" if backend == "sqlite" else number


def absent_sql(backend: str, own: Sequence[str], theirs: Sequence[str], rows: str) -> str:
    """That none of `rows`, which is what follows FROM, has the values `own` as `theirs`. Those are never NULL."""
    if backend in _PREFERS_EXISTS:
        return _no_row(own, theirs, rows, "=")
    key = f"({', '.join(own)})" if own[1:] else own[0]
    return f"{key} NOT IN (SELECT {', '.join(theirs)} FROM {rows})"


def highest_sql(backend: str, table: str, key: Sequence[str], number: str) -> str:
    """That a row has the highest number of those with its key."""
    if backend in _PREFERS_EXISTS:
        return _no_row([*key, number], [*key, number], table, ">")
    own = ", ".join(key)
    return f"({own}, {number}) IN (SELECT {own}, max({number}) FROM {table} GROUP BY {own})"


def _no_row(own: Sequence[str], theirs: Sequence[str], rows: str, last_operator: str) -> str:
    """Their columns are renamed, so that a bare name is the outer row's whatever its relation is called."""
    renamed = ", ".join(f"{each} AS other_{place}" for place, each in enumerate(theirs))
    operators = [*"=" * len(own[1:]), last_operator]
    matches = " AND ".join(f"other_{place} {operators[place]} {each}" for place, each in enumerate(own))
    return f"NOT EXISTS (SELECT 1 FROM (SELECT {renamed} FROM {rows}) other WHERE {matches})"


def _path(path: JsonPath, quoted: str = '."{}"') -> str:
    return "".join(
        f"[{step}]" if isinstance(step, int) else f".{step}" if step.isidentifier() else quoted.format(step)
        for step in path
    )


def _arguments(steps: Sequence[str | int]) -> str:
    return ", ".join(str(step) if isinstance(step, int) else f"'{step}'" for step in steps)


def _postgresql(json: str, path: JsonPath) -> str:
    value = f"jsonb_extract_path_text(({json})::jsonb, {_arguments([str(step) for step in path])})"
    return f"CASE WHEN left(({json})::text, 1) IN ('{{', '[') THEN {value} END"


def _mysql(json: str, path: JsonPath) -> str:
    return f"CASE WHEN JSON_VALID({json}) THEN NULLIF(JSON_UNQUOTE(JSON_EXTRACT({json}, '${_path(path)}')), 'null') END"


def _clickhouse(json: str, path: JsonPath) -> str:
    from_one = [step + 1 if isinstance(step, int) else step for step in path]
    return f"JSONExtract(ifNull({json}, ''), {_arguments(from_one)}, 'Nullable(String)')"


def _trino(json: str, path: JsonPath) -> str:
    steps = _path(path, '["{}"]')
    return f"json_extract_scalar({json}, '${steps}')"


def _databricks(json: str, path: JsonPath) -> str:
    return f"get_json_object({json}, {text_literal('databricks', '$' + _path(path, '[{!r}]'))})"


JSON_VALUE: dict[str, Callable[[str, JsonPath], str]] = {
    "sqlite": lambda json, path: f"CASE WHEN json_valid({json}) THEN json_extract({json}, '${_path(path)}') END",
    "duckdb": lambda json, path: f"json_extract_string(TRY_CAST({json} AS JSON), '${_path(path)}')",
    "postgresql": _postgresql,
    "mysql": _mysql,
    "mariadb": _mysql,
    "clickhousedb": _clickhouse,
    "trino": _trino,
    "databricks": _databricks,
    "snowflake": lambda json, path: f"GET_PATH(TRY_PARSE_JSON({json}::string), '{_path(path).lstrip('.')}')::string",
    "bigquery": lambda json, path: f"JSON_VALUE({json}, '${_path(path)}')",
    "mssql": lambda json, path: f"CASE WHEN ISJSON({json}) = 1 THEN JSON_VALUE({json}, '${_path(path)}') END",
}
"""By backend, the value at a path. It is NULL where there is none, as in a row that holds an error's text."""
