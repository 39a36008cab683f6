"""How far each time column has been followed, and so where the next poll starts."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from monitor.source.decoding.instants import EARLIEST
from monitor.source.decoding.zones import start_of_day
from monitor.source.files.listing import Stamp
from monitor.times import DAY, HOUR, SECOND, Span

OF_FILES = ""
"""Where stored cursors have what concerns files. No column has this name."""
_LONGEST_DAY = DAY + HOUR


@dataclass(frozen=True)
class Mark:
    high: int | None
    """The latest time seen that was not in the future."""
    advanced_at: int
    polled_at: int | None = None
    """None until the first poll after a load."""
    memo: object = field(default=None, compare=False)
    """What lets a poll skip the rows of a crowded lookback that it has seen. It is not stored."""

    def start(self, now: int, floor: int, lookback: int, zone: ZoneInfo, grain: int) -> int:
        """Where a poll starts. `grain` is the least step that gets a query past a value."""
        if self.high is None or now < self.high - lookback:
            # A clock that went back this far was wrong, and may have let a row from the future move the mark.
            return max(floor, EARLIEST)
        polled_at = self.advanced_at if self.polled_at is None else min(self.polled_at, now)
        dates_alone = self.high == start_of_day(self.high, zone)
        if self.polled_at is None or polled_at < self.advanced_at + lookback or now < self.high:
            start = max(min(self.high, now) - lookback, EARLIEST)
            return start_of_day(start, zone) if dates_alone else start
        # Times are often cut to the second or the day, so more rows may yet be given the latest one.
        if polled_at < self.high + (_LONGEST_DAY if dates_alone else SECOND) + lookback:
            return self.high
        return self.high + grain

    def after_poll(self, seen: int | None, now: int, memo: object) -> "Mark":
        stepped_back = now < (self.advanced_at if self.polled_at is None else self.polled_at)
        high = self.high if self.high is not None and self.high <= now else None
        if seen is not None and (high is None or seen > high):
            return Mark(seen, now, now, memo)
        if high is None and self.high is not None:
            return Mark(now, now, now, memo)
        return Mark(high, now if stepped_back else self.advanced_at, now, memo)

    def after_load(self, seen: int | None) -> "Mark":
        """Once polls have begun only they move the mark: a load does not see the changes outside its spans."""
        if self.polled_at is None and seen is not None and (self.high is None or seen > self.high):
            return replace(self, high=seen)
        return self


class SeenFile(NamedTuple):
    stamp: Stamp
    span: Span
    """Of the rows that were read from it."""
    tail: int
    """Tells a file that has grown from one that was replaced."""


@dataclass
class Cursors:
    """One feed's marks, by column. They move only when a load or a poll has been consumed to its end."""

    marks: dict[str, Mark] = field(default_factory=dict)
    files: dict[str, SeenFile] = field(default_factory=dict)
    """By path. A source of files has these in place of marks."""
    doubted: list[Span] = field(default_factory=list)
    """Where files have been replaced or removed since the last audit."""

    def copy(self) -> "Cursors":
        return replace(self, marks=dict(self.marks))

    def to_json(self) -> dict[str, Any]:
        if self.files:
            return {OF_FILES: {"files": self.files, "doubted": self.doubted}}
        return {
            column: {"high": mark.high, "advanced_at": mark.advanced_at, "polled_at": mark.polled_at}
            for column, mark in self.marks.items()
        }
