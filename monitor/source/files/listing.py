"""Which files a path or a glob names."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

# Writers keep their markers, checksums and unfinished work under such names.
_NOT_DATA = re.compile(r"(^|/)(\.|_[^/=]*(/|$))|\.(tmp|crc|part|inprogress)$", re.IGNORECASE)


class Stamp(NamedTuple):
    """What changes when a file's content does."""

    size: int
    modified_at: int
    """In nanoseconds."""


def list_files(pattern: str) -> dict[str, Stamp]:
    """In order of name, with numbers by their size. A folder stands for all the files below it."""
    paths = [pattern]
    if not os.path.isfile(pattern):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        root, wild = _split(pattern)
        names = glob.glob(wild, root_dir=root, recursive=True)  # noqa: PTH207 (Path.glob follows no links)
        paths = [str(root / name) for name in sorted(names, key=_natural) if not _NOT_DATA.search(name)]
    found = {}
    for path in paths:
        with suppress(FileNotFoundError):  # it may have been renamed since
            if S_ISREG((status := Path(path).stat()).st_mode):
                found[path] = Stamp(status.st_size, status.st_mtime_ns)
    return found


def database_in(path: str) -> str | None:
    """The backend, if the path is that of a database's file."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                head = file.read(16)
            if head[8:12] == b"DUCK":
                return "duckdb"
            if head == b"SQLite format 3\0" or path.lower().endswith((".db", ".sqlite", ".sqlite3")):
                return "sqlite"
    return None


def name_of(pattern: str) -> str:
    """What to call the rows: the file's name without its endings, or else the folder's."""
    path = Path(pattern).absolute()
    return (path.name.partition(".")[0] if path.is_file() else _split(str(path))[0].name).strip() or "model"


def _split(pattern: str) -> tuple[Path, str]:
    """The longest start that is a folder, whose name may hold what looks like a wildcard, and the rest."""
    path = Path(pattern)
    root = next(folder for folder in (path, *path.parents) if os.path.isdir(folder))  # noqa: PTH112
    return root, "**" if root == path else str(path.relative_to(root))


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
