"""A feed is stale once it has missed several of the gaps that are usual for the hours of the week it was silent in.

Each hour of a silence uses up its share of the gap that is usual for that hour. So a whole weekend's rest counts as one
gap, and so do five minutes of a Tuesday on which rows come every five.
"""

from dataclasses import dataclass, field
from statistics import median_high
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Indices, Ints, starts_of_runs
from monitor.times import DAY, HOUR, MINUTE, WEEK, spell_duration, spell_instant

_FEWEST_MISSED, _MOST_MISSED = 3, 15
"""The gaps that a feed may miss: few on a timetable, more the less its gaps are alike."""
_MEMORY = 4 * WEEK
_FEWEST_ARRIVALS = 60
"""A feed that has fewer in `_MEMORY` is remembered for longer."""
_RECENT = 1000
"""So many of the latest gaps show how uneven a feed is. Of older ones, only each half hour's longest matters."""
_LEEWAY = 90 * MINUTE
"""How far a rest may move, as it does when the clocks change."""


class Silence(NamedTuple):
    newest: int | None
    ready: bool = False
    length: int = 0
    limit: int = 0
    """While the silence is shorter than `min_silence`, only that is known."""

    @property
    def stale(self) -> bool:
        return self.ready and self.length > self.limit


def describe_silence(what: str, silence: Silence) -> str:
    assert silence.newest is not None
    if not silence.stale:
        return f"The newest {what} is from {spell_instant(silence.newest)}."
    return (
        f"No {what} has come for {spell_duration(silence.length)}, since {spell_instant(silence.newest)}; "
        f"at that time of the week the limit is {spell_duration(silence.limit)}."
    )


