"""The files of one path or glob as one query. A file is looked into once, until it changes."""

import csv
import hashlib
import re
import threading
from collections.abc import Mapping
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from monitor.errors import SourceError
from monitor.source.files.formats import Contents, Reader, inspect_file
from monitor.source.files.listing import Stamp, list_files
from monitor.source.files.spellings import ANY, Spelling, converted
from monitor.source.files.sql import quoted

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MAX_CAUSE = 200
_REMEDIES = {
    "unicode|utf-8|byte-order": "save it as UTF-8",
    "Number of Columns": "give each row the header's cells, with quotes around any that holds the delimiter",
    "unterminated quote": "close it",
    "state machine": "end all its lines alike, in LF or in CRLF",
}


class Listing(NamedTuple):
    """The files at one moment."""

    query: str
    """For the rows of those that can be read, in order."""
    stamps: dict[str, Stamp]
    failures: dict[str, str]
    """Why each of the others cannot."""


def file_code(path: str) -> int:
    return int.from_bytes(hashlib.md5(path.encode(), usedforsecurity=False).digest()[8:], "little") >> 11


class Folder:
    def __init__(self, pattern: str, code_column: str | None = None) -> None:
        """`code_column` is to hold each row's `file_code`."""
        self._pattern = pattern
        self._code_column = code_column
        self._known: dict[tuple[str, Stamp], Contents] = {}
        self._lock = threading.Lock()

    def listing(self, connection: "DuckDBPyConnection") -> Listing:
        import duckdb

        stamps, readable, failures = list_files(self._pattern), {}, {}
        if not stamps:
            raise SourceError(f"there is no file {self._pattern}: correct the path")
        with self._lock:
            self._known = {key: known for key, known in self._known.items() if stamps.get(key[0]) == key[1]}
            for path, stamp in stamps.items():
                try:
                    # A job with nothing to write may leave a file of no bytes, which has no rows to lose.
                    if stamp.size:
                        contents = self._known.get((path, stamp)) or inspect_file(connection, path)
                        readable[path] = self._known[path, stamp] = contents
                except duckdb.InterruptException:
                    raise
                except (duckdb.Error, SourceError, UnicodeError, csv.Error) as error:
                    failures[path] = f"{path} cannot be read: {_cause(error)}"
        if not readable:
            raise SourceError(next(iter(failures.values()), f"{self._pattern} is empty"))
        return Listing(self._query(readable), stamps, failures)

    def _query(self, files: Mapping[str, Contents]) -> str:
        spellings: dict[str, Spelling] = {}
        for contents in files.values():
            for name, fits in contents.spellings.items():
                spellings[name.casefold()] = spellings.get(name.casefold(), ANY) & fits
        parts = []
        for (reader, columns), alike in groupby(files, lambda path: _reading(files[path], spellings)):
            selected = [
                quoted(name) if fits is None else f"{converted(quoted(name), fits)} AS {quoted(name)}"
                for name, _, fits in columns
            ]
            if self._code_column:
                reader = reader._replace(options=f"{reader.options}, filename = 'aucmon_path'")
                selected.append(f"(md5_number_lower(aucmon_path) >> 11)::BIGINT AS {self._code_column}")
            parts.append(f"({reader.rows_of([*alike], ', '.join(selected))})")
        # In pairs, since the depth of a query is limited.
        while len(parts) > 1:
            parts = [f"({' UNION ALL BY NAME '.join(parts[first : first + 2])})" for first in range(0, len(parts), 2)]
        return parts[0]


def _reading(file: Contents, shared: Mapping[str, Spelling]) -> tuple[Reader, list[tuple[str, str, Spelling | None]]]:
    """Where no spelling fits all files, each has its own. Plain numbers can be read as text, and may be names."""
    spellings = {
        name: shared[name.casefold()] or (Spelling(0) if own & (Spelling.WHOLE | Spelling.PLAIN) else own)
        for name, own in file.spellings.items()
    }
    return file.reader, [(name, kind, spellings.get(name)) for name, kind in file.columns]


def _cause(error: Exception) -> str:
    """DuckDB goes on to quote the row and the query, and to advise options that would drop rows."""
    said = re.sub(r"(?s)Original Line:.*?\n(?=Value with|Expected Number|Invalid unicode|Maximum line)", "", str(error))
    cause = ", ".join(re.split(r"\n\s*\n|Possible [fS]|Try |This can happen", said)[0].splitlines())
    cause = re.sub(r"^[\w ]+ Error: ", "", cause)[:_MAX_CAUSE].rstrip(".,: ")
    remedies = [remedy for words, remedy in _REMEDIES.items() if re.search(words, cause, re.IGNORECASE)]
    return ": ".join([cause, *remedies[:1]])
