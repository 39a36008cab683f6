"""How far a source has been purged. Its oldest row does not tell, since a purge may spare a few, such as open cases."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from monitor.arrays import Ints
from monitor.records.layout import Flaw, Records
from monitor.source.feed import Feed
from monitor.state.ledger import Ledger
from monitor.sync.guards import LEAST_RETENTION
from monitor.times import DAY, HOUR, NO_TIME, UNDATED, Span, intersection

_ONE_SPARED_IN = 5
_ROWS_THAT_SHOW_THE_END = 200
_HOURS_THAT_SHOW_THE_END = LEAST_RETENTION // HOUR
_ROWS_THAT_SHOW_A_REMNANT = 200
_USUAL_DAYS = 7


def purge_front(
    ledger: Ledger, kept: list[Span], rows_by_day: Mapping[int, float], source: Feed, oldest: int, now: int
) -> int:
    """The end of the stretch, from the source's `oldest` row on, in which it has lost nearly all that was counted."""
    start = lenient_until = oldest
    if (last_thin_day := _last_day_of_remnant(rows_by_day)) >= oldest:
        # That rows are still there says nothing until the remnant has ended, on that day or the next.
        start, lenient_until = last_thin_day, last_thin_day + 2 * DAY
    elif _starts_alike(ledger, source, oldest):
        return oldest
    front, balance, best, hours_since_best = oldest, 0, 0, 0
    for hour, held, left in _hours(ledger, source, intersection(kept, [Span(start, now)])):
        gain = held - _ONE_SPARED_IN * left
        balance += max(0, gain) if hour + HOUR <= lenient_until else gain
        hours_since_best += 1
        if balance > best:
            # The next hour too, since the purge has stopped somewhere in it.
            front, best, hours_since_best = hour + 2 * HOUR, balance, 0
        elif best and hour < front and held > 2 * left:
            front = hour + 2 * HOUR  # by chance, the purge's last hours may have more than their share of spared rows
        elif best - balance > _ONE_SPARED_IN * _ROWS_THAT_SHOW_THE_END or (
            best and hours_since_best > _HOURS_THAT_SHOW_THE_END
        ):
            return front if front < now - LEAST_RETENTION else oldest
    # With no whole stretch after the losses, the table is rather being reloaded.
    return oldest


def predictions_by(period: int, chunks: Iterable[Records]) -> Counter[int]:
    rows: Counter[int] = Counter()
    for records in chunks:
        starts, counts = np.unique(_prediction_times(records) // period * period, return_counts=True)
        rows.update(dict(zip(starts.tolist(), counts.tolist(), strict=True)))
    return rows


def _last_day_of_remnant(rows_by_day: Mapping[int, float]) -> int:
    """Of the first days, if they have as few rows as a purge from before the first load would have spared."""
    if len(days := sorted(rows_by_day)) <= LEAST_RETENTION // DAY:
        return NO_TIME
    rows = np.array([rows_by_day[day] for day in days])
    thinness = (np.median(rows[-_USUAL_DAYS:]) - _ONE_SPARED_IN * rows).cumsum()
    last = int(thinness.argmax())
    # The first day alone may be thin for having been cut short.
    is_remnant = last > 0 and thinness[last] > 0 and rows[: last + 1].sum() >= _ROWS_THAT_SHOW_A_REMNANT
    return days[last] if is_remnant else NO_TIME


def _starts_alike(ledger: Ledger, source: Feed, oldest: int) -> bool:
    """Whether the first predictions that were counted are the source's first. A batch gives many the same time."""
    up_to_it = (_prediction_times(records) for records in ledger.scan(Span(UNDATED.end, oldest + 1)))
    if next((int(times[0]) for times in up_to_it if len(times)), None) != oldest:
        return False
    return all(held <= _ONE_SPARED_IN * left for _, held, left in _hours(ledger, source, [Span(oldest, oldest + 1)]))


def _hours(ledger: Ledger, source: Feed, spans: list[Span]) -> Iterator[tuple[int, int, int]]:
    """Each hour, and its rows in the ledger and the source. The reads start small, as the first mostly settles it."""
    for start, end in spans:
        length = HOUR
        while start < end:
            step = Span(start, min(end, start // HOUR * HOUR + length))
            if held := predictions_by(HOUR, ledger.scan(step)):
                left = predictions_by(HOUR, (batch.records for batch in source.read([step])))
                yield from ((hour, held[hour], left[hour]) for hour in sorted(held))
            start, length = step.end, min(2 * length, 7 * DAY)


def _prediction_times(records: Records) -> Ints:
    times: Ints = records["time"][records["flaw"] != Flaw.LABEL_ONLY.value]
    return times
