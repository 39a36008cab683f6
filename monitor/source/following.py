"""Which of a source's files a poll reads: those that are new or have changed, whatever times their rows bear."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from monitor.arrays import Ints, starts_of_runs
from monitor.errors import SourceError
from monitor.source.cursors import Cursors, SeenFile
from monitor.source.decoding.instants import UNREADABLE
from monitor.source.files.folder import Listing, file_code
from monitor.source.files.listing import Stamp, list_files
from monitor.times import ALWAYS, FOREVER, NO_TIME, Span, union

_TAIL_BYTES = 4096


def is_unchanged(pattern: str, cursors: Cursors) -> bool:
    return bool(cursors.files) and list_files(pattern) == {path: seen.stamp for path, seen in cursors.files.items()}


class FileRead:
    """One read of files. One that cannot be read is taken to be half-written, until it has lain so for `patience`."""

    def __init__(self, listing: Listing, seen: Mapping[str, SeenFile], now: int, patience: int) -> None:
        def is_recent(stamp: Stamp) -> bool:
            return abs(now - stamp.modified_at // 1000) < patience

        for path, failure in listing.failures.items():
            if not is_recent(listing.stamps[path]):
                raise SourceError(f"{failure}; or take it out of the folder")
        self.unfinished = {
            path
            for path, stamp in listing.stamps.items()
            if path in listing.failures or (not stamp.size and is_recent(stamp))
        }
        self.changed = {
            path: stamp
            for path, stamp in listing.stamps.items()
            if path not in self.unfinished and (path not in seen or seen[path].stamp != stamp)
        }
        self._removed = seen.keys() - listing.stamps.keys()
        self._spans: dict[int, Span] = {}

    def add(self, codes: Ints, instants: Ints) -> None:
        """The files and times of some rows."""
        starts = np.flatnonzero(starts_of_runs(codes))
        firsts, lasts = (extreme.reduceat(instants, starts).tolist() for extreme in (np.minimum, np.maximum))
        for code, first, last in zip(codes[starts].tolist(), firsts, lasts, strict=True):
            known = self._spans.get(code, Span(FOREVER, NO_TIME))
            self._spans[code] = Span(
                min(known.start, NO_TIME if first == UNREADABLE else first), max(known.end, last + 1)
            )

    def finish(self, cursors: Cursors, *, by_file: bool) -> None:
        """A file that is gone, or has changed other than by growing, may have lost rows. Only an audit can tell."""
        files = {path: seen for path, seen in cursors.files.items() if path not in self._removed}
        doubted = [*cursors.doubted, *(cursors.files[path].span for path in self._removed)]
        for path, stamp in self.changed.items():
            span = self._spans.get(file_code(path), Span(0, 0)) if by_file else ALWAYS
            if (seen := files.get(path)) and not (
                seen.tail and seen.tail == _tail(path, seen.stamp.size) and stamp.size > seen.stamp.size
            ):
                doubted += [seen.span, span]
            files[path] = SeenFile(stamp, span, _tail(path, stamp.size))
        cursors.files, cursors.doubted = files, union(doubted)


def _tail(path: str, size: int) -> int:
    """A checksum of the last lines within so many bytes; 0 if they do not end with a line."""
    with suppress(OSError), Path(path).open("rb") as file:
        start = file.seek(max(0, size - _TAIL_BYTES))
        if (lines := file.read(size - start)).endswith(b"\n"):
            return zlib.crc32(lines)
    return 0
