"""Which periods the source no longer has whole. Counting one of those again would lose history."""

from functools import cached_property

from monitor.aggregate.period import Period
from monitor.aggregate.sql.source import Source
from monitor.sync.guards import labels_purged_before
from monitor.times import FOREVER, NO_TIME, SECOND

_ROUNDING = SECOND // 1000
"""Of a time that went through the engine as a double."""


def lost_predictions(period: Period, purged_before: int) -> bool:
    return period.start != NO_TIME and period.first < purged_before - _ROUNDING


class Purges:
    """Asks the source only when it has to, and then once."""

    def __init__(self, source: Source, now: int) -> None:
        self._source = source
        self._now = now

    def touched(self, period: Period) -> bool:
        return lost_predictions(period, self._predictions_before) or self.took_labels(period)

    def took_labels(self, period: Period) -> bool:
        return period.first_label < self._labels_before - _ROUNDING

    def explain(self, old: Period, new: Period | None) -> bool:
        """Whether a purge has taken more from a period than has been added to it since it was counted."""
        shrank = new is None or new.rows < old.rows or new.labels < old.labels
        return shrank and self.touched(old)

    @cached_property
    def _predictions_before(self) -> int:
        oldest = self._source.oldest()
        return FOREVER if oldest is None else oldest

    @cached_property
    def _labels_before(self) -> int:
        if not self._source.has_dated_label_table:
            return NO_TIME
        return labels_purged_before(self._source.oldest_label(), self._now)
