"""Whether rows that the source has lost were purged, and so still count, or were deleted.

The rule, for predictions and labels and in both modes: a loss is a purge if it starts among the oldest rows that
earlier purges have left alone, and for as long as it takes a clearly larger share of rows than the newest ones lose.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.times import DAY, FOREVER, NO_TIME, Span

LEAST_RETENTION = 2 * DAY
"""A source whose rows are all younger than this has had no purge that spares rows."""

_STRETCHES = 20
"""The oldest rows are the first of so many equal stretches, and a purge ends at a stretch that it has not touched."""
_CHANCE = 0.05
"""How often scattered deletes may pass for a short purge."""
_CLEARLY = 1.3
"""A ratio of odds. The share of a deleted tenant wavers from day to day, by more than chance but less than this."""
_THIN = 0.1
"""Traffic may well have been lower by this share, with no purge."""
_ALIKE = 0.01
"""The share of rows in which two reads of one selection may differ, through late rows and erasures."""


@dataclass(frozen=True)
class Kept:
    """The document "kept": what still counts although the source has purged it."""

    rows: int = 0
    before: int = NO_TIME
    """How far purges have come. Older rows that the source still has were spared, for now."""
    labels_before: int = NO_TIME
    """Likewise for a label table."""


class Losses(NamedTuple):
    """By short stretches of time, in order."""

    starts: Ints
    had: Floats
    """The rows that the source was last seen to have."""
    lost: Floats
    """Those of them that it now lacks."""

    def since(self, start: int) -> "Losses":
        which = (self.starts >= start) & (self.had > 0)
        return Losses(self.starts[which], self.had[which], self.lost[which])

    def end_before(self, front: int) -> int:
        """Just past the last loss before some time. So a purge that is restored is forgotten."""
        ends = np.append(self.starts[1:], FOREVER)[(self.lost > 0) & (self.starts < front)]
        return min(front, int(ends.max(initial=NO_TIME)))


def certain_for_labels(oldest_label: int | None, now: int) -> int:
    """Labels before this time were purged. The oldest may instead have been reversed, if it is young."""
    return min(oldest_label or FOREVER, now - LEAST_RETENTION)


def beyond_purges(kept: Kept, now: int) -> int:
    """An audit of a part takes a loss from this time on for a delete, and leaves an earlier one to a whole audit."""
    return max(now - LEAST_RETENTION, kept.before + LEAST_RETENTION)


def purged_before(losses: Losses, known: int, spans: Sequence[Span], now: int) -> int:
    """Rows lost before this time were purged. Those before `known` certainly were; the losses are of all `spans`."""
    oldest, losses = losses.starts.min(initial=now, where=losses.starts > NO_TIME), losses.since(known)
    if oldest > now - LEAST_RETENTION or not losses.lost.any():
        return known
    end = _end_of_purge(losses, 0)
    # A purge from before the first load shows only in how few of the oldest rows it has left.
    clock = sum(((losses.starts - span.start).clip(0, span.length) for span in spans), np.zeros_like(losses.starts))
    dense = _end_of_thin_start(clock, losses.had)
    if end <= dense:
        further = _end_of_purge(losses, dense)
        end = further if further > dense and _leaves_as_few(losses, clock, dense, further) else end
    return int(np.append(losses.starts, now)[end]) if end else known


def selects_the_same(had: float, differing: float) -> bool:
    """Whether an edited source gives the rows that the old one had, so that what that one purged may count for it."""
    return had > 0 and differing <= _ALIKE * had


def _end_of_purge(losses: Losses, start: int) -> int:
    """Moves on to the likeliest change point short of an untouched stretch, while there is one beyond chance."""
    had, lost = (np.append(0, rows.cumsum()) for rows in (losses.had, losses.lost))
    stretch = had[-1] / _STRETCHES
    # The newest rows may have lost a batch of their own, so the least loss among them is the measure.
    tails = had.searchsorted(np.arange(_STRETCHES) * stretch, "right") - 1
    shares = (lost[-1] - lost[tails] + 0.5) / (had[-1] - had[tails] + 1)
    parts = np.unique(np.append(tails[_STRETCHES // 2 :], len(had) - 1))
    usual = min(shares.min(), np.median((np.diff(lost[parts]) + 0.5) / (np.diff(had[parts]) + 1)))
    most = _CLEARLY * usual / (1 + (_CLEARLY - 1) * usual)
    ahead = np.maximum(had.searchsorted(had[:-1] + stretch, "right") - 1, np.arange(1, len(had)))
    untouched = lost[ahead] - lost[:-1] <= most * (had[ahead] - had[:-1])
    untouched[-1] = True
    while start < len(had) - 1:
        ends = slice(start + 1, ahead[start + untouched[start:].argmax()] + 1)
        rows, first = had[ends] - had[start], ahead[start] - start - 1
        shares = (lost[ends] - lost[start]) / rows
        # A batch further on is no sign of a purge here, so past the first stretch only the lowest share so far counts.
        steady = np.append(shares[:first], np.minimum.accumulate(shares[first:]))
        is_clear = rows * _surprise(steady, most) > np.log(max(1, rows[-1] * shares[-1]) / _CHANCE)
        if not is_clear.any():
            break
        start += 1 + int((is_clear * rows * _surprise(shares, most)).argmax())
    return start


def _surprise(shares: Floats, most: float) -> Floats:
    """For each row, the binomial log-likelihood ratio of a share that is above `most`."""
    shares = shares.clip(most, 1 - 1e-12)
    ratios: Floats = shares * np.log(shares / most) + (1 - shares) * np.log((1 - shares) / (1 - most))
    return ratios


def _end_of_thin_start(clock: Ints, had: Floats) -> int:
    """Where the running total of rows lies furthest below an even pace."""
    elapsed = (clock - clock[0]) / max(1, clock[-1] - clock[0])
    return int((elapsed * had.sum() - (had.cumsum() - had)).argmax())


def _leaves_as_few(losses: Losses, clock: Ints, start: int, end: int) -> bool:
    """Whether a loss has left its stretch about as thin as all that lies before it. Growth has no such step."""

    def pace(first: int, past: int) -> float:
        return float(losses.had[first:past].sum() / max(1, clock[min(past, len(clock) - 1)] - clock[first]))

    earlier = max(pace(0, start), pace(start * 4 // 5, start))
    later = min(pace(start, len(clock)), pace(start, start + 1 + (len(clock) - start) // 5))
    missing, lost = 1 - earlier / later, losses.lost[start:end].sum() / losses.had[start:end].sum()
    return bool(missing > _THIN and abs(lost - missing) < missing / 2)