class Arrivals:
    """The times at which rows came, kept as bursts: gaps too short to matter are closed."""

    def __init__(self, min_silence: int) -> None:
        self._min_silence = min_silence
        self._least_gap = max(1, min_silence // _MOST_MISSED)
        self._starts = self._ends = np.empty(0, np.int64)
        self._thinned = 0

    def add(self, ordered_times: Ints) -> None:
        if not len(ordered_times):
            return
        starts, ends = self._bursts(ordered_times, ordered_times)
        # Only the bursts that the new ones can touch are merged again.
        first = int(self._ends.searchsorted(starts[0] - self._least_gap))
        if first < len(self._ends):
            starts, ends = np.concatenate([self._starts[first:], starts]), np.concatenate([self._ends[first:], ends])
            order = starts.argsort(kind="stable")
            starts, ends = self._bursts(starts[order], np.maximum.accumulate(ends[order]))
        self._starts = np.concatenate([self._starts[:first], starts])
        self._ends = np.concatenate([self._ends[:first], ends])

    def forget_the_unused(self, now: int) -> None:
        """Now and then, since it takes a pass over all bursts."""
        if len(self._starts) < self._thinned + _RECENT:
            return
        first = self._remembered(now).start
        starts, ends = self._starts[first:], self._ends[first:]
        old = max(0, int(starts.searchsorted(now, "right")) - 1 - _RECENT)
        half_hours = ends[:old] // (HOUR // 2)
        longest_first = np.lexsort((ends[:old] - starts[1 : old + 1], half_hours))
        self._starts, self._ends = _parted(
            starts, ends, np.append(longest_first[starts_of_runs(half_hours)], np.arange(old, len(ends) - 1))
        )
        self._thinned = len(self._starts)

    def newest(self, now: int) -> int | None:
        begun = int(self._starts.searchsorted(now, "right"))
        return min(now, int(self._ends[begun - 1])) if begun else None

    def first_after(self, instant: int) -> int:
        """There must be one."""
        return max(instant, int(self._starts[self._ends.searchsorted(instant, "right")]))

    def silence(self, now: int, load_delay: int = 0) -> Silence:
        """`load_delay` is how long rows usually take to appear in the source."""
        if (newest := self.newest(now)) is None:
            return Silence(None)
        limit = self._min_silence
        if now - newest > limit:
            bursts = self._remembered(now)
            allowed = _allowed_silence(self._starts[bursts], self._ends[bursts], self._least_gap)
            limit = max(limit, allowed) + 2 * load_delay
        # Before a day has passed, a quiet night cannot be told from an outage.
        return Silence(newest, newest - int(self._starts[0]) >= DAY, now - newest, limit)

    def _remembered(self, now: int) -> slice:
        """The bursts that say what is usual."""
        past = int(self._starts.searchsorted(now, "right"))
        starts, ends = self._starts[:past], self._ends[:past]
        newest, last = min(now, int(ends[-1])), slice(-_FEWEST_ARRIVALS, None)
        arrivals = (1 + (ends[last] - starts[last]) // self._least_gap)[::-1].cumsum()
        needed = max(0, past - 1 - int(arrivals.searchsorted(_FEWEST_ARRIVALS)))
        first = min(needed, max(0, int(starts.searchsorted(newest - _MEMORY, "right")) - 1))
        # Where the ledger was pruned, or the feed was off for over a week, history starts again if enough has followed.
        latest = min(needed, int(starts.searchsorted(newest - WEEK, "right")) - 1)
        if latest > first:
            breaks = np.flatnonzero(starts[first + 1 : latest + 1] - ends[first:latest] > WEEK)
            first += int(breaks.max(initial=-1)) + 1
        return slice(first, past)

    def _bursts(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        return _parted(starts, ends, (starts[1:] - ends[:-1] > self._least_gap).nonzero()[0])


def _parted(starts: Ints, ends: Ints, gaps: Indices) -> tuple[Ints, Ints]:
    """The bursts that are left when all but these gaps are closed."""
    return np.concatenate([starts[:1], starts[1:][gaps]]), np.concatenate([ends[gaps], ends[-1:]])


def _allowed_silence(starts: Ints, ends: Ints, least_gap: int) -> int:
    """How long after the last of these bursts the feed is stale."""
    gaps = starts[1:] - ends[:-1]
    # Less the part that every gap here has, random gaps are as uneven at one rate as at another.
    patience = _patience(gaps[-_RECENT:] - least_gap)
    if ends[-1] - starts[0] < WEEK:
        # Any hour may be like the worst so far, and a feed that has rested at all may yet rest for a weekend.
        longest = int(gaps.max(initial=least_gap))
        return int(patience * longest) + (2 * DAY if longest > _LEEWAY else 0)
    used = np.append(0, np.cumsum(HOUR / _usual_gaps(starts, ends).clip(min=least_gap)))
    weeks, rest = divmod(patience, used[-1])
    return int(weeks * WEEK + np.interp(rest, used, np.arange(len(used)) * HOUR))


def _patience(gaps: Ints) -> float:
    """How many gaps may be missed. The terms were chosen by simulating rows that come at random."""
    if len(gaps) < 2:
        return _MOST_MISSED
    ratios = np.maximum(gaps[1:], gaps[:-1]) / np.minimum(gaps[1:], gaps[:-1])
    unevenness = float(np.median(ratios)) - 1
    # It is 0 for a timetable and 2 for random times. The fewer of those there are, the less they say about the next.
    scarcity = (_FEWEST_ARRIVALS / len(ratios)) ** 2
    return min(_MOST_MISSED, _FEWEST_MISSED + unevenness * (1.5 + unevenness * scarcity))


def _usual_gaps(starts: Ints, ends: Ints) -> Floats:
    """For each hour of the week after the last burst: the longest gap near it in each past week, the worst week aside.

    With under three weeks, an outage cannot be told from a rest, and the worst week counts.
    """
    newest, oldest = int(ends[-1]), int(starts[0])
    weeks = -((oldest - newest) // WEEK)
    hours = np.arange(newest - weeks * WEEK, newest, HOUR)
    first, past = starts[1:].searchsorted(hours - _LEEWAY), ends[:-1].searchsorted(hours + HOUR + _LEEWAY)
    gaps = np.append(starts[1:] - ends[:-1], 0)
    longest = np.where(first < past, np.maximum.reduceat(gaps, np.column_stack([first, past]).ravel())[::2], 0)
    known = (hours + HOUR > oldest).reshape(weeks, -1)
    ranked = np.sort(longest.reshape(weeks, -1) * known, axis=0)
    usual: Floats = np.where(known.sum(axis=0) < 3, ranked[-1], ranked[-min(2, weeks)]).astype(float)
    return usual


@dataclass
class Waits:
    """Rows loaded long after their own times leave no gap among those times, so only waiting for them shows it."""

    longest_by_day: dict[str, int] = field(default_factory=dict)
    """For each of the last days on which rows came, the longest that one of them had been missing."""
    newest: int = 0
    length: int = 0
    """How long after `newest` nothing newer had come."""

    def silence(self, arrivals: Arrivals, now: int) -> Silence:
        if (newest := arrivals.newest(now)) is None:
            return Silence(None)
        if 0 < self.newest < newest:
            self._note(now // DAY, self.newest + self.length - arrivals.first_after(self.newest))
        arrivals.forget_the_unused(now)
        self.newest, self.length = newest, now - newest
        return arrivals.silence(now, self._usual())

    def _note(self, today: int, wait: int) -> None:
        waits = self.longest_by_day
        waits[str(today)] = max(wait, waits.get(str(today), 0))
        self.longest_by_day = {day: waits[day] for day in sorted(waits, key=int)[-_MEMORY // DAY :]}

    def _usual(self) -> int:
        """A wait is usual if most of the last seven days had it, or it came again a week later."""
        waits = self.longest_by_day
        weekly = [min(wait, waits.get(str(int(day) - 7), 0)) for day, wait in waits.items()]
        return max([median_high([*waits.values()][-7:] or [0]), *weekly])
