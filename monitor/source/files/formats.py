"""What one file holds, and the call that reads it. DuckDB does the parsing, and is allowed to skip nothing."""

import glob
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, NamedTuple

from monitor.errors import SourceError
from monitor.source.files.listing import database_in
from monitor.source.files.spellings import ANY, Spelling, fitting
from monitor.source.files.sql import literal, literals, quoted, struct

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_PARQUET = {".parquet", ".parq", ".pq"}
_JSON = {".json", ".jsonl", ".ndjson"}
_UNREAD = {".xls", ".xlsx", ".ods", ".zip", ".bz2", ".xz", ".tar", ".pkl", ".pickle", ".feather", ".arrow", ".orc"}
_HEAD_ROWS = 200


class Reader(NamedTuple):
    """Files that share one are read in one call."""

    function: str
    options: str = "hive_types_autocast = true"
    condition: str = "true"

    def rows_of(self, paths: Sequence[str], columns: str = "*") -> str:
        call = f"{self.function}({literals(map(glob.escape, paths))}, {self.options})"
        return f"SELECT {columns} FROM {call} WHERE {self.condition}"


class Contents(NamedTuple):
    reader: Reader
    columns: tuple[tuple[str, str], ...]
    """The name and type of each, with those that the folders' names give."""
    spellings: dict[str, Spelling]
    """Of the columns that the format leaves without a type."""


def inspect_file(connection: "DuckDBPyConnection", path: str) -> Contents:
    """The format is told by the name's ending. Any other file is taken for delimited text."""
    name = Path(path.lower())
    compression = _COMPRESSIONS.get(name.suffix)
    ending = (name.with_suffix("") if compression else name).suffix
    if ending in _UNREAD:
        raise SourceError(f"a {ending} file is not read: save it as CSV, JSON lines or Parquet, plain or with gzip")
    if backend := database_in(path):
        raise SourceError(f"it is a database: give it to `aucmon init`, or to a config as url: {backend}:///PATH")
    unpacking = f"compression = '{compression or 'none'}'"
    if ending in _PARQUET:
        reader = Reader("read_parquet")
    elif ending in _JSON:
        reader = _json(connection, path, unpacking)
    else:
        return _delimited(connection, path, unpacking)
    return Contents(reader, _columns(connection, reader, path), {})


def _columns(connection: "DuckDBPyConnection", reader: Reader, path: str) -> tuple[tuple[str, str], ...]:
    return tuple(row[:2] for row in connection.execute(f"DESCRIBE {reader.rows_of([path])}").fetchall())


def _json(connection: "DuckDBPyConnection", path: str, unpacking: str) -> Reader:
    """Types come from every row, or a late 0.5 would be rounded. Times stay text, or 01/02 would be guessed at."""
    found = _columns(connection, Reader("read_json", f"{unpacking}, sample_size = -1, hive_partitioning = false"), path)
    types = ((name, "VARCHAR" if kind.startswith(("DATE", "TIME")) else kind) for name, kind in found)
    return Reader("read_json", f"{unpacking}, format = 'auto', columns = {struct(types)}")


def _delimited(connection: "DuckDBPyConnection", path: str, unpacking: str) -> Contents:
    """DuckDB's own search for the header may pass over rows of data, and its types come from the first rows alone."""
    plain = f"{unpacking}, header = false, skip = 0, comment = '', null_padding = true"
    sniffed = f"sniff_csv({literal(glob.escape(path))}, {plain}, all_varchar = true)"
    [(delimiter, escape, width)] = connection.execute(
        f"SELECT Delimiter, Escape, len(Columns) FROM {sniffed}"
    ).fetchall()
    escape = escape if escape == "\\" else '"'
    # Padding short rows, such as a title, cannot be done in parallel where a cell holds a line break.
    plain += f", delim = {literal(delimiter)}, quote = '\"', escape = {literal(escape)}, parallel = false"

    def with_names(names: Sequence[str]) -> str:
        return f"{plain}, auto_detect = false, columns = {struct((name, 'VARCHAR') for name in names)}"

    numbered = Reader("read_csv", f"{with_names([*map(str, range(width))])}, hive_partitioning = false")
    head = [[(cell or "").strip() for cell in row] for row in _head(connection, numbered, path)]
    *titles, header = _up_to_header(head)
    while len(header) > 1 and not header[-1] and not any(row[len(header) - 1] for row in head[len(titles) :]):
        header.pop()
    names = _names(header)
    # Rows are left out by what they hold, since a line's number says nothing of empty lines before it.
    left_out = dict.fromkeys(tuple(row[: len(names)]) for row in (*titles, header, [""] * width))
    matches = (
        " AND ".join(
            f"coalesce(trim({quoted(name)}), '') = {literal(cell)}" for name, cell in zip(names, row, strict=True)
        )
        for row in left_out
    )
    condition = " AND ".join(f"NOT ({each})" for each in matches)
    reader = Reader("read_csv", f"{with_names(names)}, hive_types_autocast = false", condition)
    columns = _columns(connection, reader, path)
    spellings = dict.fromkeys((name for name, _ in columns), ANY)
    # The first rows show which columns are plain text, and need no further look.
    for rows in (f"{reader.rows_of([path])} LIMIT {_HEAD_ROWS}", reader.rows_of([path])):
        open_names = [name for name, fits in spellings.items() if fits]
        figures = [fitting(quoted(name), commas_are_decimal=delimiter == ";") for name in open_names]
        [(count_of_rows, *found)] = connection.execute(
            f"SELECT {', '.join(['count(*)', *figures])} FROM ({rows})"
        ).fetchall()
        if count_of_rows:
            spellings |= dict(zip(open_names, map(Spelling, found), strict=True))
    return Contents(reader, columns, spellings)


def _head(connection: "DuckDBPyConnection", reader: Reader, path: str) -> list[tuple[str | None, ...]]:
    return connection.execute(f"{reader.rows_of([path])} LIMIT {_HEAD_ROWS}").fetchall()


def _up_to_header(head: list[list[str]]) -> list[list[str]]:
    """The header is the first row that is as full as most rows. An index column has no name, but counts."""
    filled = [any(row) + sum(map(bool, row[1:])) for row in head]
    if not any(filled):
        raise SourceError("it is empty")
    usual = max(median_low(filter(None, filled)), min(2, max(filled)))
    return head[: 1 + next(place for place, cells in enumerate(filled) if cells >= usual)]


def _names(header: Sequence[str]) -> list[str]:
    names: dict[str, str] = {}
    for place, cell in enumerate(header):
        choices = (f"{cell or f'column{place}'}{f'_{repeat}' * bool(repeat)}" for repeat in count())
        name = next(each for each in choices if each.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())
