"""How far a source has been purged. Its oldest row does not tell, since a purge may spare a few, such as open cases."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from monitor.arrays import Ints
from monitor.pipeline.intake.guards import LEAST_RETENTION
from monitor.records import Flaw, Records
from monitor.source.feed import Feed
from monitor.state.ledger import Ledger
from monitor.times import DAY, HOUR, UNDATED, Span, intersection

_ONE_SPARED_IN = 5
_ROWS_THAT_SHOW_THE_END = 200


def purge_front(ledger: Ledger, kept: list[Span], source: Feed, oldest: int, now: int) -> int:
    """The end of the stretch, from the source's `oldest` row on, in which it has lost nearly all that was counted."""
    if _starts_at(ledger, oldest):
        return oldest
    front, balance, best = oldest, 0, 0
    for hour, gain in _gains(ledger, source, intersection(kept, [Span(oldest, now)])):
        balance += gain
        if balance > best:
            # The next hour too, since the purge has stopped somewhere in it.
            front, best = hour + 2 * HOUR, balance
        elif best - balance > _ONE_SPARED_IN * _ROWS_THAT_SHOW_THE_END or (best and hour > front + LEAST_RETENTION):
            return front if front < now - LEAST_RETENTION else oldest
    # With no whole stretch after the losses, the table is rather being reloaded.
    return oldest


def _starts_at(ledger: Ledger, instant: int) -> bool:
    """Whether the first prediction that was counted is of this time."""
    up_to_it = (_prediction_times(records) for records in ledger.scan(Span(UNDATED.end, instant + 1)))
    return next((int(times[0]) for times in up_to_it if len(times)), None) == instant


def _gains(ledger: Ledger, source: Feed, spans: list[Span]) -> Iterator[tuple[int, int]]:
    """Each hour, and how much it speaks for a purge. The reads start small, as the first mostly settles it."""
    for start, end in spans:
        length = HOUR
        while start < end:
            step = Span(start, min(end, start // HOUR * HOUR + length))
            if held := _rows_by_hour(ledger.scan(step)):
                left = _rows_by_hour(batch.records for batch in source.read([step]))
                yield from ((hour, held[hour] - _ONE_SPARED_IN * left[hour]) for hour in sorted(held))
            start, length = step.end, min(2 * length, 7 * DAY)


def _rows_by_hour(chunks: Iterable[Records]) -> Counter[int]:
    rows: Counter[int] = Counter()
    for records in chunks:
        hours, counts = np.unique(_prediction_times(records) // HOUR * HOUR, return_counts=True)
        rows.update(dict(zip(hours.tolist(), counts.tolist(), strict=True)))
    return rows


def _prediction_times(records: Records) -> Ints:
    times: Ints = records["time"][records["flaw"] != Flaw.LABEL_ONLY.value]
    return times
