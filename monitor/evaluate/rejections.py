"""How many of a model's rows cannot be used: among all of them, and among the last day's."""

from collections import Counter

import numpy as np

from monitor.evaluate.windows.chunks import RecordReader
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.json_types import Json, validated
from monitor.records.layout import Records
from monitor.times import DAY, HOUR, NO_TIME, Span

FEWEST_IN_A_DAY = 20
"""Fewer rejected rows say little about a day: one stray among a small model's five would read as 20%."""

_UNDATED_HOUR = NO_TIME // HOUR


class Rejections:
    def __init__(self, reader: RecordReader, saved: Json, *, first_load: bool) -> None:
        self.by_reason: Counter[str] = Counter()
        self._reader = reader
        self._by_hour: Counter[int] = Counter()
        # The ledger does not say when a row was read, so the growth of the undated rows is stored instead.
        undated = saved.get("undated", 0 if first_load else None)
        self._undated = None if undated is None else validated(undated, int)
        self._undated_by_hour = Counter(dict(validated(saved.get("undated_by_hour", ()), list[tuple[int, int]])))

    def to_json(self) -> Json:
        return {"undated": self._undated, "undated_by_hour": sorted(self._undated_by_hour.items())}

    def add(self, records: Records, sign: int = 1) -> None:
        """A sign of -1 takes the records away."""
        rejected, rows = self._reader.rejected(records)
        if not len(rejected):
            return
        reasons = self._reader.label_classes.reasons(rejected, rows)
        self.by_reason.update({reason: sign * count for reason, count in reasons.items()})
        hours, places = np.unique(rejected["time"] // HOUR, return_inverse=True)
        counts = sign * np.bincount(places, rows).astype(np.int64)
        self._by_hour.update(dict(zip(hours.tolist(), counts.tolist(), strict=True)))

    def last_day_ratio(self, totals: LedgerTotals, now: int) -> float:
        """The day is taken in whole hours. A row without a time is dated by the first call that knows of it."""
        day, hours = Span(now - DAY, now + 1), range((now - DAY) // HOUR, now // HOUR + 1)
        self._date_undated(hours)
        rejected = sum(self._by_hour.get(hour, 0) for hour in hours) + self._undated_by_hour.total()
        if rejected < FEWEST_IN_A_DAY:
            return 0
        usable = sum(hourly.rows_in(day) for hourly in totals.hourly_counts.values())
        return float(rejected / (rejected + usable))

    def rows_in(self, span: Span) -> float:
        """By whole hours."""
        return sum(self._by_hour[hour] for hour in range(span.start // HOUR, -(-span.end // HOUR)))

    def _date_undated(self, hours: range) -> None:
        undated = self._by_hour[_UNDATED_HOUR]
        growth = 0 if self._undated is None else undated - self._undated
        self._undated, dated = undated, Counter[int]()
        # Rows that were mended are taken to be the newest.
        for hour in reversed(hours) if growth or self._undated_by_hour else ():
            rows = self._undated_by_hour[hour] + growth
            dated[hour], growth = max(0, rows), min(0, rows)
        self._undated_by_hour = +dated
