"""Whether a feed has been silent far longer than is usual for it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.arrays import Ints
from monitor.times import DAY, WEEK, spell_duration, spell_instant

_FACTOR = 3
_SILENCES_TO_LEARN = 96
_RECURRENCE = 2 * WEEK + DAY
_LONGEST_OUTAGE = WEEK
"""A longer gap may well be usual, and yet not recur within two weeks."""


class Silence(NamedTuple):
    newest: int | None
    ready: bool = False
    length: int = 0
    usual: int = 0
    """The longest gap of the week before the newest arrival, a lone outage aside."""
    limit: int = 0

    @property
    def stale(self) -> bool:
        return self.ready and self.length > self.limit


def describe_silence(what: str, silence: Silence) -> str:
    assert silence.newest is not None
    if not silence.stale:
        return f"The newest {what} is from {spell_instant(silence.newest)}."
    usual = f"the longest usual gap in the week before was {spell_duration(silence.usual)}"
    return (
        f"No {what} has come for {spell_duration(silence.length)}, since {spell_instant(silence.newest)}; "
        f"{usual if silence.usual else 'in the week before they came without a break'}."
    )


class Arrivals:
    """The times at which rows came, kept as bursts: gaps too short to matter are closed."""

    def __init__(self, min_silence: int) -> None:
        self._min_silence = min_silence
        self._starts = self._ends = np.empty(0, np.int64)

    def add(self, ordered_times: Ints) -> None:
        if not len(ordered_times):
            return
        starts, ends = self._bursts(ordered_times, ordered_times)
        starts, ends = np.append(self._starts, starts), np.append(self._ends, ends)
        order = starts.argsort(kind="stable")
        self._starts, self._ends = self._bursts(starts[order], np.maximum.accumulate(ends[order]))

    def forget_before(self, instant: int) -> None:
        """Keeps what `silence` looks back on, and a burst or two before that for the gaps that follow them."""
        first = max(0, int(self._ends.searchsorted(instant - _RECURRENCE)) - 2)
        self._starts, self._ends = self._starts[first:], self._ends[first:]

    def silence(self, now: int, longest_wait: int = 0) -> Silence:
        """`longest_wait` is a silence known to have ended well, as when rows are loaded long after their times."""
        begun = int(self._starts.searchsorted(now, "right"))
        if not begun:
            return Silence(None)
        newest = min(now, int(self._ends[begun - 1]))
        starts, ends = self._starts[1:begun], self._ends[: begun - 1]
        gaps = starts - ends
        usual = longest = int(gaps[starts >= newest - WEEK].max(initial=0))
        if self._starts[0] <= newest - _RECURRENCE and longest < _LONGEST_OUTAGE:
            # A gap that has had no like in two weeks was an outage, and must not hide the next one.
            usual = min(longest, int(np.sort(np.append([0, 0], gaps[starts >= newest - _RECURRENCE]))[-2]))
            usual = usual if longest > _FACTOR * usual else longest
        usual = max(usual, longest_wait)
        # Before a day has passed, a quiet night cannot be told from an outage.
        ready = newest - int(self._starts[0]) >= min(DAY, _SILENCES_TO_LEARN * self._min_silence)
        return Silence(newest, ready, now - newest, usual, max(self._min_silence, _FACTOR * usual))

    def longest_gap_since(self, instant: int) -> int:
        return int((self._starts[1:] - self._ends[:-1])[self._ends[:-1] >= instant].max(initial=0))

    def _bursts(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        gaps = np.flatnonzero(starts[1:] - ends[:-1] > self._min_silence // _FACTOR)
        return starts[np.append(0, gaps + 1)], ends[np.append(gaps, -1)]


@dataclass
class Waits:
    """Rows loaded long after their own times leave no gap among those times, so only waiting for them shows it."""

    longest_by_day: dict[str, int] = field(default_factory=dict)
    newest: int = 0
    length: int = 0
    """The wait that is under way since `newest`, if it is longer than the gaps explain."""

    def silence(self, arrivals: Arrivals, now: int) -> Silence:
        by_gaps = arrivals.silence(now)
        if by_gaps.newest is None:
            return by_gaps
        explained = max(1, by_gaps.limit // _FACTOR)
        if by_gaps.newest > self.newest:
            # The part of a wait in which no rows were made was an outage or a rest, and says nothing of their loading.
            self.length -= arrivals.longest_gap_since(self.newest)
            self._end_wait(now // DAY, explained)
        # Rounded, so that an idle poll seldom has anything new to store.
        self.length = by_gaps.length // explained * explained
        self.newest = by_gaps.newest if self.length else 0
        arrivals.forget_before(by_gaps.newest)
        return arrivals.silence(now, max(self.longest_by_day.values())) if self.longest_by_day else by_gaps

    def _end_wait(self, today: int, explained: int) -> None:
        waits = self.longest_by_day
        if self.length > explained:
            waits[str(today)] = max(self.length, waits.get(str(today), 0))
        # A wait of a month must be remembered until the next one has ended.
        self.longest_by_day = {day: wait for day, wait in waits.items() if (today - int(day)) * DAY <= WEEK + wait}
