"""What one file holds, and the call that reads it. DuckDB does the parsing, and is allowed to skip nothing."""

import csv
import glob
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, NamedTuple

from monitor.errors import SourceError
from monitor.source.files.listing import database_in
from monitor.source.files.spellings import ANY, Spelling, fitting
from monitor.source.files.sql import literal, literals, quoted, struct, trimmed

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_PARQUET = {".parquet", ".parq", ".pq"}
_JSON = {".json", ".jsonl", ".ndjson"}
_UNREAD = {".xls", ".xlsx", ".ods", ".zip", ".bz2", ".xz", ".tar", ".pkl", ".pickle", ".feather", ".arrow", ".orc"}
_HEAD_ROWS = 200
_SPARE = "aucmon_spare"
_LENIENT = "strict_mode = false, null_padding = true, nullstr = '\x1f'"
"""Only a cell that its row lacks is NULL."""
_DELIMITERS = "\t;|,"
"""The comma is last, since it may be a decimal one."""
_WHOLE_LINES = (
    "columns = {line: 'VARCHAR'}, delim = '\x1f', quote = '', escape = '', strict_mode = false, "
    "hive_partitioning = false"
)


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
    """DuckDB's own search for a layout may take rows of data for titles or comments, and pass over them."""
    import duckdb

    options = f"{unpacking}, auto_detect = false, header = false, comment = ''"
    by_line = Reader("read_csv", f"{options}, {_WHOLE_LINES}").rows_of([path])
    lines = [f"{line or ''}\n" for [line] in connection.execute(f"{by_line} LIMIT {_HEAD_ROWS}").fetchall()]
    delimiter = max(_DELIMITERS, key=partial(_rows_alike, lines))
    escape = "\\" if re.search(rf'\\"[^"\n{re.escape(delimiter)}]', "".join(lines)) else '"'
    titles, header = _find_header(lines, delimiter)
    names = _names(header)
    options += f", skip = {titles}, delim = '{delimiter}', quote = '\"', escape = '{escape}'"
    options += ", hive_types_autocast = false"
    # The header is left out by what it holds, since files that were joined end to end have it more than once.
    skipped = " ".join(f"WHEN {_holding(names, row)} THEN false" for row in (header, [""] * len(header)))

    def contents(reader: Reader) -> Contents:
        columns = tuple(each for each in _columns(connection, reader, path) if each[0] != _SPARE)
        spellings = _spellings(connection, reader.rows_of([path]), [name for name, _ in columns], delimiter)
        return Contents(reader, columns, spellings)

    # The lenient parser takes short rows and any mix of line ends. It would also cut a long row short, and run an
    # unclosed quote on over the next rows. So a spare cell or a line break leaves the file to the strict one.
    lenient = f"{options}, columns = {_texts([*names, _SPARE])}, {_LENIENT}"
    breaks = " OR ".join(f"contains({quoted(name)}, chr({code}))" for name in names for code in b"\r\n")
    refused = f"WHEN {_SPARE} IS NOT NULL OR {breaks} THEN error('a row is not one line')"
    try:
        return contents(Reader("read_csv", lenient, f"CASE {refused} {skipped} ELSE true END"))
    except duckdb.InterruptException:
        raise
    except duckdb.Error:
        return contents(Reader("read_csv", f"{options}, columns = {_texts(names)}", f"CASE {skipped} ELSE true END"))


def _texts(names: Sequence[str]) -> str:
    return struct((name, "VARCHAR") for name in names)


def _holding(names: Sequence[str], row: Sequence[str]) -> str:
    cells = zip(names, row, strict=True)
    return " AND ".join(
        f"coalesce({trimmed(quoted(name), any_space=False)}, '') = {literal(cell)}" for name, cell in cells
    )


def _spellings(connection: "DuckDBPyConnection", rows: str, names: list[str], delimiter: str) -> dict[str, Spelling]:
    """The first rows show which columns are plain text, and need no further look. Every row is still parsed."""
    spellings, fits = dict.fromkeys(names, ANY), fitting("cell", commas_are_decimal=delimiter == ";")
    for part in (f"{rows} LIMIT {_HEAD_ROWS}", rows):
        names = [name for name in names if spellings[name]] or names[:1]
        # The columns are stacked, since the test takes long to plan.
        stacked = f"SELECT unnest([{', '.join(map(quoted, names))}]), unnest({[*range(len(names))]}) FROM ({part})"
        cells = f"SELECT {trimmed('raw')} AS cell, place FROM ({stacked}) stacked(raw, place)"
        found = connection.execute(f"SELECT place, {fits}, count(*) FROM ({cells}) GROUP BY place").fetchall()
        spellings |= {names[place]: Spelling(own) for place, own, _ in found}
        if not found or found[0][2] < _HEAD_ROWS:
            break
    return spellings


def _rows_alike(lines: list[str], delimiter: str) -> int:
    """The most rows that a delimiter parts into the same number of cells."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
    return max(widths.values(), default=0)


def _find_header(lines: list[str], delimiter: str) -> tuple[int, list[str]]:
    """How many lines come before the header, and its cells, up to the last that has a name.

    It is the first row that is as full as most rows. An index column has no name, but counts.
    """
    reader = csv.reader(lines, delimiter=delimiter)
    rows = [([cell.strip(" ") for cell in row], reader.line_num) for row in reader]
    filled = [any(cells) + sum(map(bool, cells[1:])) for cells, _ in rows]
    if not any(filled):
        raise SourceError("it is empty")
    usual = max(median_low(filter(None, filled)), min(2, max(filled)))
    place = next(place for place, count_of_cells in enumerate(filled) if count_of_cells >= usual)
    header = rows[place][0]
    return rows[place - 1][1] if place else 0, header[: max(end for end, cell in enumerate(header, 1) if cell)]


def _names(header: Sequence[str]) -> list[str]:
    names: dict[str, str] = {}
    for place, cell in enumerate(header):
        choices = (f"{cell or f'column{place}'}{f'_{repeat}' * bool(repeat)}" for repeat in count())
        name = next(each for each in choices if each.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())
